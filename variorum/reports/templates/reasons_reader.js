const VIEWS = ["first", "final"];

let opened = {};
let chosen = null;

/** The innermost first. */
const changesAt = (piece) => [...new Set(piece.marks.map((mark) => mark.change))].sort((a, b) => a.size - b.size);

function markedText(piece, text, view, named) {
  const covering = changesAt(piece);
  if (!covering.length) return text;
  const inner = view ? text : struck(piece, text);
  const node = inner instanceof Element ? inner : element("span", {}, inner);
  const lit = covering.filter((change) => passing.has(change));
  const owner = lit.findLast((change) => change.reason !== null) ?? lit[0];
  if (owner) node.classList.add("shown", colourOf(owner.reason));
  node.classList.toggle("nested", lit.length > 1);
  if (owner && reasons[owner.reason] && !named.has(owner)) {
    named.add(owner);
    node.dataset.reason = reasonName(owner.reason);
  }
  for (const change of covering) opened.nodes.get(change).push(node);
  node.addEventListener("click", () => go(choiceOf(lit[0] ?? covering[0])));
  return node;
}

function showDocument(doc, view, passage) {
  const page = element("div", { lang: doc.language || null });
  const named = new Set();
  let paragraph = null;
  const write = (piece, isLit) =>
    doc.text
      .slice(piece.start, piece.stop)
      .split("\n")
      .forEach((part, index) => {
        if (index || paragraph?.aside !== piece.aside) paragraph = null;
        if (!part || (!paragraph && !part.trim())) return;
        if (!paragraph) {
          const says = piece.aside && noteName(piece.aside);
          paragraph = page.appendChild(element("p", { dir: "auto", class: piece.aside && "aside", "data-says": says }));
          paragraph.aside = piece.aside;
        }
        const node = markedText(piece, part, view, named);
        paragraph.append(isLit ? element("mark", {}, node) : node);
      });
  for (const piece of view ? piecesAs(doc, view) : piecesOf(doc)) {
    const [start, stop] = passage.map((edge) => Math.min(Math.max(edge, piece.start), piece.stop));
    if (!(stop > start)) write(piece, false);
    else for (const [a, b] of [[piece.start, start], [start, stop], [stop, piece.stop]]) write({ ...piece, start: a, stop: b }, a === start && b === stop);
  }
  fill("document-heading", element("h3", { dir: "auto" }, doc.title || doc.name), element("p", { class: "muted small", dir: "auto" }, doc.byline));
  byId("reader").replaceChildren(page);
  byId("reader").scrollTop = 0;
}

function describe(change) {
  const facts = [kindName(change), lineOf(change), change.stage && `stage ${change.stage}`].filter(Boolean).join(" · ");
  const isAround = (other) => other !== change && other.start <= change.start && change.stop <= other.stop && other.size > change.size;
  const around = change.doc.changes.filter(isAround).map((other) => [" · ", link(choiceOf(other), `inside a longer ${other.action}`)]);
  return [
    element("p", {}, hasAnswer(change) && [tag(change.reason), `: ${sureness(change)} · `], facts, " · ", element("bdi", {}, handName(change.hand)), around),
    element("div", { class: "text", dir: "auto" }, wording(change, 90)),
    labelControl(change),
  ];
}

function scrollWithin(box, target) {
  const top = target?.offsetTop;
  if (top < box.scrollTop || top > box.scrollTop + box.clientHeight - 50) box.scrollTop = top - box.clientHeight / 3;
}

function showReading() {
  const asked = changeOf.get(address.change);
  const doc = asked?.doc ?? documents.find(({ name }) => name === address.document) ?? shown.ranked[0]?.doc ?? shown.documents[0] ?? documents[0];
  if (!doc) return;
  const view = (byId("view").value = VIEWS.includes(address.view) ? address.view : "");
  const best = address.passage ? null : shown.ranked.find((change) => change.doc === doc);
  const hit = !asked && !best && shown.found.find((hit) => hit.doc === doc);
  const passage = address.passage?.split("-").map(Number) ?? (hit ? [hit.start, hit.stop] : []);
  const previous = opened;
  for (const node of previous.nodes?.get(chosen) ?? []) node.classList.remove("chosen");
  if (doc !== previous.doc || view !== previous.view || passing !== previous.passing || `${passage}` !== `${previous.passage}`) {
    opened = { doc, view, passing, passage, nodes: new Map(doc.changes.map((change) => [change, []])) };
    showDocument(doc, view, passage);
  }
  chosen = asked ?? best;
  const nodes = opened.nodes.get(chosen) ?? [];
  for (const node of nodes) node.classList.add("chosen");
  byId("reader").classList.toggle("long", chosen?.size > LONG_CHANGE);
  fill("details", chosen ? describe(chosen) : note("Choose a marked passage to see its kind, reason and hand."));
  const position = shown.changes.indexOf(chosen);
  byId("position").value = position < 0 ? "" : `${number(position + 1)} of ${number(shown.changes.length)}`;
  for (const [id, step] of [["previous", -1], ["next", 1]]) byId(id).setAttribute("aria-disabled", !neighbour(step));

  // A deletion has no text in the final state, so the nearest change that has some stands in for it.
  const standIn = chosen && doc.changes.findLast((change) => change.index < chosen.index && opened.nodes.get(change).length);
  scrollWithin(byId("reader"), nodes[0] ?? byId("reader").querySelector("mark") ?? opened.nodes.get(standIn)?.[0]);
  previous.doc?.strip?.removeAttribute("aria-current");
  doc.strip?.setAttribute("aria-current", "true");
  if (doc.strip) shown.moveTo(doc.strip);
  scrollWithin(byId("strips"), doc.strip);
}

/** The next or the previous change that passes the filters, in the order of the text. */
function neighbour(step) {
  const here = documents.indexOf(opened.doc);
  const offset = (change) => (chosen ? change.index - chosen.index : change.document - here || change.start - (opened.passage[0] ?? -1));
  return step > 0 ? shown.changes.find((change) => offset(change) > 0) : shown.changes.findLast((change) => offset(change) < 0);
}

const advance = (step) => neighbour(step) && go(choiceOf(neighbour(step)));
byId("previous").addEventListener("click", () => advance(-1));
byId("next").addEventListener("click", () => advance(1));
byId("reading").addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey || !["n", "p"].includes(event.key)) return;
  if (byId("details").contains(event.target)) byId("reader").focus({ preventScroll: true });
  advance(event.key === "n" ? 1 : -1);
});
byId("view").addEventListener("change", ({ target }) => go({ view: target.value, at: "reading" }));
byId("legend").append(deleted("deleted"), added("added"), ...allReasons.map((index) => tag(index, reasons.length ? undefined : "content")), tag(null, "not content"));
watch([...FILTERS, "sort", "document", "change", "passage", "view"], showReading);
