// A reading that more than this share of the witnesses have says little about any two of them.
const RARE = 1 / 3;

/** The two ends of an edge, and the nodes on the inner side: the copy's, or if that is not known the smaller. */
function sides(edge) {
  const [exemplar, copy] = DATA.edges[edge];
  const reach = (from, barred) => {
    const found = new Set([from]);
    for (const node of found) for (const next of neighbours[node]) if (next !== barred) found.add(next);
    return found;
  };
  const group = reach(copy, exemplar);
  const turned =
    !DATA.directed[edge] && 2 * witnesses.filter((witness) => group.has(witness)).length > numWitnesses;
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

/** The findings of each kind, weightiest first. An omission of several units is one finding. */
function evidence(ends) {
  const findings = { apart: [], join: [], against: [] };
  let last = null;
  for (const unit of variableUnits) {
    const finding = judge(unit, ends);
    if (!finding) {
      if (textAt(ends.inner, unit) || textAt(ends.outer, unit)) last = null;
      continue;
    }
    const omitter = finding.focus.findIndex((state) => readings[unit][state] === "");
    const continues = last?.kind === finding.kind && omitter >= 0 && last.omitter === omitter;
    const unbroken = () =>
      range(last.stop, unit + 1).every((at) => readings[at].length > 1 && !DATA.sharedText[at]);
    if (continues && unbroken()) last.stop = unit + 1;
    else findings[finding.kind].push((last = { ...finding, omitter, start: unit, stop: unit + 1 }));
  }
  for (const list of Object.values(findings)) list.sort((a, b) => a.slight - b.slight || b.weight - a.weight);
  return findings;
}

/** Who reads what from `start` to `stop`. Over several units, all who have the passage count as one. */
function variants({ start, stop, focus = [] }) {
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
  const passage = (witness) =>
    joined(range(start, stop).map((unit) => readings[unit][attested(witness, unit)]));
  const present = witnesses.filter((witness) => attested(witness, start) !== LACUNA);
  const texts = new Map(present.map((witness) => [witness, passage(witness)]));
  const tally = new Map();
  for (const text of texts.values()) if (text) tally.set(text, (tally.get(text) ?? 0) + 1);
  const [usual] = [...tally].sort((a, b) => b[1] - a[1])[0] ?? [""];
  const rows = [
    {
      text: usual,
      varies: tally.size > 1,
      focus: true,
      witnesses: present.filter((witness) => texts.get(witness)),
    },
    { text: "", focus: true, witnesses: present.filter((witness) => !texts.get(witness)) },
  ];
  return readings[start][focus[0]] ? rows : rows.reverse();
}
