const LEAST_LABELLED_CELL = 8;
// One hue from light to dark, so that no colour vision is needed.
const [PALE, DEEP] = [
  [240, 246, 251],
  [0, 50, 100],
];
const shade = (share) =>
  `rgb(${PALE.map((pale, channel) => pale + (DEEP[channel] - pale) * Math.min(Math.max(share, 0), 1))})`;
const agreement = (one, other) => agreements[one * numWitnesses + other] / 10;

function drawScale(lowest, highest) {
  const scale = element("canvas", { width: 64, height: 1 });
  const pen = scale.getContext("2d");
  for (const step of range(0, 64)) {
    pen.fillStyle = shade(step / 63);
    pen.fillRect(step, 0, 1, 1);
  }
  byId("scale").append(
    `${lowest}% or less`,
    scale,
    `${highest}%`,
    agreements.includes(-1) ? "; orange: no overlap" : "",
  );
}

function drawHeatMap() {
  const order = DATA.order.filter((node) => node < numWitnesses);
  const canvas = byId("heat-map");
  const pen = canvas.getContext("2d");
  const room = Math.max(canvas.parentElement.clientWidth, 320);
  const labelled = (room - 60) / numWitnesses >= LEAST_LABELLED_CELL / 2;
  pen.font = "12px system-ui";
  const margin = labelled
    ? Math.min(Math.max(...order.map((node) => pen.measureText(names[node]).width)) + 8, 120)
    : 0;
  const cell = Math.min(Math.max(Math.floor((room - margin) / numWitnesses), labelled ? LEAST_LABELLED_CELL : 1), 40);
  const side = margin + cell * numWitnesses;
  const density = side < 2000 ? 2 : 1;
  canvas.width = canvas.height = side * density;
  canvas.style.width = `${side}px`;
  pen.scale(density, density);

  // A few fragments would otherwise take up most of the scale.
  const known = agreements.filter((value, place) => value >= 0 && place % (numWitnesses + 1)).sort();
  const lowest = Math.floor((known[Math.floor(known.length / 50)] ?? 0) / 10);
  const highest = Math.max(Math.ceil((known.at(-1) ?? 1000) / 10), 1);
  drawScale(lowest, highest);
  const shades = range(0, 1001).map((value) => shade((value / 10 - lowest) / Math.max(highest - lowest, 1)));
  pen.font = `${Math.min(cell, 12)}px system-ui`;
  pen.textBaseline = "middle";
  order.forEach((one, row) => {
    const middle = margin + (row + 0.5) * cell;
    order.forEach((other, column) => {
      const value = agreement(one, other);
      pen.fillStyle = value < 0 ? "#f7c988" : shades[Math.round(value * 10)];
      pen.fillRect(margin + column * cell, margin + row * cell, cell, cell);
      if (cell < 22 || value < 0 || one === other) return;
      pen.fillStyle = 2 * value > lowest + highest ? "white" : "black";
      pen.textAlign = "center";
      pen.fillText(Math.floor(value), margin + (column + 0.5) * cell, middle);
    });
    if (!labelled) return;
    pen.fillStyle = "black";
    pen.textAlign = "right";
    pen.fillText(names[one], margin - 4, middle, margin - 6);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.textAlign = "left";
    pen.fillText(names[one], 4 - margin, middle, margin - 6);
    pen.restore();
  });

  const onCell = (handle) => (event) => {
    const pair = [event.offsetY, event.offsetX].map((offset) => order[Math.floor((offset - margin) / cell)]);
    if (!pair.includes(undefined)) handle(...pair);
  };
  const describe = (one, other) => {
    const share = agreement(one, other);
    fill("pointed", siglum(one), " and ", siglum(other), `\u200e: ${share < 0 ? "no overlap" : `${share}%`}`);
  };
  canvas.addEventListener("mousemove", onCell(describe));
  canvas.addEventListener("click", onCell((one, other) => go({ one: names[one], other: names[other], at: "pair" })));
}

function drawCoverage() {
  const COLOURS = { text: [0, 82, 135], omitted: [240, 170, 60], lost: [255, 255, 255] };
  const width = Math.min(numUnits, 600);
  // Lacking what most others lack too is not an omission worth showing.
  const usuallyEmpty = readings.map((texts, unit) => {
    const omission = texts.indexOf("");
    if (omission < 0) return false;
    const present = witnesses.filter((witness) => attested(witness, unit) !== LACUNA);
    return 2 * present.filter((witness) => attested(witness, unit) === omission).length > present.length;
  });
  document.querySelectorAll(".strip canvas").forEach((canvas, witness) => {
    const image = new ImageData(width, 1);
    for (let pixel = 0; pixel < width; pixel++) {
      const [start, stop] = [pixel, pixel + 1].map((edge) => Math.floor((edge * numUnits) / width));
      const mix = [0, 0, 0];
      for (let unit = start; unit < stop; unit++) {
        const state = attested(witness, unit);
        const lost = state === LACUNA && !DATA.ambiguous[`${witness},${unit}`];
        const isMoved = () => movesAt[unit].some((move) => placeIn(move, witness) >= 0);
        const omits = readings[unit][state] === "" && !usuallyEmpty[unit] && !isMoved();
        const colour = COLOURS[lost ? "lost" : omits ? "omitted" : "text"];
        for (let channel = 0; channel < 3; channel++) mix[channel] += colour[channel] / (stop - start);
      }
      image.data.set([...mix, 255], 4 * pixel);
    }
    Object.assign(canvas, { width, height: 1 }).getContext("2d").putImageData(image, 0, 0);
  });
}

drawHeatMap();
drawCoverage();
