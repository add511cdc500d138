const FIRST_FINDINGS = 3;
const FIRST_SIGLA = 10;
const FIRST_READINGS = 3;
const CONTEXT_WORDS = 4;

const insetsOf = {};
for (const [unit, [outer]] of Object.entries(DATA.insets)) (insetsOf[outer] ??= []).push(unit);

const stateAt = (node, unit) => (node < numWitnesses ? attested : inferred)(node, Number(unit));
const siglum = (node) => element("bdi", {}, names[node]);
const note = (...children) => element("p", { class: "muted" }, children);
const fill = (id, ...children) => {
  byId(id).replaceChildren(element("div", {}, children));
  byId(id).scrollTop = 0;
};

/** The first `count` items, made by `make`, and a button that adds more. */
function someOf(items, count, make, wrap = (button) => button) {
  const rest = items.slice(count);
  const expand = () => more.replaceWith(...someOf(rest, Math.max(10 * count, 100), make, wrap));
  const more = wrap(element("button", { click: expand }, `${rest.length.toLocaleString("en")} more`));
  return [...items.slice(0, count).flatMap(make), ...(rest.length ? [more] : [])];
}

const sigla = (nodes, count = FIRST_SIGLA) =>
  someOf(nodes, count, (node) => [siglum(node), node === nodes.at(-1) ? "" : "\u200e, "]);

