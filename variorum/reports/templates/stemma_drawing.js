const PNG_SCALE = 300 / 72;
const MOST_PIXELS = 16_000;

const plain = (parts) => element("span", {}, parts).textContent;
const lines = [
  ...allEdges.map((edge) => ({ mark: svgEdges[edge], name: plain(edgeName(edge)), choice: choiceOfEdge(edge) })),
  ...DATA.dashed.map((line, row) => ({ mark: svgDashed[row], name: plain(dashedName(line)), choice: choiceOfDashed(line) })),
];

function makeButton(mark, label, choice) {
  mark.setAttribute("role", "button");
  mark.setAttribute("aria-label", label);
  mark.addEventListener("click", () => go(choice));
}

svgNodes.forEach((mark, node) => makeButton(mark, names[node], choiceOfNode(node)));
for (const { mark, name, choice } of lines) {
  const line = mark.querySelector("polyline");
  const target = line.cloneNode();
  target.classList.add("target");
  target.removeAttribute("stroke-dasharray");
  // Of a bracket, only the last stroke belongs to this edge alone.
  if (line.points.length === 4) target.setAttribute("points", line.getAttribute("points").split(" ").slice(2).join(" "));
  line.style.pointerEvents = "none";
  mark.append(target);
  makeButton(mark, `Line ${name}`, choice);
}

const edgeAbove = new Map(DATA.edges.map(([, copy], edge) => [copy, svgEdges[edge]]));
rove(byId("drawing"), [...DATA.order.flatMap((node) => [edgeAbove.get(node) ?? [], svgNodes[node]].flat()), ...svgDashed]);

byId("find").append(...optionsOf(witnesses), ...optionsOf(range(numWitnesses, names.length)));
byId("find-line").append(
  ...lines
    .map(({ name }, row) => element("option", { value: row }, name))
    .sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true })),
);
for (const [id, choose] of [
  ["find", (node) => [svgNodes[node], choiceOfNode(node)]],
  ["find-line", (row) => [lines[row].mark, lines[row].choice]],
]) {
  byId(id).addEventListener("change", ({ target }) => {
    const [mark, choice] = target.value ? choose(Number(target.value)) : [null, NOTHING_CHOSEN];
    mark?.scrollIntoView({ block: "nearest", inline: "nearest" });
    go(choice);
  });
}

const svg = byId("drawing").querySelector("svg");
const [drawnWidth, drawnHeight] = [svg.width.baseVal.value, svg.height.baseVal.value];
svg.style.width = `${drawnWidth * Math.min(Math.max(650 / drawnHeight, 1), 1.5)}px`;
byId("zoom").hidden = drawnWidth <= byId("drawing").clientWidth;
byId("zoom").addEventListener("click", ({ target }) => {
  target.textContent = byId("drawing").classList.toggle("full-size") ? "Fit to page" : "Full size";
});

byId("save-svg").addEventListener("click", () => download("stemma.svg", DATA.svg, "image/svg+xml"));
byId("save-png").addEventListener("click", async () => {
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(DATA.svg)}` });
  await image.decode();
  const scale = Math.min(PNG_SCALE, MOST_PIXELS / Math.max(image.width, image.height));
  const canvas = element("canvas", { width: Math.round(scale * image.width), height: Math.round(scale * image.height) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((png) => download("stemma.png", png, "image/png"));
});
