const FIRST_ITEMS = 3;
const FIRST_WORDS = 12;

const commaList = (items, count, make = (item) => item) => someOf(items, count, (item) => [item !== items[0] && ", ", make(item)]);
const namedReason = (name) => {
  const index = reasons.findIndex((reason) => reason.name === name);
  return index >= 0 && tag(index);
};

function card(reason, index) {
  const own = changes.filter((change) => change.reason === index);
  const list = (label, words) => words.length > 0 && element("p", {}, muted(label), element("bdi", { class: "text" }, commaList(words, FIRST_WORDS)));
  const example = (change) =>
    element("li", {}, element("div", { class: "text", dir: "auto" }, wording(change, 170)), element("div", { class: "place" }, place(change), muted(` · ${sureness(change)}`)));
  const steadiness = reason.unstable ? "Repeated analyses disagree on its words, so they may be noise." : "Repeated analyses agree on its words.";
  return element(
    "div",
    { class: `card ${colourOf(index)}` },
    element("h3", { dir: "auto" }, reason.name),
    reason.agreement !== null && element("p", { class: reason.unstable ? "warning" : "muted" }, steadiness),
    list("Keywords caught: ", reason.keywords),
    list("Its words: ", reason.words),
    list("Its traits: ", [reason.traits].filter(Boolean)),
    element("ol", {}, reason.examples.map((number) => example(changes[number]))),
    own.length ? link(only({ reason: reason.name }), `Show its ${counted(own.length, "modification")}`) : element("p", {}, "No modification has this reason."),
  );
}

/** Each value that some changes have, with its count, the commonest first. */
const tally = (values) => [...Map.groupBy(values, (value) => value)].map(([value, all]) => [value, all.length]).sort((a, b) => b[1] - a[1]);

function showSubstitutions() {
  const makers = substitutions.map(() => []);
  for (const change of changes) for (const row of change.exchanges) makers[row].push(change.hand.name);
  const row = (one) => [
    textCell(exchangeName(one)),
    cell(
      link(only({ exchange: exchangeName(one) }), number(one.count)),
      DATA.hands.length > 1 && small(commaList(tally(makers[substitutions.indexOf(one)]), FIRST_ITEMS, ([name, count]) => element("bdi", {}, `${name} (${count})`))),
    ),
    cell(one.kept !== null && number(one.kept), small(one.kept_in.split(" | ")[0])),
    cell(number(one.otherwise), small(folded(one.changed_to, 40))),
    cell(number(one.reversed)),
    cell(namedReason(one.reason)),
  ];
  table("substitutions", ["Change", "Made", "Left standing", "Changed otherwise", "Reversed", "Reason"], substitutions, row, 10);
}

function showProfiles() {
  const profiles = (keyOf, profile) => [...Map.groupBy(changes, keyOf)].filter(([key]) => key).sort((a, b) => b[1].length - a[1].length).map(([key, own]) => ({ own, ...profile(key) }));
  const byHand = profiles((change) => change.hand, (hand) => ({ name: hand.name, gloss: hand.roles, filter: { hand: hand.name } }));
  const isOwnStage = (change) => change.stage !== change.hand.name && change.stage;
  const byStage = profiles(isOwnStage, (stage) => ({ name: stage, gloss: "stage", filter: { stage } }));
  const isNameless = DATA.hands.length === 1 && !DATA.hands[0].stated && !byStage.length;
  const byDocument = () => profiles((change) => change.doc, ({ name }) => ({ name, gloss: "document", filter: { search: name } }));
  const row = ({ name, gloss, filter, own }) => {
    const count = (more, found) => (found ? link(only({ ...filter, ...more }), number(found)) : muted("0"));
    const favourites = tally(own.flatMap((change) => change.exchanges)).filter(([, times]) => times > 1);
    const favourite = ([index, times]) => element("bdi", {}, `${exchangeName(substitutions[index])} (${times})`);
    const ofReason = ([reason, found]) => element("div", {}, tag(reason), " ", count({ reason: reasonKey(reason) }, found));
    return [
      cell(element("bdi", {}, name), small(gloss)),
      cell(count({}, own.length)),
      KINDS.map((kind) => cell(count({ kind }, own.filter((change) => change.kind === kind).length))),
      cell(tally(own.map((change) => change.reason).filter((reason) => reasons[reason])).map(ofReason)),
      cell(small(commaList(favourites, FIRST_ITEMS, favourite))),
    ];
  };
  table("profiles", ["Who", "All", ...KINDS, "Reasons", "Substitutions"], isNameless ? byDocument() : [...byHand, ...byStage], row, 12);
}

byId("cards").append(...reasons.map(card));
byId("chance").hidden = !DATA.subjects.length;
table(
  "subjects",
  ["Words", "Times as often", "Stands out", "Reason"],
  DATA.subjects,
  (row) => [
    textCell(row.words.replaceAll(" ", ", ")),
    cell(`${row.ratio.toFixed(1)} (${row.low.toFixed(1)}–${row.high.toFixed(1)})`),
    cell(row.stands_out ? "yes" : "no"),
    cell(namedReason(row.reason)),
  ],
  Math.max(reasons.length, 4),
);
showSubstitutions();
showProfiles();
