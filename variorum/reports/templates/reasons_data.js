const NUM_COLOURS = 8;
const KINDS = ["content", "stylistic", "correction", "paratext"];
const { documents, changes, reasons, suggestions, substitutions } = DATA;
const NO_REASON = reasons.length;
const allReasons = [...reasons.keys(), NO_REASON];

for (const doc of documents) doc.changes = [];
for (const item of [...changes, ...suggestions]) item.doc = documents[item.document];
for (const change of changes) change.doc.changes.push(change);

// Offsets arrive in code points, of which JavaScript's strings split some in two.
for (const doc of documents.filter(({ text }) => /[\ud800-\udbff]/.test(text))) {
  const offsets = [0];
  for (const letter of doc.text) offsets.push(offsets.at(-1) + letter.length);
  for (const span of [...doc.changes.flatMap((change) => change.marks), ...doc.asides]) span.splice(0, 2, offsets[span[0]], offsets[span[1]]);
  for (const one of suggestions) if (one.doc === doc) [one.start, one.stop] = [offsets[one.start], offsets[one.stop]];
}

for (const [index, change] of changes.entries()) {
  change.index = index;
  change.start = change.marks[0]?.[0] ?? 0;
  change.stop = change.marks.reduce((last, [, stop]) => Math.max(last, stop), 0);
  change.size = change.marks.reduce((sum, [start, stop]) => sum + stop - start, 0);
  const does = (action) => change.marks.some((mark) => mark[2] === action);
  change.action = does("deleted") ? (does("added") ? "replacement" : "deletion") : does("added") ? "addition" : "other";
  change.hand = DATA.hands[change.hand];
}
const changeOf = new Map(changes.map((change) => [change.key, change]));

const number = (count) => count.toLocaleString("en");
const percent = (share) => (share >= 0.995 ? "over 99%" : share < 0.005 ? "under 1%" : `${Math.round(100 * share)}%`);
const interval = (ends) => (ends ? ` (${Math.round(100 * ends[0])}\u2060–\u2060${Math.round(100 * ends[1])}%)` : "");
/** What the tables and the address call a reason. */
const reasonKey = (index) => (index === null ? "" : (reasons[index]?.name ?? DATA.noReason));
const reasonName = (index) => reasons[index]?.name ?? "no reason fits";
const colourOf = (reason) => (reason === null ? "not-content" : reason === NO_REASON ? "no-reason" : `colour-${reason % NUM_COLOURS}`);
const kindName = (change) => (change.detail ? `${change.kind}: ${change.detail}` : change.kind);
function exchangeName({ before, after }) {
  const [from, to] = [before, after].map((text) => (/[\p{L}\p{N}]/u.test(text) ? text : `“${text}”`));
  return before && after ? `${from} → ${to}` : before ? `${from} deleted` : `${to} added`;
}

/** The whole text in pieces, each with the marks and the note that cover it. */
function piecesOf(doc) {
  if (doc.pieces) return doc.pieces;
  const spans = [
    ...doc.changes.flatMap((change) => change.marks.map(([start, stop, action]) => ({ start, stop, action, change }))),
    ...doc.asides.map(([start, stop, hand, paratext, foreign]) => ({ start, stop, hand, paratext, foreign })),
  ].sort((a, b) => a.start - b.start || b.stop - a.stop);
  const edges = [...new Set([0, doc.text.length, ...spans.flatMap(({ start, stop }) => [start, stop])])].sort((a, b) => a - b);
  let covering = [];
  let next = 0;
  return (doc.pieces = edges.slice(1).map((stop, index) => {
    const start = edges[index];
    while (spans[next]?.start <= start) covering.push(spans[next++]);
    covering = covering.filter((span) => span.stop > start);
    return { start, stop, marks: covering.filter((span) => span.change), aside: covering.findLast((span) => !span.change) };
  }));
}

/** The index of the last of some rising items that starts at or before a position. */
function lastFrom(items, position, startOf) {
  let [low, high] = [0, items.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    [low, high] = startOf(items[middle]) <= position ? [middle, high] : [low, middle];
  }
  return low;
}

function piecesBetween(doc, start, stop) {
  const pieces = piecesOf(doc);
  const [first, last] = [start, stop].map((position) => lastFrom(pieces, position, (piece) => piece.start));
  return pieces
    .slice(first, last + 1)
    .map((piece) => ({ ...piece, start: Math.max(piece.start, start), stop: Math.min(piece.stop, stop) }))
    .filter((piece) => piece.stop > piece.start);
}

const has = (piece, action) => piece.marks.some((mark) => mark.action === action);

/** The pieces of the text as "first" written or as "final"ly revised. What its keepers wrote is in neither. */
function piecesAs(doc, state) {
  const removes = ({ action, change }) =>
    change.kind === "paratext" ? action === "added" : action === (state === "first" ? "added" : "deleted");
  const isLeftOut = (aside) => aside?.paratext || (state === "first" && aside?.foreign);
  const pieces = piecesOf(doc).filter((piece) => !isLeftOut(piece.aside) && !piece.marks.some(removes));
  if (state === "first") return pieces;
  // The shortest first, so that a passage is in order before it moves as a whole.
  const moves = doc.changes.filter((change) => change.order.length).sort((a, b) => a.size - b.size);
  return moves.reduce((ordered, { marks, order }) => {
    const slotOf = (piece) => marks.findIndex(([start, stop]) => start <= piece.start && piece.stop <= stop);
    const bySlot = Map.groupBy(ordered, slotOf);
    if (bySlot.size - bySlot.has(-1) < marks.length) return ordered;
    return ordered.flatMap((piece) => {
      const slot = slotOf(piece);
      return slot < 0 ? [piece] : piece === bySlot.get(slot)[0] ? bySlot.get(order[slot]) : [];
    });
  }, pieces);
}

/** Where a pattern stands in a document, in any of its states. */
function occurrences(doc, pattern) {
  doc.states ??= [piecesAs(doc, "final"), piecesAs(doc, "first"), piecesOf(doc).filter((piece) => piece.aside?.paratext)].map((pieces) => {
    let length = 0;
    const placed = pieces.map((piece) => ({ start: piece.start, at: (length += piece.stop - piece.start) - (piece.stop - piece.start) }));
    return { placed, text: pieces.map(({ start, stop }) => doc.text.slice(start, stop)).join("") };
  });
  const found = [];
  for (const { placed, text } of doc.states) {
    const inText = (at) => {
      const piece = placed[lastFrom(placed, at, (piece) => piece.at)];
      return piece.start + at - piece.at;
    };
    for (const match of text.matchAll(pattern)) {
      const ends = [inText(match.index), inText(match.index + match[0].length - 1)];
      found.push({ doc, start: Math.min(...ends), stop: Math.max(...ends) + 1 });
    }
  }
  return found.sort((a, b) => a.start - b.start).filter((one, index) => !(one.start < found[index - 1]?.stop));
}
