const LACUNA = -1;
const { names, readings, numWitnesses } = DATA;
const numUnits = readings.length;

async function unpack(base64, Type) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

// Units by nodes. `states` holds the reconstruction wherever a manuscript, or its page, is lost.
const states = await unpack(DATA.states, Int16Array);
const certainties = await unpack(DATA.certainties, Uint8Array);
const agreements = await unpack(DATA.agreements, Int16Array);
// The readings of the variable units by the lost manuscripts, per mille.
const chances = await unpack(DATA.chances, Uint16Array);
const ATTESTED = 255;

const inferred = (node, unit) => states[unit * names.length + node];
const certainty = (node, unit) => certainties[unit * names.length + node];
const attested = (node, unit) => (certainty(node, unit) === ATTESTED ? inferred(node, unit) : LACUNA);
const textAt = (node, unit) => readings[unit][inferred(node, unit)] ?? "";

const range = (start, stop) => Array.from({ length: Math.max(stop - start, 0) }, (_, step) => start + step);
const witnesses = range(0, numWitnesses);
const variableUnits = range(0, numUnits).filter((unit) => readings[unit].length > 1);
const unitLabel = (unit) => DATA.unitLabels[unit] ?? `unit ${unit + 1}`;

function placeLabel(start, stop) {
  if (unitLabel(start) === unitLabel(stop - 1)) return unitLabel(start);
  return DATA.unitLabels.length ? `${unitLabel(start)} to ${unitLabel(stop - 1)}` : `units ${start + 1} to ${stop}`;
}
const stateAt = (node, unit) => (node < numWitnesses ? attested : inferred)(node, unit);

const firstChance = [0];
for (const texts of readings) firstChance.push(firstChance.at(-1) + (texts.length > 1 ? texts.length : 0));
const chanceOf = (lost, unit, state) =>
  chances[(firstChance[unit] + state) * (names.length - numWitnesses) + lost - numWitnesses] / 10;
const inPerCent = (chance) => (chance < 1 ? "under 1%" : `${Math.floor(chance)}%`);

// A move has two places, each a start and a stop.
const movesAt = readings.map(() => []);
for (const move of DATA.moves) for (const place of move) for (const unit of range(...place)) movesAt[unit].push(move);

/** At which place of a move a manuscript has the passage: 0, 1, or -1 for both or neither. */
function placeIn(move, node, stateOf = stateAt) {
  const [here, there] = move.map((place) => range(...place).some((unit) => readings[unit][stateOf(node, unit)]));
  return here === there ? -1 : Number(there);
}

const neighbours = names.map(() => []);
for (const [one, other] of DATA.edges) {
  neighbours[one].push(other);
  neighbours[other].push(one);
}

const sample = readings.slice(0, 2000).flat().join("");
const rightToLeft = sample.match(/[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}]/gu) ?? [];
const direction = 2 * rightToLeft.length > (sample.match(/\p{L}/gu) ?? []).length ? "rtl" : "ltr";

const UNSPACED =
  /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/u;
// Chinese shares its middle dot with the Greek colon.
const isUnspaced = (word) => UNSPACED.test(word.replaceAll("·", "")) && !/[\p{sc=Latin}\p{sc=Greek}]/u.test(word);
const spaceBetween = (before, after) => (!before || isUnspaced(before) || /^[,.;:!?)·]+(\s|$)/.test(after) ? "" : " ");
const joined = (words) =>
  words
    .filter(Boolean)
    .map((word, index, all) => spaceBetween(all[index - 1], word) + word)
    .join("");
