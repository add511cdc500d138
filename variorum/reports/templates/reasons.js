const NUM_COLOURS = 8;
const PAGE = 25;
const LONG_CHANGE = 60;
const STRIP_WIDTH = 400;
const KINDS = ["content", "stylistic", "correction", "paratext"];
const NO_REASON = DATA.reasons.length;

const { documents, changes, reasons, suggestions } = DATA;
for (const doc of documents) doc.changes = [];
for (const change of changes) documents[change.document].changes.push(change);
let passing = new Set();
let opened = null;

const percent = (share) => (share >= 0.995 ? "over 99%" : `${Math.round(100 * share)}%`);
const range = (ends) => (ends ? ` (${Math.round(100 * ends[0])}–${Math.round(100 * ends[1])}%)` : "");
const reasonName = (index) => reasons[index]?.name ?? "no reason fits";
const colourOf = (reason) => (reason === null ? "not-content" : reason === NO_REASON ? "no-reason" : `colour-${reason % NUM_COLOURS}`);
const tag = (reason, name = reasonName(reason)) => element("span", { class: `tag ${colourOf(reason)}` }, element("bdi", {}, name));
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most).replace(/\s+\S*$/, "")}\u00a0…` : text);
const kindName = (change) => (change.detail ? `${change.kind}: ${change.detail}` : change.kind);
const size = (change) => change.marks.at(-1)[1] - change.marks[0][0];

/** Offsets count code points, of which JavaScript's strings split some in two. */
function letters(doc) {
  return (doc.letters ??= /[\ud800-\udbff]/.test(doc.text) ? Array.from(doc.text) : doc.text);
}

function textBetween(doc, start, stop) {
  const part = letters(doc).slice(start, stop);
  return typeof part === "string" ? part : part.join("");
}

/** The text beside a change, without the deletions that lie wholly in it. */
function context(doc, start, stop) {
  const struck = doc.changes.flatMap((change) => change.marks).filter(([first, last, action]) => action === "deleted" && first >= start && last <= stop);
  const kept = (_, index) => !struck.some(([first, last]) => first <= start + index && start + index < last);
  return Array.from(textBetween(doc, start, stop)).filter(kept).join("").split("\n");
}

/** Part of a long passage, begun late enough to show the word that tells most of its reason. */
function excerpt(text, cue, most) {
  const at = cue ? text.indexOf(cue) : -1;
  if (text.length <= most || at < most / 2) return shorten(text, most);
  return `…\u00a0${shorten(text.slice(at - Math.round(most / 3), at).replace(/^\S*\s/, "") + text.slice(at), most)}`;
}

function wording(change, most) {
  const muted = (text) => element("span", { class: "muted" }, text);
  if (size(change) > LONG_CHANGE) {
    // Lines through a whole passage would make it hard to read.
    const side = (label, text) => text && element("div", { dir: "auto" }, element("span", { class: "label", "data-label": label }), excerpt(text, change.cue, most));
    return [side("deleted", change.before), side("added", change.after)];
  }
  const [start, stop] = [change.marks[0][0], change.marks.at(-1)[1]];
  const doc = documents[change.document];
  const lead = context(doc, Math.max(start - 50, 0), start);
  const trail = context(doc, stop, stop + 50);
  // Where the change is inside a word, `before` and `after` already hold the rest of that word.
  const sides = [change.before, change.after];
  const head = (part) => (sides.some((side) => side.startsWith(part)) ? "" : part);
  const tail = (part) => (sides.some((side) => side.endsWith(part)) ? "" : part);
  return [
    muted(lead.at(-1).replace(lead.length > 1 || start <= 50 ? "" : /^\S*\s/, "").replace(/[^\s\p{P}]+$/u, head)),
    change.before && element("del", {}, change.before),
    change.before && change.after && " ",
    change.after && element("ins", {}, change.after),
    !change.before && !change.after && muted("(no text)"),
    muted(trail[0].replace(/^[^\s\p{P}]+/u, tail).replace(trail.length > 1 ? "" : /\s\S*$/, "")),
  ];
}

function place(item) {
  const name = documents[item.document].name;
  const click = () => {
    openDocument(documents[item.document], item);
    byId("documents-heading").scrollIntoView();
  };
  return element("button", { class: "place", click }, element("bdi", {}, name), item.line ? `, line ${item.line}` : "");
}

function card(reason, index) {
  const own = changes.filter((change) => change.reason === index);
  const list = (label, words) => words && element("p", {}, element("span", { class: "muted" }, label), element("bdi", { class: "text" }, words));
  const example = (change) =>
    element("li", {}, element("div", { class: "text", dir: "auto" }, wording(change, 170)), place(change), element("span", { class: "muted" }, ` · ${percent(change.probability)}`));
  const click = () => {
    byId("filters").reset();
    byId("reason").value = index;
    applyFilters();
    byId("documents-heading").scrollIntoView();
  };
  return element(
    "section",
    { class: `card ${colourOf(index)}` },
    element("h3", { dir: "auto" }, reason.name),
    reason.agreement !== null &&
      element(
        "p",
        { class: reason.unstable ? "warning" : "muted" },
        `Repeated fits ${reason.unstable ? "disagree on its words, so they may be noise" : "agree on its words"} (agreement ${reason.agreement.toFixed(2)} out of 1).`,
      ),
    list("Keywords caught: ", reason.keywords),
    list("Its words: ", reason.words),
    list("Its traits: ", reason.traits),
    element("ol", {}, reason.examples.map((number) => example(changes[number]))),
    own.length ? element("button", { click }, `Show its ${counted(own.length, "modification")}`) : element("p", {}, "No modification has this reason."),
  );
}

function strip(doc, shown) {
  const paths = new Map();
  const scale = STRIP_WIDTH / letters(doc).length;
  // Reasons are drawn last, so that nothing hides them.
  for (const change of shown.toSorted((a, b) => (b.reason ?? NO_REASON + 1) - (a.reason ?? NO_REASON + 1))) {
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
  const label = element("span", {}, element("bdi", {}, doc.name), element("span", { class: "muted" }, shown.length.toLocaleString("en")));
  // Named as well as coloured, for readers who cannot tell the colours apart.
  const byReason = Map.groupBy(shown.filter((change) => reasons[change.reason]), (change) => change.reason);
  const named = [...byReason].map(([reason, own]) => tag(reason, `${shorten(reasonName(reason), 32)} ${own.length}`));
  const first = byReason.values().next().value?.[0] ?? shown[0];
  doc.button = element("button", { click: () => openDocument(doc, first), title: doc.title || doc.name }, label, svg, element("small", {}, named));
  return doc.button;
}

/** The text in pieces, each with the marks that cover it. */
function* pieces(doc, passage) {
  const marks = doc.changes.flatMap((change) => change.marks.map(([start, stop, action]) => ({ start, stop, action, change })));
  if (passage) marks.push({ ...passage, action: "suggested" });
  marks.sort((a, b) => a.start - b.start);
  const edges = [...new Set([0, letters(doc).length, ...marks.flatMap((mark) => [mark.start, mark.stop])])].sort((a, b) => a - b);
  let covering = [];
  let next = 0;
  for (let index = 1; index < edges.length; index++) {
    const start = edges[index - 1];
    while (marks[next]?.start <= start) covering.push(marks[next++]);
    covering = covering.filter((mark) => mark.stop > start);
    yield [textBetween(doc, start, edges[index]), covering];
  }
}

function markedText(text, marks, named) {
  const has = (action) => marks.some((mark) => mark.action === action);
  const covering = [...new Set(marks.map((mark) => mark.change).filter(Boolean))].sort((a, b) => size(a) - size(b));
  if (!covering.length) return has("suggested") ? element("mark", {}, text) : text;
  const inner = has("deleted") && has("added") ? element("ins", {}, text) : text;
  const node = element(has("deleted") ? "del" : has("added") ? "ins" : "span", { class: has("restored") && "restored" }, inner);
  const shown = covering.filter((change) => passing.has(change));
  const owner = shown.findLast((change) => change.reason !== null) ?? shown[0];
  if (owner) node.classList.add("shown", colourOf(owner.reason));
  if (owner && reasons[owner.reason] && !named.has(owner)) {
    named.add(owner);
    node.dataset.reason = shorten(reasonName(owner.reason), 32);
  }
  node.changes = covering;
  node.addEventListener("click", () => choose(covering));
  return node;
}

function openDocument(doc, item) {
  opened?.button?.removeAttribute("aria-current");
  opened = doc;
  doc.button?.setAttribute("aria-current", "true");
  const paragraph = () => element("p", { dir: "auto" });
  const page = element("div", { lang: doc.language || null }, paragraph());
  const named = new Set();
  for (const [text, marks] of pieces(doc, item?.marks ? null : item)) {
    text.split("\n").forEach((part, index) => {
      if (index) page.append(paragraph());
      if (part) page.lastChild.append(markedText(part, marks, named));
    });
  }
  byId("document-heading").replaceChildren(element("h3", { dir: "auto" }, doc.title || doc.name), element("p", { class: "muted", dir: "auto" }, doc.byline));
  const reader = byId("reader");
  reader.replaceChildren(page);
  choose(item?.marks ? [item] : []);
  reader.scrollTop = (reader.querySelector(".chosen, mark")?.offsetTop ?? 0) - reader.clientHeight / 3;
}

const placeOf = ({ line, file }) => line && `line ${line}${file && ` of ${file}`}`;

function choose(chosen) {
  for (const node of byId("reader").querySelectorAll("del, ins, span")) {
    node.classList.toggle("chosen", node.changes?.includes(chosen[0]) ?? false);
  }
  const describe = (change) => [
    element(
      "p",
      {},
      change.reason !== null && [tag(change.reason), ` (${percent(change.probability)}) · `],
      [kindName(change), placeOf(change), change.stage && `stage ${change.stage}`].filter(Boolean).join(" · "),
      " · ",
      element("bdi", {}, DATA.hands[change.hand]),
    ),
    element("div", { class: "text", dir: "auto" }, wording(change, 90)),
  ];
  const hint = element("p", { class: "muted" }, "Choose a marked passage to see its kind, reason and hand.");
  byId("details").replaceChildren(...(chosen.length ? chosen.flatMap(describe) : [hint]));
}

function table(id, headings, items, cells) {
  const body = element("tbody");
  const extend = () => {
    const count = body.children.length;
    body.append(...items.slice(count, count + (count ? 4 * PAGE : PAGE)).map((item) => element("tr", {}, cells(item))));
    more.hidden = body.children.length >= items.length;
  };
  const more = element("button", { click: extend }, "Show more");
  extend();
  const head = element("thead", {}, element("tr", {}, headings.map((heading) => element("th", {}, heading))));
  byId(id).replaceChildren(items.length ? element("table", {}, head, body) : element("p", {}, "There are none."), more);
}

const cell = (...children) => element("td", {}, children);
const textCell = (...children) => element("td", { class: "text", dir: "auto" }, children);

function applyFilters() {
  const [kind, reason, hand] = ["kind", "reason", "hand"].map((id) => byId(id).value);
  const words = byId("search").value.trim().toLowerCase();
  const shown = changes.filter(
    (change) =>
      (!kind || change.kind === kind) &&
      (!reason || String(change.reason) === reason) &&
      (!hand || String(change.hand) === hand) &&
      (!words || `${change.before} ${change.after}`.toLowerCase().includes(words)),
  );
  passing = new Set(shown);
  const byDocument = Map.groupBy(shown, (change) => change.document);
  const listed = documents.flatMap((doc, index) => (byDocument.has(index) || shown.length === changes.length ? [strip(doc, byDocument.get(index) ?? [])] : []));
  byId("strips").replaceChildren(element("div", { class: listed.length > 1000 && "many" }, listed));
  byId("matches").value = `${counted(shown.length, "modification")} in ${counted(byDocument.size, "document")}`;

  const rank = (change) => (reasons[change.reason] ? 1 + change.probability : change.reason === null ? 0 : 0.5);
  const ranked = shown.toSorted((a, b) => rank(b) - rank(a) || size(b) - size(a));
  table("changes", ["Place", "Text", "Kind", "Reason", "Hand"], ranked, (change) => [
    cell(place(change)),
    textCell(wording(change, 260)),
    cell(kindName(change)),
    cell(change.reason !== null && [tag(change.reason), element("div", { class: "muted" }, percent(change.probability) + range(change.interval))]),
    cell(element("bdi", {}, DATA.hands[change.hand])),
  ]);
  const suggested = suggestions.filter((passage) => !reason || String(passage.reason) === reason);
  suggested.sort((a, b) => (a.reason === NO_REASON) - (b.reason === NO_REASON));
  table("suggestions", ["Place", "Text", "Chance", "Reason"], suggested, (passage) => [
    cell(place(passage)),
    textCell(shorten(textBetween(documents[passage.document], passage.start, passage.stop), 400)),
    cell(percent(passage.chance[0]) + range(passage.chance.slice(1))),
    cell(tag(passage.reason)),
  ]);

  const first = ranked.find((change) => documents[change.document] === opened) ?? ranked[0];
  const doc = documents[first?.document] ?? opened ?? documents[0];
  if (doc) openDocument(doc, first);
  const [top, box] = [doc?.button?.offsetTop, byId("strips")];
  if (top) box.scrollTop = top - box.offsetTop - box.clientHeight / 3;
}

function fillChoices(id, names, values = names.map((_, index) => index)) {
  const options = names.map((name, index) => element("option", { value: values[index] }, name));
  byId(id).append(element("option", { value: "" }, "all"), ...options);
}

function fillPatterns() {
  const number = (count) => count.toLocaleString("en");
  const named = (name) => {
    const index = reasons.findIndex((reason) => reason.name === name);
    return index >= 0 && tag(index);
  };
  const note = (text) => text && element("div", { class: "muted", dir: "auto" }, text);
  byId("chance").hidden = !DATA.subjects.length;
  table("subjects", ["Words", "Ratio", "Stands out", "Reason"], DATA.subjects, (row) => [
    textCell(row.words),
    cell(`${row.ratio.toFixed(1)} (${row.low.toFixed(1)}–${row.high.toFixed(1)})`),
    cell(row.stands_out ? "yes" : "no"),
    cell(named(row.reason)),
  ]);
  table("substitutions", ["Change", "Made", "Left standing", "Changed otherwise", "Reversed", "Reason"], DATA.substitutions, (row) => [
    textCell(row.before && element("del", {}, row.before), " ", row.after && element("ins", {}, row.after)),
    cell(number(row.count), note(row.by)),
    cell(row.kept === null ? "" : number(row.kept), note(row.kept_in.split(" | ")[0])),
    cell(number(row.otherwise), note(row.changed_to)),
    cell(number(row.reversed)),
    cell(named(row.reason)),
  ]);
  table("profiles", ["Who", "Modifications", "Words out, in", "Reasons", "Substitutions"], DATA.profiles, (row) => [
    cell(element("bdi", {}, row.name), note(row.by)),
    cell(number(row.modifications), note(KINDS.filter((kind) => row[kind]).map((kind) => `${kind} ${number(row[kind])}`).join(", "))),
    cell(`${number(row.words_deleted)}, ${number(row.words_added)}`),
    cell(reasons.map(({ name }, index) => row[`share_${name}`] >= 0.005 && element("div", {}, tag(index), ` ${percent(row[`share_${name}`])}`))),
    textCell(row.substitutions),
  ]);
  const asked = changes.filter((change) => change.next).sort((a, b) => a.next - b.next);
  table("labelling", ["Place", "Text", "Reason so far", "Key"], asked, (change) => [
    cell(place(change)),
    textCell(wording(change, 260)),
    cell(change.reason !== null && [tag(change.reason), note(percent(change.probability) + range(change.interval))]),
    cell(change.key),
  ]);
}

const allReasons = [...reasons.keys(), NO_REASON];
fillChoices("kind", KINDS, KINDS);
fillChoices("reason", allReasons.map(reasonName));
fillChoices("hand", DATA.hands);
byId("reasons").append(...reasons.map(card));
byId("legend").append(element("del", {}, "deleted"), element("ins", {}, "added"), ...allReasons.map((index) => tag(index)), tag(null, "not content"));
fillPatterns();
byId("filters").addEventListener("input", applyFilters);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
applyFilters();
