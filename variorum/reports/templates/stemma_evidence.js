// A reading that more than this share of the witnesses have says little about any two of them.
const RARE = 1 / 3;

/** The two ends of an edge, and the nodes on the inner side: the copy's, or if that is not known the smaller. */
function sides(edge, { turn = !DATA.directed[edge] } = {}) {
  const [exemplar, copy] = DATA.edges[edge];
  const reach = (from, barred) => {
    const found = new Set([from]);
    for (const node of found) for (const next of neighbours[node]) if (next !== barred) found.add(next);
    return found;
  };
  const group = reach(copy, exemplar);
  const turned = turn && 2 * witnesses.filter((witness) => group.has(witness)).length > numWitnesses;
  return turned
    ? { inner: exemplar, outer: copy, group: reach(exemplar, copy) }
    : { inner: copy, outer: exemplar, group };
}

const bare = (text) =>
  text
    .normalize("NFD")
    .toLowerCase()
    .replace(/[\p{Mn}\p{P}\s]/gu, "");

/** Whether the first reading differs from the second only in case, accents or punctuation. */
const slight = (unit, one, other) =>
  !DATA.symbolic && bare(readings[unit][one]) === bare(readings[unit][other]);

/** What one unit says about an edge, as a kind, the readings that matter and a weight; or null. */
function judge(unit, { inner, outer, group }) {
  const inside = readings[unit].map(() => 0);
  const outside = readings[unit].map(() => 0);
  for (const witness of witnesses) {
    const state = attested(witness, unit);
    if (state !== LACUNA) (group.has(witness) ? inside : outside)[state] += 1;
  }
  const [near, far] = [inferred(inner, unit), inferred(outer, unit)];
  if (near === LACUNA || far === LACUNA) return null;
  const across = (state) => Math.min(inside[state], outside[state]);
  const total = (state) => inside[state] + outside[state];
  const all = range(0, inside.length);
  const strays = all.filter((state) => across(state) && !(state === near && state === far));
  const strayWeight = strays.reduce((sum, state) => sum + across(state), 0);
  const separated = near === far ? 0 : Math.min(inside[near], outside[far]);
  if (separated > strayWeight) {
    return {
      kind: "apart",
      focus: [near, far],
      weight: separated - strayWeight,
      slight: slight(unit, near, far),
    };
  }
  if (strays.length) {
    const stray = strays.reduce((best, state) => (across(state) > across(best) ? state : best));
    const rival = stray === far ? near : far;
    // Among equals, an agreement in a rare reading is the harder to put down to chance.
    const weight = across(stray) + 1 / total(stray);
    return { kind: "against", focus: [stray, rival], weight, slight: slight(unit, stray, rival) };
  }
  const present = all.reduce((sum, state) => sum + total(state), 0);
  if (
    near === far &&
    across(near) &&
    total(near) <= Math.max(RARE * present, 2) &&
    2 * total(near) <= present
  ) {
    const usual = all.reduce((best, state) =>
      state !== near && (best === near || total(state) > total(best)) ? state : best,
    );
    return { kind: "join", focus: [near, usual], weight: 1 / total(near), slight: slight(unit, near, usual) };
  }
  return null;
}

/** What `findingAt` makes of each unit, in order. An omission of several units is one finding, and so is a move. */
function gather(units, findingAt, one, other, stateOf) {
  const findings = [];
  const moves = new Set();
  let last = null;
  for (const unit of units) {
    const finding = findingAt(unit);
    if (!finding) {
      if (textAt(one, unit) || textAt(other, unit)) last = null;
      continue;
    }
    const omitter = finding.focus.findIndex((state) => readings[unit][state] === "");
    const move = movesAt[unit].find((move) => {
      const [here, there] = [one, other].map((node) => placeIn(move, node, stateOf));
      // A reading that crosses a line may be a move though both ends have one order.
      return here >= 0 && there >= 0 && (here !== there || (finding.kind && omitter >= 0));
    });
    if (move) {
      const focusPlace = Number(unit >= move[1][0] === (omitter !== 0));
      if (!moves.has(move)) findings.push({ ...finding, move, focusPlace, slight: false, start: move[0][0], stop: move[1][1] });
      moves.add(move);
      last = null;
      continue;
    }
    const continues = last && last.kind === finding.kind && omitter >= 0 && last.omitter === omitter;
    const isPassedOver = (at) => at === unit || !(textAt(one, at) || textAt(other, at));
    const unbroken = () => range(last.stop, unit + 1).every((at) => isPassedOver(at) && !DATA.sharedText[at]);
    if (continues && unbroken()) last.stop = unit + 1;
    else findings.push((last = { ...finding, omitter, start: unit, stop: unit + 1 }));
  }
  return findings;
}

/** The findings of each kind, weightiest first. */
function evidence(ends) {
  const findings = gather(variableUnits, (unit) => judge(unit, ends), ends.inner, ends.outer, inferred);
  findings.sort((a, b) => a.slight - b.slight || b.weight - a.weight);
  return { apart: [], join: [], against: [], ...Object.groupBy(findings, (finding) => finding.kind) };
}

/** The places among `units` at which two manuscripts both have text and differ. */
function differences(one, other, units = variableUnits) {
  const findingAt = (unit) => {
    const focus = [stateAt(one, unit), stateAt(other, unit)];
    return focus[0] !== focus[1] && !focus.includes(LACUNA) && { focus };
  };
  return gather(units, findingAt, one, other, stateAt);
}

const passageOf = (node, start, stop) =>
  joined(range(start, stop).flatMap((unit) => [unit > start && DATA.sharedText[unit], readings[unit][stateAt(node, unit)]]));

/** Who reads what from `start` to `stop`. Over several units, all who have the passage, or one order, count as one. */
function variants({ start, stop, focus = [], move, focusPlace }) {
  if (stop === start + 1) {
    const rank = (row) => (row.focus ? focus.indexOf(row.state) - 1e6 : -row.witnesses.length);
    return readings[start]
      .map((text, state) => ({ text, state, focus: focus.includes(state) }))
      .map((row) => ({
        ...row,
        witnesses: witnesses.filter((witness) => attested(witness, start) === row.state),
      }))
      .filter((row) => row.witnesses.length)
      .sort((a, b) => rank(a) - rank(b));
  }
  const present = witnesses.filter((witness) => (move ? placeIn(move, witness) >= 0 : attested(witness, start) !== LACUNA));
  const texts = new Map(present.map((witness) => [witness, passageOf(witness, start, stop)]));
  const isFocus = (witness) =>
    move ? placeIn(move, witness) === focusPlace : !texts.get(witness) === !readings[start][focus[0]];
  const row = (members) => {
    const forms = [...Map.groupBy(members, (witness) => texts.get(witness))].sort((a, b) => b[1].length - a[1].length);
    return { text: forms[0][0], varies: forms.length > 1, focus: true, witnesses: members };
  };
  return [present.filter(isFocus), present.filter((witness) => !isFocus(witness))].filter((members) => members.length).map(row);
}
