const STORE = `variorum-labels-${DATA.identity}`;
const ANOTHER = "\n";

/** The label that this report was made with, if any. */
const given = (change) => (change.confirmed ? reasonKey(change.reason) : "");

// Kept in the browser as [label, given label], and dropped once a later run has been given another.
const labels = new Map();
let isSafe = true;
try {
  for (const [key, [label, before]] of JSON.parse(localStorage.getItem(STORE)) ?? [])
    if (changeOf.has(key) && given(changeOf.get(key)) === before) labels.set(key, [label, before]);
} catch {
  // Without storage, leaving the page with labels that were not downloaded is asked about.
}
addEventListener("beforeunload", (event) => isSafe || event.preventDefault());

const labelOf = (change) => labels.get(change.key)?.[0] ?? given(change);
const labelled = () => changes.filter(labelOf);

function setLabel(change, label) {
  if (label === given(change)) labels.delete(change.key);
  else labels.set(change.key, [label, given(change)]);
  try {
    localStorage.setItem(STORE, JSON.stringify([...labels]));
  } catch {
    isSafe = false;
  }
  const holder = document.activeElement.closest("[id]")?.id;
  for (const control of document.querySelectorAll(`[data-labels="${change.key}"]`)) control.replaceWith(labelControl(change));
  showLabels();
  byId(holder)?.querySelector(`[data-labels="${change.key}"] select`)?.focus({ preventScroll: true });
}

function labelControl(change) {
  const label = labelOf(change);
  const names = new Set([...reasons.map(({ name }) => name), ...[...labels.values()].map(([name]) => name), DATA.noReason]);
  names.delete("");
  const option = (value, text) => element("option", { value, selected: value === label }, text);
  const submit = (event) => {
    event.preventDefault();
    setLabel(change, name.value.trim().replace(/\s+/g, " ") || label);
  };
  const name = element("input", { "aria-label": "Name of the reason", placeholder: "its name", size: 12, dir: "auto" });
  const naming = element("form", { submit, hidden: true }, name, " ", element("button", {}, "Set"));
  const choose = ({ target }) => {
    if (target.value !== ANOTHER) return setLabel(change, target.value);
    naming.hidden = false;
    name.focus();
  };
  const options = [option("", "no label"), [...names].map((name) => option(name, name)), option(ANOTHER, "another reason…")];
  return element(
    "div",
    { class: "labeller", "data-labels": change.key },
    element("select", { class: "control", "aria-label": "Your label", change: choose }, options),
    !label && hasAnswer(change) && element("button", { click: () => setLabel(change, reasonKey(change.reason)) }, "Confirm"),
    naming,
    element("bdi", { class: "on-paper" }, label),
  );
}

/** As spreadsheet.py writes it: text that a spreadsheet would run gets an apostrophe. */
function csv(columns, rows) {
  const protect = (value) => (typeof value === "string" && /^'*\s*[=+\-@\t\r]/.test(value) ? `'${value}` : String(value ?? ""));
  const quoted = (text) => (/[",;\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return [columns, ...rows].map((row) => `${row.map(protect).map(quoted).join(",")}\r\n`).join("");
}

function downloadLabels() {
  const rows = labelled().map((change) => [change.key, labelOf(change), change.doc.name, change.line, change.before, change.after]);
  const others = DATA.otherLabels.map((row) => [...row, "", "", "", ""]);
  download("labels.csv", csv(["key", "reason", "document", "line", "before", "after"], [...rows, ...others]), "text/csv");
  isSafe = true;
}

function exportChanges(chosen) {
  const plain = ["line", "file", "stage", "kind", "detail", "before", "after"];
  const row = (change) => [
    change.doc.name,
    change.hand.name,
    ...plain.map((name) => change[name]),
    labelOf(change) || reasonKey(change.reason),
    labelOf(change) ? null : change.probability,
    labelOf(change) ? "yes" : "",
    reasonKey(change.reason),
    change.key,
  ];
  const columns = ["document", "hand", ...plain, "reason", "probability", "confirmed", "model_reason", "key"];
  download("filtered.csv", csv(columns, chosen.map(row)), "text/csv");
}

const labelRow = (change) => [placeCell(change), textCell(wording(change, 260)), reasonCell(change), cell(labelControl(change))];
const LABEL_HEADINGS = ["Place", "Text", "Reason so far", "Your label"];

function showLabels() {
  const own = labelled();
  const count = own.length + DATA.otherLabels.length;
  for (const button of document.querySelectorAll(".download-labels")) {
    button.textContent = `Download ${counted(count, "label")}`;
    button.hidden = !count;
  }
  byId("yours").hidden = !own.length;
  table("labelled", LABEL_HEADINGS, own, labelRow, 10);
}

for (const button of document.querySelectorAll(".download-labels")) button.addEventListener("click", downloadLabels);
table("labelling", LABEL_HEADINGS, changes.filter((change) => change.next).sort((a, b) => a.next - b.next), labelRow, 5);
showLabels();
