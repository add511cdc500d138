const NUMBERED_EVERY = 10;
const LABELLED_EVERY = 5;
// A shorter run of entries that do not name a witness is no sign that it lacks the words between them.
const LEAST_LOSS = 4;

// In the order of running_text.py: where two overlap, the later one is set in.
const insetsOf = Map.groupBy(
  Object.entries(DATA.insets)
    .map(([unit, [outer, reading, start, stop]]) => ({ unit: Number(unit), outer, reading, start, stop }))
    .sort((a, b) => b.start - a.start || b.stop - a.stop || b.unit - a.unit),
  (inset) => inset.outer,
);
const labelsAreLines = new Set(DATA.unitLabels).size < DATA.unitLabels.length;

const isDoubtful = (node, unit) => certainty(node, unit) < DATA.doubtfulBelow;

/** Whether a reading differs from that of the node above. */
function isChanged(node, unit) {
  const above = DATA.above[node];
  return above >= 0 && inferred(above, unit) !== LACUNA && inferred(above, unit) !== inferred(node, unit);
}

/** A unit's text as pieces, with the units that lie inside it in place of their lemmas. */
function piecesOf(node, unit) {
  const letters = [...textAt(node, unit)];
  const pieces = [];
  let untouched = letters.length;
  const own = (start) => ({ unit, text: letters.slice(start, untouched).join("") });
  for (const inset of insetsOf.get(unit) ?? []) {
    if (inset.reading !== textAt(node, unit) || inset.stop > untouched || stateAt(node, inset.unit) === LACUNA) continue;
    const space = { unit, text: inset.stop > inset.start ? "" : " " };
    pieces.unshift(...[space].filter(({ text }) => text), ...piecesOf(node, inset.unit), ...[space, own(inset.stop)].filter(({ text }) => text));
    untouched = inset.start;
  }
  return untouched || !pieces.length ? [own(0), ...pieces] : pieces;
}

function markedPiece(node, { unit, text }) {
  if (readings[unit].length < 2 || (text && !text.trim())) return text;
  const [doubtful, changed] = [isDoubtful(node, unit), isChanged(node, unit)];
  if (!text && !doubtful && !changed) return "";
  const isMoved = () => movesAt[unit].some((move) => placeIn(move, node) >= 0);
  const attributes = {
    role: "button",
    "data-unit": unit,
    "data-says": doubtful && `${certainty(node, unit)}%`,
    class: [doubtful && "doubtful", changed && "changed", !text && "sign"].filter(Boolean).join(" "),
    title: unitLabel(unit) + (doubtful ? `: ${certainty(node, unit)}% certain` : ""),
  };
  return element("span", attributes, text || (isMoved() ? "⇄" : "‸"));
}

/** Whether the unit before is omitted too and marked alike, so that one sign serves for both. */
function continuesOmission(node, unit) {
  const omits = (at) => !textAt(node, at) && stateAt(node, at) !== LACUNA;
  if (DATA.symbolic || !unit || DATA.sharedText[unit] || !omits(unit) || !omits(unit - 1)) return false;
  return [isDoubtful, isChanged].every((test) => test(node, unit) === test(node, unit - 1));
}

const isInText = (unit) => readings[unit]?.length > 0 && !(unit in DATA.insets);
const unitsInText = range(0, numUnits).filter(isInText);

/** The stretches that a witness lacks with all their shared text, by their first units. */
function lossesOf(node) {
  const runs = [[]];
  for (const unit of unitsInText) {
    if (stateAt(node, unit) === LACUNA && !DATA.ambiguous[`${node},${unit}`]) runs.at(-1).push(unit);
    else if (runs.at(-1).length) runs.push([]);
  }
  const whole = (run) => [run[0], { last: run.at(-1), fromStart: run[0] === unitsInText[0], toEnd: run.at(-1) === unitsInText.at(-1) }];
  const isLoss = (run) => run.length >= (DATA.sharedText.length ? LEAST_LOSS : 1);
  return new Map(runs.flatMap((run) => (isLoss(run) ? [whole(run)] : run.map((unit) => [unit, { last: unit }]))));
}

function runningText(node) {
  const parts = [];
  let [before, labelled] = ["", DATA.unitLabels.length || DATA.symbolic ? -Infinity : 0];
  const add = (text, ...nodes) => {
    parts.push(spaceBetween(before, text), nodes);
    before = text;
  };
  const label = (unit) => {
    const every = DATA.symbolic ? 1 : DATA.unitLabels.length ? LABELLED_EVERY : NUMBERED_EVERY;
    const stretch = (at) => (labelsAreLines && !DATA.symbolic ? unitLabel(at) : Math.floor((at + 1) / every));
    if (stretch(unit) === stretch(labelled)) return null;
    labelled = unit;
    return element("sup", { "data-says": "", dir: "ltr" }, DATA.unitLabels[unit] ?? unit + 1);
  };
  const losses = lossesOf(node);
  const addShared = (unit) => DATA.sharedText[unit] && add(DATA.sharedText[unit], DATA.sharedText[unit]);
  for (let unit = 0; unit <= numUnits; unit++) {
    const loss = losses.get(unit);
    const choices = DATA.ambiguous[`${node},${unit}`];
    if (!loss?.fromStart) addShared(unit);
    if (!isInText(unit)) continue;
    if (loss) {
      const words = loss.last > unit ? `no evidence: ${placeLabel(unit, loss.last + 1)}` : "no evidence";
      add(words, element("bdi", { class: "gap" }, `[${words}]`));
      unit = loss.toEnd ? numUnits : loss.last;
    } else if (choices) {
      const either = choices.map((choice) => readings[unit][choice] || "‸").join(" / ");
      const attributes = { class: "doubtful either", role: "button", "data-unit": unit, "data-says": "one of", title: "One of these" };
      add(either, label(unit), element("span", attributes, either));
    } else if (!continuesOmission(node, unit)) {
      const pieces = piecesOf(node, unit);
      const marked = pieces.map((piece) => markedPiece(node, piece));
      if (marked.some(Boolean)) add(pieces.map(({ text }) => text).join("") || "‸", label(unit), marked);
    }
  }
  return parts;
}

function textView(node) {
  const click = ({ target }) => {
    const unit = target.dataset.unit && Number(target.dataset.unit) + 1;
    go({ unit: String(unit) === address.unit ? null : unit }, { replace: "unit" in address });
    byId("variants").scrollIntoView({ block: "nearest" });
  };
  const keydown = ({ key }) => key === "Escape" && go({ unit: null }, { replace: true });
  const text = element("div", { class: "running text", dir: direction, click }, runningText(node));
  rove(text, [...text.querySelectorAll("[data-unit]")]);
  return element("div", { class: "with-variants", keydown }, text, element("div", { id: "variants" }));
}

function showAlternatives(node, unit) {
  const box = byId("variants");
  if (!box) return;
  byId("detail").querySelector(".running .chosen")?.classList.remove("chosen");
  const word = byId("detail").querySelector(`.running [data-unit="${unit}"]`);
  box.replaceChildren();
  box.toggleAttribute("data-reveal", Boolean(word));
  if (!word) return;
  word.classList.add("chosen");
  box.style.top = `${word.offsetTop + word.offsetHeight + 4}px`;
  fill("variants", alternativesCard(node, unit));
}
