const STRIP_WIDTH = 400;
const FILTERS = ["kind", "action", "reason", "hand", "stage", "exchange", "search"];
const NO_FILTERS = Object.fromEntries(FILTERS.map((key) => [key, null]));
const only = (filters) => ({ ...NO_FILTERS, ...NOTHING_OPEN, ...filters, at: "documents" });

const certainty = (change) => (reasons[change.reason] ? 1 + change.probability : change.reason === null ? 0 : 0.5);
const ORDERS = {
  "": (a, b) => certainty(b) - certainty(a) || b.size - a.size,
  longest: (a, b) => b.size - a.size,
  shortest: (a, b) => a.size - b.size,
  text: (a, b) => a.index - b.index,
};

/** What passes the filters: modifications in the order of the text and of the table, and places in the text. */
let shown = { changes: [], ranked: [], found: [] };
let passing = new Set();

function strip(doc, own, hits) {
  const paths = new Map();
  const scale = STRIP_WIDTH / doc.text.length;
  // Reasons are drawn last, so that nothing hides them.
  for (const change of own.toSorted((a, b) => (b.reason ?? NO_REASON + 1) - (a.reason ?? NO_REASON + 1))) {
    for (const [start, stop, action] of change.marks) {
      const width = Math.max((stop - start) * scale, 1.5).toFixed(1);
      const box = `M${(start * scale).toFixed(1)} ${action === "added" ? 8 : 0}h${width}v8h-${width}z`;
      paths.set(colourOf(change.reason), (paths.get(colourOf(change.reason)) ?? "") + box);
    }
  }
  const drawn = (name, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    return made;
  };
  const svg = drawn("svg", { viewBox: `0 0 ${STRIP_WIDTH} 16`, preserveAspectRatio: "none", "aria-hidden": true });
  svg.append(...[...paths].map(([colour, d]) => drawn("path", { class: colour, d })));
  // Named as well as coloured, for readers who cannot tell the colours apart.
  const byReason = Map.groupBy(own.filter((change) => reasons[change.reason]), (change) => change.reason);
  const named = [...byReason].map(([reason, own]) => tag(reason, `${reasonName(reason)} ${own.length}`));
  doc.strip = link(
    { ...NOTHING_OPEN, document: doc.name, at: "reading" },
    element("span", {}, element("bdi", {}, doc.name), muted(number(own.length))),
    svg,
    element("small", {}, named, hits.length > 0 && muted(`${counted(hits.length, "place")} in the text`)),
  );
  doc.strip.title = doc.title || doc.name;
  return doc.strip;
}

function applyFilters() {
  // The controls are read back, so that a value which this report lacks is neither shown nor applied.
  const [kind, action, reason, hand, stage, exchange, search] = FILTERS.map((key) => {
    const control = byId(key);
    if (control.value !== (address[key] ?? "")) control.value = address[key] ?? "";
    if (control.selectedIndex < 0) control.value = "";
    return control.value.trim();
  });
  const source = search.normalize("NFC").replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  const pattern = new RegExp(source, "iu");
  const named = new Set(documents.filter((doc) => pattern.test(`${doc.name}\n${doc.title}\n${doc.byline}`)));
  const exchanged = substitutions.findIndex((row) => exchangeName(row) === exchange);
  const passes = (change) =>
    (!kind || change.kind === kind) &&
    (!action || change.action === action) &&
    (!reason || reasonKey(change.reason) === reason) &&
    (!hand || change.hand.name === hand) &&
    (!stage || change.stage === stage) &&
    (!exchange || change.exchanges.includes(exchanged)) &&
    (named.has(change.doc) || [change.before, change.after, change.hand.name].some((text) => pattern.test(text)));
  const found = search ? documents.flatMap((doc) => occurrences(doc, new RegExp(source, "giu"))) : [];
  shown = { changes: changes.filter(passes), found };
  passing = new Set(shown.changes);

  const [own, hits] = [shown.changes, found].map((items) => Map.groupBy(items, (item) => item.doc));
  const isNarrowed = kind || action || reason || hand || stage || exchange;
  shown.documents = documents.filter((doc) => own.has(doc) || (!isNarrowed && (named.has(doc) || hits.has(doc))));
  for (const doc of documents) doc.strip = null;
  const strips = shown.documents.map((doc) => strip(doc, own.get(doc) ?? [], hits.get(doc) ?? []));
  const list = element("div", { class: strips.length > 1000 && "many" }, strips);
  shown.moveTo = rove(list, strips);
  byId("strips").replaceChildren(list);

  const inText = search && `; ${counted(found.length, "place")} in the text`;
  byId("matches").value = `${counted(shown.changes.length, "modification")} in ${counted(own.size, "document")}${inText}`;
  const applied = FILTERS.filter((key) => byId(key).value).map((key) => `${key} “${byId(key).value}”`);
  byId("applied").textContent = applied.length ? `Only those with ${applied.join(", ")}.` : "";
  byId("clear").hidden = !applied.length;
  byId("in-text").hidden = !search;
  table("found", ["Place", "Text"], found, (hit) => [placeCell(hit), textCell(asideLabel(hit), inContext(hit, "mark"))], 10);

  const suggested = suggestions.filter((passage) => !reason || reasonKey(passage.reason) === reason);
  suggested.sort((a, b) => (a.reason === NO_REASON) - (b.reason === NO_REASON));
  const row = (passage) => [
    placeCell(passage),
    textCell(asideLabel(passage), passage.doc.text.slice(passage.start, passage.stop)),
    cell(percent(passage.chance[0]), small(interval(passage.chance.slice(1)))),
    cell(tag(passage.reason)),
  ];
  table("suggestions", ["Place", "Text", "Chance", "Reason"], suggested, row, 10);
}

function showChanges() {
  const order = (byId("sort").value = Object.hasOwn(ORDERS, address.sort) ? address.sort : "");
  shown.ranked = shown.changes.toSorted(ORDERS[order]);
  table("changes", ["Place", "Text", "Kind", "Reason", "Hand"], shown.ranked, (change) => [
    placeCell(change),
    textCell(wording(change, 260)),
    cell(kindName(change)),
    reasonCell(change),
    cell(element("bdi", {}, change.hand.name)),
  ]);
}

function fillChoices(id, values, names = values) {
  byId(id).append(element("option", { value: "" }, "all"), ...values.map((value, index) => element("option", { value }, names[index])));
  byId(id).closest("label").hidden = !values.length;
}

const handName = ({ name, roles }) => (roles ? `${name} (${roles})` : name);
const stages = [...new Set(changes.map((change) => change.stage))].filter(Boolean);
fillChoices("kind", KINDS);
fillChoices("action", ["deletion", "addition", "replacement"], ["deletions alone", "additions alone", "replacements"]);
fillChoices("reason", reasons.length ? allReasons.map(reasonKey) : [], allReasons.map(reasonName));
fillChoices("hand", DATA.hands.map(({ name }) => name), DATA.hands.map(handName));
fillChoices("stage", stages);
fillChoices("exchange", substitutions.map(exchangeName));

byId("filters").addEventListener("input", ({ target }) => {
  // Typing on is no new step for Back.
  go({ ...NOTHING_OPEN, [target.id]: target.value, at: "documents" }, { replace: target.id === "search" && "search" in address });
});
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => go(only({}), { focus: true }));
byId("sort").addEventListener("change", ({ target }) => go({ sort: target.value, at: "modifications" }));
byId("export").addEventListener("click", () => exportChanges(shown.ranked));
watch(FILTERS, applyFilters);
watch([...FILTERS, "sort"], showChanges);
