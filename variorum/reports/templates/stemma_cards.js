const FIRST_SIGLA = 10;
const FIRST_READINGS = 3;
const FIRST_WORDS = 16;
const CONTEXT_WORDS = 4;

const inRow = inRowOf(3);
const siglum = (node) => element("bdi", {}, names[node]);
const sigla = (nodes, count = FIRST_SIGLA) =>
  someOf(nodes, count, (node) => [siglum(node), node === nodes.at(-1) ? "" : "\u200e, "]);

const NOTHING_CHOSEN = { manuscript: null, unit: null, line: null, dashed: null, source: null, at: "detail" };
const choiceOfNode = (node) => ({ ...NOTHING_CHOSEN, manuscript: names[node] });
const choiceOfEdge = (edge) => ({ ...NOTHING_CHOSEN, line: names[DATA.edges[edge][1]] });
const choiceOfDashed = ({ source, copy }) => ({ ...NOTHING_CHOSEN, dashed: names[copy], source: names[source] });
const nodeLink = (node) => link(choiceOfNode(node), siglum(node));

const lineName = (from, sign, to) => [siglum(from), `\u200e ${sign} `, siglum(to)];
const edgeName = (edge) => lineName(DATA.edges[edge][0], DATA.directed[edge] ? "→" : "–", DATA.edges[edge][1]);
const dashedName = ({ source, copy }) => lineName(source, "⇢", copy);
const edgeLink = (edge) => link(choiceOfEdge(edge), edgeName(edge), DATA.support && `\u200e: ${DATA.support[edge]}%`);
const dashedLink = (line) => link(choiceOfDashed(line), dashedName(line), line.chance !== null && `\u200e: ${line.chance}%`);
const chips = (links) => element("p", { class: "chips" }, links);
const spaced = (make) => (item) => [make(item), " "];

function readingCell({ text, varies }) {
  const words = text.split(" ");
  const rest = words.length > FIRST_WORDS + 4 ? words.splice(FIRST_WORDS) : [];
  const gloss = text ? varies && " (with variants)" : "omitted";
  return element(
    "td",
    { class: "text", dir: direction },
    words.join(" "),
    rest.length > 0 && [" ", fold(`${rest.length} more words`, () => rest.join(" "))],
    gloss && element("bdi", { class: "gap" }, gloss),
  );
}

function context(node, start, stop) {
  if (DATA.symbolic) return "";
  const words = (units, side) =>
    units
      .flatMap((unit) => side(unit))
      .filter(Boolean)
      .flatMap((text) => text.split(" "));
  const before = words(range(Math.max(start - 12, 0), start), (unit) => [
    textAt(node, unit),
    DATA.sharedText[unit + 1],
  ]);
  const after = words(range(stop, Math.min(stop + 12, numUnits)), (unit) => [
    DATA.sharedText[unit],
    textAt(node, unit),
  ]);
  if (start === 0) before.push(...words([0], () => DATA.sharedText[0]));
  if (stop === numUnits) after.push(...words([0], () => DATA.sharedText[stop]));
  return `${joined(before.slice(-CONTEXT_WORDS))} ⟨…⟩ ${joined(after.slice(0, CONTEXT_WORDS))}`;
}

const placeOf = ({ start, stop, move }) => element("bdi", {}, placeLabel(start, stop), move && ", word order");

const card = (finding, node, rows) =>
  element(
    "div",
    { class: "finding" },
    element(
      "div",
      { class: "place" },
      placeOf(finding),
      " ",
      element("span", { class: "text", dir: direction }, context(node, finding.start, finding.stop)),
    ),
    element("table", {}, rows),
  );

/** One place of the apparatus, with the witnesses of `group` in a column of their own. */
function findingCard(finding, node, group) {
  const row = (variant) =>
    element(
      "tr",
      { class: variant.focus && "focus" },
      readingCell(variant),
      element("td", { class: "group" }, sigla(variant.witnesses.filter((witness) => group.has(witness)))),
      cell(sigla(variant.witnesses.filter((witness) => !group.has(witness)))),
    );
  return card(finding, node, someOf(variants(finding), FIRST_READINGS, row, inRow));
}

/** Every reading of a unit with its witnesses, and for a lost manuscript the probability that it had each. */
function alternativesCard(node, unit) {
  const finding = { start: unit, stop: unit + 1, focus: [stateAt(node, unit)] };
  const isLost = node >= numWitnesses;
  const chanceCell = (chance) => isLost && element("td", { class: "number" }, inPerCent(chance));
  const holders = Map.groupBy(witnesses, (witness) => attested(witness, unit));
  const all = readings[unit].map((text, state) => ({ text, state, own: holders.get(state) ?? [], chance: isLost ? chanceOf(node, unit, state) : 0 }));
  const isOwn = ({ state }) => state === stateAt(node, unit);
  all.sort((a, b) => isOwn(b) - isOwn(a) || b.chance - a.chance || b.own.length - a.own.length);
  const rows = all.map((one) =>
    element("tr", { class: isOwn(one) && "focus" }, readingCell(one), chanceCell(one.chance), cell(sigla(one.own))),
  );
  // Each chance was rounded down, by 0.05 on average.
  const unpreserved = all.reduce((rest, { chance }) => rest - chance - 0.05, 100);
  if (isLost && unpreserved >= 1)
    rows.push(element("tr", {}, cell("something that no witness has"), chanceCell(unpreserved), cell()));
  const move = movesAt[unit].find((move) => placeIn(move, node) >= 0);
  const order = move && { start: move[0][0], stop: move[1][1], move, focusPlace: placeIn(move, node) };
  const orders = order && findingCard(order, node, new Set([node]));
  return [orders, card(finding, node, rows)];
}