function readingCell({ text, varies }) {
  const words = text.split(" ");
  const short = words.length > 20 ? [...words.slice(0, 8), "…", ...words.slice(-8)].join(" ") : text;
  const gloss = text ? varies && " (with variants)" : "omitted";
  return element(
    "td",
    { class: "text", dir: direction },
    short,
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

/** One place of the apparatus, with the witnesses of `group` in a column of their own. */
function findingCard(finding, node, group) {
  const { start, stop } = finding;
  const row = (variant) =>
    element(
      "tr",
      { class: variant.focus && "focus" },
      readingCell(variant),
      element("td", { class: "group" }, sigla(variant.witnesses.filter((witness) => group.has(witness)))),
      element("td", {}, sigla(variant.witnesses.filter((witness) => !group.has(witness)))),
    );
  const inRow = (button) => element("tr", {}, element("td", { colspan: 3 }, button));
  return element(
    "div",
    { class: "finding" },
    element(
      "div",
      { class: "place" },
      element("bdi", {}, unitLabel(start), stop > start + 1 && ` to ${unitLabel(stop - 1)}`),
      element("span", { class: "text", dir: direction }, context(node, start, stop)),
    ),
    element("table", {}, someOf(variants(finding), FIRST_READINGS, row, inRow)),
  );
}

const svgNodes = [...document.querySelectorAll("[data-node]")];
const svgEdges = [...document.querySelectorAll("[data-edge]")];

function highlight(chosen, group = new Set()) {
  for (const mark of [...svgNodes, ...svgEdges]) mark.classList.toggle("chosen", mark === chosen);
  svgNodes.forEach((mark, node) => mark.classList.toggle("grouped", group.has(node)));
  byId("find").value = chosen.dataset.node ?? "";
}

const edgeName = (edge) => [
  siglum(DATA.edges[edge][0]),
  DATA.directed[edge] ? "\u200e → " : "\u200e – ",
  siglum(DATA.edges[edge][1]),
];
const edgeButton = (edge) =>
  element(
    "button",
    { click: () => showEdge(edge) },
    edgeName(edge),
    DATA.support && `\u200e: ${DATA.support[edge]}%`,
  );

function showEdge(edge) {
  const ends = sides(edge);
  const { inner, outer, group } = ends;
  const members = witnesses.filter((witness) => group.has(witness));
  const findings = evidence(ends);
  const list = (kind, heading, explanation) =>
    element(
      "section",
      { id: kind },
      element("h4", {}, `${heading} (${findings[kind].length.toLocaleString("en")})`),
      note(findings[kind].length ? explanation : "None."),
      someOf(findings[kind], FIRST_FINDINGS, (finding) => findingCard(finding, inner, group)),
    );
  highlight(svgEdges[edge], group);
  fill(
    "detail",
    element("h3", {}, edgeName(edge)),
    element(
      "p",
      {},
      DATA.support && `Support ${DATA.support[edge]}%. `,
      DATA.changes && `About ${counted(DATA.changes[edge], "change")}. `,
      `Places for: ${findings.apart.length + findings.join.length}; against: ${findings.against.length}.`,
    ),
    element(
      "p",
      {},
      "Shaded blue, here and in the drawing, is the side of ",
      siglum(inner),
      members.length > 1 && [": ", sigla(members, 24)],
      ".",
    ),
    list("apart", "For: readings that set the two sides apart", [
      "The text changes between ",
      siglum(outer),
      " and ",
      siglum(inner),
      ", and the witnesses on each side follow.",
    ]),
    list(
      "against",
      "Against: agreements that the line does not explain",
      "The first reading stands on both sides, but not at both ends. It arose twice, or came by contamination, or the line is wrong.",
    ),
    list(
      "join",
      "Also for: rare readings that both ends share",
      "Few witnesses have these, and the line explains how they reach both sides.",
    ),
  );
}

/** Whether a reading is doubtful, and whether it differs from that of the node above. */
function marks(node, unit) {
  const above = DATA.above[node];
  const doubtful = certainty(node, unit) < DATA.doubtfulBelow;
  const changed =
    above >= 0 && inferred(above, unit) !== LACUNA && inferred(above, unit) !== inferred(node, unit);
  return [doubtful, changed];
}

/** A unit's text, with the units that lie inside it in place of their lemmas. */
function word(node, unit) {
  const letters = [...textAt(node, unit)];
  const parts = [];
  let reached = 0;
  for (const inner of insetsOf[unit] ?? []) {
    const [, reading, start, stop] = DATA.insets[inner];
    if (reading !== textAt(node, unit) || start < reached || stateAt(node, inner) === LACUNA) continue;
    const before = letters.slice(reached, start).join("").trim();
    parts.push(before && marked(node, unit, before), word(node, Number(inner)));
    reached = stop;
  }
  const rest = letters.slice(reached).join("").trim();
  return [...parts, parts.length && !rest ? "" : marked(node, unit, rest)].flat();
}

function marked(node, unit, text) {
  const [doubtful, changed] = marks(node, unit);
  const shown = DATA.symbolic ? `${unitLabel(unit)}:\u00a0${text}` : text || (doubtful || changed ? "‸" : "");
  if (!shown || readings[unit].length < 2) return shown && shown + spaceAfter(shown);
  const attributes = {
    "data-unit": unit,
    class: `${doubtful ? "doubtful" : ""} ${changed ? "changed" : ""}`,
    title: doubtful && `${certainty(node, unit)}% certain`,
  };
  return [element("span", attributes, shown), spaceAfter(shown)];
}

/** Whether the unit before is omitted too and marked alike, so that one sign serves for both. */
function continuesOmission(node, unit) {
  const omits = (at) => !textAt(node, at) && inferred(node, at) !== LACUNA;
  if (DATA.symbolic || !unit || DATA.sharedText[unit] || !omits(unit) || !omits(unit - 1)) return false;
  return marks(node, unit).join() === marks(node, unit - 1).join();
}

function runningText(node) {
  const parts = [];
  let missing = 0;
  const closeGap = () => {
    if (missing)
      parts.push(element("bdi", { class: "gap" }, `[no text for ${counted(missing, "unit")}]`), " ");
    missing = 0;
  };
  for (let unit = 0; unit <= numUnits; unit++) {
    const choices = DATA.ambiguous[`${node},${unit}`];
    if (unit in DATA.insets) continue;
    const lost = unit < numUnits && stateAt(node, unit) === LACUNA && !choices;
    // Shared text between two lost places was lost with them.
    if (DATA.sharedText[unit] && !(missing && (lost || unit === numUnits))) {
      closeGap();
      parts.push(DATA.sharedText[unit], " ");
    }
    if (lost) {
      missing += 1;
      continue;
    }
    closeGap();
    if (choices) {
      const either = choices.map((choice) => readings[unit][choice] || "‸").join(" / ");
      parts.push(
        element("span", { class: "doubtful", "data-unit": unit, title: "One of these" }, either),
        " ",
      );
    } else if (unit < numUnits && !continuesOmission(node, unit)) parts.push(word(node, unit));
  }
  return parts;
}

function showNode(node) {
  const showVariants = ({ target }) => {
    byId("variants").replaceChildren();
    if (!target.dataset.unit) return;
    byId("variants").style.top = `${target.offsetTop + target.offsetHeight + 4}px`;
    const unit = Number(target.dataset.unit);
    const finding = { start: unit, stop: unit + 1, focus: [inferred(node, unit)] };
    fill("variants", findingCard(finding, node, new Set([node])));
  };
  const text = element(
    "div",
    { class: "running text", dir: direction, click: showVariants },
    runningText(node),
  );
  const numDoubtful = text.querySelectorAll(".doubtful").length;
  const above = DATA.above[node];
  highlight(svgNodes[node]);
  fill(
    "detail",
    element(
      "h3",
      {},
      siglum(node),
      node < numWitnesses ? "\u200e: surviving text" : "\u200e: lost, text reconstructed",
    ),
    element(
      "div",
      {},
      someOf(
        range(0, DATA.edges.length).filter((edge) => DATA.edges[edge].includes(node)),
        6,
        edgeButton,
      ),
    ),
    note(
      node >= numWitnesses && [
        element("span", { class: "doubtful" }, "Dotted"),
        ` readings (${numDoubtful}) are less than ${DATA.doubtfulBelow}% certain, even if the stemma is right. `,
      ],
      above >= 0 && [
        element("span", { class: "changed" }, "Bold"),
        " readings differ from ",
        siglum(above),
        "; ‸ is an omission. ",
      ],
      "Choose a word to see who reads what.",
    ),
    element("div", { class: "with-variants" }, text, element("div", { id: "variants" })),
  );
}

function makeButton(mark, label, show) {
  for (const [name, value] of Object.entries({ role: "button", tabindex: 0, "aria-label": label }))
    mark.setAttribute(name, value);
  mark.addEventListener("click", show);
  mark.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    show();
  });
}

