/** At how many variable units two witnesses both have text, and read alike. */
function overlap(one, other) {
  let [common, alike] = [0, 0];
  for (const unit of variableUnits) {
    const [own, theirs] = [attested(one, unit), attested(other, unit)];
    if (own === LACUNA || theirs === LACUNA) continue;
    common += 1;
    alike += own === theirs;
  }
  return { other, common, alike, share: Math.floor((100 * alike) / common) };
}

/** The others by the lower end of Wilson's interval, so that a scrap which agrees wholly does not come first. */
function relatives(witness) {
  const least = ({ common, alike }) => (alike + 2 - 2 * Math.sqrt((alike * (common - alike)) / common + 1)) / (common + 4);
  return witnesses
    .filter((other) => other !== witness)
    .map((other) => overlap(witness, other))
    .filter(({ common }) => common)
    .sort((a, b) => least(b) - least(a));
}

function showPair(one, other) {
  const { common, alike, share } = overlap(one, other);
  const found = differences(one, other);
  const row = (finding) =>
    element(
      "tr",
      {},
      cell(placeOf(finding)),
      [one, other].map((witness) => readingCell({ text: passageOf(witness, finding.start, finding.stop) })),
    );
  const counts = `They read alike at ${alike.toLocaleString("en")} of the ${counted(common, "variable unit")} that both have (${share}%).`;
  fill(
    "pair",
    element("h3", {}, nodeLink(one), " and ", nodeLink(other)),
    element(
      "p",
      {},
      common ? counts : "They have no variable unit in common.",
      found.length > 0 && ` There ${found.length > 1 ? "are" : "is"} ${counted(found.length, "difference")}`,
      found.length > 0 && (found.length < common - alike ? ", since a long omission or a move counts once." : "."),
    ),
    found.length > 0 && element("table", {}, headings("place", siglum(one), siglum(other)), someOf(found, 10, row, inRow)),
  );
}

function showRelatives(witness, nearest) {
  const row = ({ other, share, alike, common }) =>
    element(
      "tr",
      {},
      cell(link({ one: names[witness], other: names[other], at: "pair" }, siglum(other))),
      cell(`${share}%`),
      cell(`${alike.toLocaleString("en")} of ${common.toLocaleString("en")}`),
    );
  fill(
    "relatives",
    element("h3", {}, "Nearest to ", siglum(witness)),
    note("By agreement, allowing for how much text the two have in common."),
    element("table", {}, headings("witness", "alike", "variable units"), someOf(nearest, 8, row, inRow)),
  );
}

const optionsOf = (nodes) =>
  nodes
    .toSorted((a, b) => names[a].localeCompare(names[b], "en", { numeric: true }))
    .map((node) => element("option", { value: node }, names[node]));

for (const id of ["one", "other"]) byId(id).append(...optionsOf(witnesses));
byId("one").addEventListener("change", ({ target }) => go({ one: names[target.value], at: "agreement" }));
byId("other").addEventListener("change", ({ target }) => go({ one: names[byId("one").value], other: names[target.value], at: "agreement" }));

watch(["one", "other"], (chosen) => {
  const named = (name) => witnesses.find((witness) => names[witness] === name);
  const one = named(chosen.one) ?? 0;
  const nearest = relatives(one);
  const other = named(chosen.other) ?? nearest[0]?.other ?? one;
  [byId("one").value, byId("other").value] = [one, other];
  showPair(one, other);
  showRelatives(one, nearest);
});
