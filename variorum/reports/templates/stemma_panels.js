const FIRST_FINDINGS = 3;
const FIRST_RELATIVES = 5;

const marksOf = (kind) => [...byId("drawing").querySelectorAll(`[data-${kind}]`)];
const [svgNodes, svgEdges, svgDashed] = ["node", "edge", "dashed"].map(marksOf);
const allEdges = range(0, DATA.edges.length);

function highlight(chosen, group = new Set()) {
  for (const mark of [...svgNodes, ...svgEdges, ...svgDashed]) mark.classList.toggle("chosen", mark === chosen);
  svgNodes.forEach((mark, node) => mark.classList.toggle("grouped", group.has(node)));
  const line = [...svgEdges, ...svgDashed].indexOf(chosen);
  byId("find").value = chosen?.dataset.node ?? "";
  byId("find-line").value = line < 0 ? "" : line;
}

/** For a line from a survivor, the case for its being the ancestor and not a sister. */
function caseFor(edge) {
  const found = DATA.exemplars[edge];
  if (!found) return null;
  const row = ([label, ...texts]) => element("tr", {}, cell(label), texts.map((text) => readingCell({ text })));
  return element(
    "div",
    { class: "case" },
    element("p", {}, found.claim),
    found.against.length > 0 &&
      element("table", {}, headings("place", ...DATA.edges[edge].map(siglum)), someOf(found.against, FIRST_FINDINGS, row, inRow)),
  );
}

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
      nodeLink(inner),
      members.length > 1 && [": ", sigla(members, 24)],
      ".",
    ),
    caseFor(edge),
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

function showDashed(line) {
  const { source, copy, exemplar } = line;
  const { group } = sides(DATA.edges.findIndex((edge) => edge[1] === copy), { turn: false });
  const borrowed = differences(copy, exemplar, line.borrowed);
  highlight(svgDashed[DATA.dashed.indexOf(line)], new Set([...group, source]));
  fill(
    "detail",
    element("h3", {}, dashedName(line)),
    element("p", {}, line.claim),
    chips([copy, source, exemplar].map(spaced(nodeLink))),
    element(
      "section",
      { id: "borrowed" },
      element("h4", {}, `Borrowed readings (${borrowed.length.toLocaleString("en")})`),
      borrowed.length
        ? note(siglum(copy), " has the first reading, and ", siglum(exemplar), " the second. Shaded blue are ", siglum(copy), " and its descendants.")
        : note("No single reading can be named."),
      someOf(borrowed, 3 * FIRST_FINDINGS, (finding) => findingCard(finding, copy, group)),
    ),
  );
}

const habitOf = ([, habit, places, chances]) => `${habit}, at ${places.toLocaleString("en")} of about ${counted(chances, "place")}`;

function showNode(node) {
  const isLost = node >= numWitnesses;
  const above = DATA.above[node];
  const habits = DATA.habits.filter(([witness]) => witness === names[node]);
  const doubts = isLost ? variableUnits.filter((unit) => isDoubtful(node, unit)) : [];
  const relative = ({ other, share }) => link({ one: names[node], other: names[other], at: "pair" }, siglum(other), `\u200e: ${share}%`);
  const lines = [
    ...allEdges.filter((edge) => DATA.edges[edge].includes(node)).map(edgeLink),
    ...DATA.dashed.filter(({ source, copy }) => node === source || node === copy).map(dashedLink),
  ];
  highlight(svgNodes[node]);
  fill(
    "detail",
    element("h3", {}, siglum(node), isLost ? "\u200e: lost, text reconstructed" : "\u200e: surviving text"),
    chips(["Its lines: ", someOf(lines, 6, (line) => [line, " "])]),
    !isLost && chips(["Agrees most with: ", relatives(node).slice(0, FIRST_RELATIVES).map(spaced(relative))]),
    habits.length > 0 && element("p", {}, `Habits: ${habits.map(habitOf).join("; ")}.`),
    note(
      doubts.length > 0 && [
        element("span", { class: "doubtful" }, "Dotted"),
        ` readings are less than ${DATA.doubtfulBelow}% certain, even if the stemma is right. `,
      ],
      above >= 0 && [element("span", { class: "changed" }, "Bold"), " readings differ from ", siglum(above), "; ‸ is an omission"],
      above >= 0 && (DATA.moves.length ? ", and ⇄ a word that stands elsewhere. " : ". "),
      element("span", { class: "control" }, "Choose a word to see who reads what."),
    ),
    textView(node),
    doubts.length > 0 &&
      element(
        "section",
        { id: "doubts" },
        element("h4", {}, `Doubtful readings (${doubts.length.toLocaleString("en")})`),
        someOf(doubts, FIRST_FINDINGS, (unit) => alternativesCard(node, unit)),
      ),
  );
}

const weakest = allEdges
  .filter((edge) => DATA.support?.[edge] < DATA.doubtfulBelow)
  .sort((a, b) => DATA.support[a] - DATA.support[b]);
const weakestLinks = () => chips(someOf(weakest, 12, spaced(edgeLink)));

function showStart() {
  highlight(null);
  fill(
    "detail",
    element(
      "div",
      { class: "control" },
      element("p", {}, "Choose a line to see the readings for and against it, or a manuscript to read its text."),
      note("In the drawing and in a text, the arrow keys move and Enter chooses."),
      weakest.length > 0 && [element("h4", {}, "The least certain lines"), weakestLinks()],
    ),
  );
}

watch(["manuscript", "line", "dashed", "source"], ({ manuscript, line, dashed, source }) => {
  const edge = DATA.edges.findIndex(([, copy]) => names[copy] === line);
  const second = DATA.dashed.find((one) => names[one.copy] === dashed && names[one.source] === source);
  if (names.includes(manuscript)) showNode(names.indexOf(manuscript));
  else if (edge >= 0) showEdge(edge);
  else if (second) showDashed(second);
  else showStart();
});
watch(["manuscript", "unit"], ({ manuscript, unit }) => showAlternatives(names.indexOf(manuscript), unit - 1));

if (weakest.length) fill("weakest", element("h3", {}, "The least certain lines"), weakestLinks());
if (DATA.dashed.length) {
  const item = (line) => element("li", {}, link(choiceOfDashed(line), dashedName(line)), "\u200e: ", line.claim);
  fill("mixtures", element("ul", {}, someOf(DATA.dashed, 8, item, inItem)));
}
const fromSurvivors = allEdges.filter((edge) => DATA.exemplars[edge]).sort((a, b) => DATA.support?.[b] - DATA.support?.[a] || 0);
if (fromSurvivors.length) {
  const item = (edge) => element("div", { class: "survivor" }, edgeLink(edge), caseFor(edge));
  fill("survivors", someOf(fromSurvivors, 6, item));
}
