const LONG_CHANGE = 60;
const CONTEXT = 45;

const tag = (reason, name = reasonName(reason)) => element("span", { class: `tag ${colourOf(reason)}` }, element("bdi", {}, name));
const muted = (...children) => element("span", { class: "muted" }, children);
const small = (...children) => element("div", { class: "muted small" }, children);
const textCell = (...children) => element("td", { class: "text", dir: "auto" }, children);
const deleted = (...children) => element("del", { "data-says": "deleted" }, children);
const added = (...children) => element("ins", { "data-says": "added" }, children);
const noteName = ({ hand }) => (hand ? `note by ${hand}` : "note");

function struck(piece, text) {
  const inner = has(piece, "added") ? added(text) : text;
  if (has(piece, "deleted")) return deleted(inner);
  return has(piece, "restored") ? element("span", { class: "restored", "data-says": "restored" }, inner) : inner;
}

/** A stretch in its paragraph. Whatever is deleted or added around it is shown so too. */
function inContext({ doc, start, stop }, wrapper = "span") {
  const [lead, trail] = [doc.text.slice(Math.max(start - CONTEXT, 0), start), doc.text.slice(stop, stop + CONTEXT)];
  const from = start - (lead.includes("\n") || start <= CONTEXT ? lead.split("\n").at(-1) : lead.replace(/^\S*\s|^[\udc00-\udfff]/, "")).length;
  const to = stop + (trail.includes("\n") ? trail.split("\n")[0] : trail.replace(/\s\S*$|[\ud800-\udbff]$/, "")).length;
  const part = (first, last) => piecesBetween(doc, first, last).map((piece) => struck(piece, doc.text.slice(piece.start, piece.stop)));
  return [
    muted(from > 0 && doc.text[from - 1] !== "\n" && "… ", part(from, start)),
    element(wrapper, { class: "own" }, part(start, stop)),
    muted(part(stop, to), to < doc.text.length && doc.text[to] !== "\n" && " …"),
  ];
}

/** A long passage, folded round the word that tells most of its reason. */
function folded(text, most, cue) {
  if (text.length <= 1.2 * most) return text;
  const at = cue ? text.indexOf(cue) : -1;
  const start = at < most / 2 ? 0 : text.lastIndexOf(" ", at - most / 3) + 1;
  const stop = text.indexOf(" ", start + most);
  const rest = (part) => fold("…", () => part, undefined, "Show the rest");
  return [start > 0 && [rest(text.slice(0, start).trimEnd()), " "], stop < 0 ? text.slice(start) : [text.slice(start, stop), " ", rest(text.slice(stop + 1))]];
}

const asideAt = ({ doc, start }) => piecesBetween(doc, start, start + 1)[0]?.aside;
const asideLabel = (item) => asideAt(item) && element("bdi", { class: "label" }, `in a ${noteName(asideAt(item))}: `);

function wording(change, most) {
  const { before, after, start, stop, doc } = change;
  if (stop - start > LONG_CHANGE || change.action === "other") {
    // Lines through a whole passage would make it hard to read.
    const [gone, come] = change.action === "other" ? ["before", "after"] : ["deleted", "added"];
    const side = (label, text) => text && element("div", { dir: "auto" }, element("span", { class: "label" }, `${label}: `), folded(text, most, change.cue));
    const isOwn = (mark) => mark.change === change;
    const isStruckLater = (piece) => !piece.marks.some(isOwn) || piece.marks.some((mark) => !isOwn(mark) && mark.action === "deleted");
    const later = after && change.action !== "other" && piecesBetween(doc, start, stop).every(isStruckLater);
    return [asideLabel(change), side(gone, before), side(later ? "added, then deleted" : come, after)];
  }
  const written = (action) => change.marks.filter((mark) => mark[2] === action).map(([a, b]) => doc.text.slice(a, b)).join("").trim();
  const isInWord = before && after && /\p{L}/u.test(written("deleted") + written("added")) && (before.length > written("deleted").length + 1 || after.length > written("added").length + 1);
  return [asideLabel(change), inContext(change), start === stop && muted(" (no text)"), isInWord && small(`${before} → ${after}`)];
}

const NOTHING_OPEN = { document: null, change: null, passage: null };
const choiceOf = (item) => ({
  ...NOTHING_OPEN,
  ...(item.key ? { change: item.key } : { document: item.doc.name, passage: `${item.start}-${item.stop}`, view: null }),
  at: "reading",
});
const lineOf = ({ line, file }) => line > 0 && `line ${line}${file && ` of ${file}`}`;
const place = (item) => link(choiceOf(item), element("bdi", {}, item.doc.name), item.line > 0 && `, ${lineOf(item)}`);
const placeCell = (item) => element("td", { class: "place" }, place(item));

const sureness = (change) => (change.confirmed ? "your label" : percent(change.probability) + interval(change.interval));
// Where no reason was found, that none fits is no news.
const hasAnswer = (change) => change.confirmed || (change.reason !== null && reasons.length > 0);
const reasonCell = (change) => cell(hasAnswer(change) && [tag(change.reason), small(sureness(change))]);

function table(id, names, items, cells, count = 25) {
  const rows = someOf(items, count, (item) => element("tr", {}, cells(item)), inRowOf(names.length));
  fill(id, items.length ? element("table", {}, headings(...names), element("tbody", {}, rows)) : element("p", {}, "There are none."));
}