svgNodes.forEach((mark, node) => makeButton(mark, names[node], () => showNode(node)));
svgEdges.forEach((mark, edge) => {
  const line = mark.querySelector("polyline");
  const target = line.cloneNode();
  target.classList.add("target");
  // Of a bracket, only the last stroke belongs to this edge alone.
  if (line.points.length === 4)
    target.setAttribute("points", line.getAttribute("points").split(" ").slice(2).join(" "));
  line.style.pointerEvents = "none";
  mark.append(target);
  makeButton(mark, `Line from ${DATA.edges[edge].map((node) => names[node]).join(" to ")}`, () =>
    showEdge(edge),
  );
});

byId("find").append(...names.map((name, node) => element("option", { value: node }, name)));
byId("find").addEventListener("change", ({ target }) => {
  if (!target.value) return;
  showNode(Number(target.value));
  svgNodes[target.value].scrollIntoView({ block: "nearest", inline: "nearest" });
});
const svg = byId("drawing").querySelector("svg");
const [drawnWidth, drawnHeight] = [svg.width.baseVal.value, svg.height.baseVal.value];
svg.style.width = `${drawnWidth * Math.min(Math.max(650 / drawnHeight, 1), 1.5)}px`;
byId("zoom").hidden = drawnWidth <= byId("drawing").clientWidth;
byId("zoom").addEventListener("click", ({ target }) => {
  target.textContent = byId("drawing").classList.toggle("full-size") ? "Fit to page" : "Full size";
});

const weakest = range(0, DATA.edges.length)
  .filter((edge) => DATA.support?.[edge] < DATA.doubtfulBelow)
  .sort((a, b) => DATA.support[a] - DATA.support[b]);
fill(
  "detail",
  element("p", {}, "Choose a line to see the readings for and against it, or a manuscript to read its text."),
  weakest.length > 0 && [element("h4", {}, "The least certain lines"), someOf(weakest, 12, edgeButton)],
);
