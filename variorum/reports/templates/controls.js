const note = (...children) => element("p", { class: "muted" }, children);
const cell = (...children) => element("td", {}, children);
const headings = (...names) => element("thead", {}, element("tr", {}, names.map((name) => element("th", {}, name))));
const inRowOf = (colspan) => (button) => element("tr", {}, element("td", { colspan }, button));
const inItem = (button) => element("li", {}, button);
const fill = (id, ...children) => {
  byId(id).replaceChildren(element("div", {}, children));
  byId(id).scrollTop = 0;
};

/** A button that gives way to what `unfold(wholly)` returns. Printing and copying press it too. */
function fold(label, unfold, wrap = (button) => button, title = null) {
  const button = element("button", { class: "more", title, click: () => open(false) }, label);
  const holder = wrap(button);
  const open = (wholly) => {
    const nodes = [...element("div", {}, unfold(wholly)).childNodes];
    const hadFocus = document.activeElement === button;
    const content = new DocumentFragment();
    for (const node of nodes) content.append(node);
    holder.replaceWith(content);
    const first = nodes.find((node) => node instanceof Element);
    if (hadFocus && first) Object.assign(first, { tabIndex: -1 }).focus({ preventScroll: true });
    return () => {
      nodes[0].before(holder);
      for (const node of nodes) node.remove();
    };
  };
  button.openWholly = () => open(true);
  return holder;
}

/** The first `count` items, made by `make`, and a button that adds more. */
function someOf(items, count, make, wrap) {
  if (items.length <= count + 2) count += 2;
  const rest = items.slice(count);
  const unfold = (wholly) => someOf(rest, wholly ? Infinity : Math.max(4 * count, 100), make, wrap);
  const more = rest.length > 0 && fold(`${rest.length.toLocaleString("en")} more`, unfold, wrap);
  return [items.slice(0, count).map((item) => make(item)), more];
}

/** Open every fold that `isWanted`, and return a function that closes them again. */
function unfoldAll(isWanted = () => true) {
  const closers = [];
  for (;;) {
    const buttons = [...document.querySelectorAll("button.more")].filter(isWanted);
    if (!buttons.length) return () => closers.reverse().forEach((close) => close());
    for (const button of buttons) closers.push(button.openWholly());
  }
}

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  for (const details of closed) details.open = true;
  const refold = unfoldAll();
  const restore = () => {
    refold();
    for (const details of closed) details.open = false;
  };
  addEventListener("afterprint", restore, { once: true });
});

// Plain text has no strokes or underlines, so an element with data-says is copied as [deleted: its text].
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (selection.isCollapsed || event.target.closest?.("input")) return;
  const range = selection.getRangeAt(0);
  unfoldAll((button) => range.intersectsNode(button));
  let content = range.cloneContents();
  for (let above = range.commonAncestorContainer; above !== document; above = above.parentNode) {
    if (!above.matches?.("[data-says], table, tbody, tr")) continue;
    const wrapper = above.cloneNode();
    wrapper.append(content);
    content = wrapper;
  }
  const copy = element("div", { class: "off-screen" }, content);
  for (const control of copy.querySelectorAll("button, select, .control")) control.remove();
  for (const marked of copy.querySelectorAll("[data-says]")) {
    if (!marked.textContent) continue;
    marked.prepend(marked.dataset.says ? `[${marked.dataset.says}: ` : "[");
    marked.append("]");
    // The words say it now, and a style sheet would say it twice.
    marked.removeAttribute("data-says");
  }
  document.body.append(copy);
  event.clipboardData.setData("text/plain", copy.innerText.replaceAll("\u200e", ""));
  event.clipboardData.setData("text/html", copy.innerHTML);
  event.preventDefault();
  copy.remove();
});

/** Make many items one stop of the Tab key: the arrow keys move among them, and Enter clicks one. */
function rove(holder, items) {
  let current = items[0];
  for (const item of items) item.setAttribute("tabindex", item === current ? 0 : -1);
  const moveTo = (item) => {
    current.setAttribute("tabindex", -1);
    (current = item).setAttribute("tabindex", 0);
  };
  holder.addEventListener("focusin", ({ target }) => items.includes(target) && moveTo(target));
  holder.addEventListener("keydown", (event) => {
    const at = items.indexOf(event.target);
    if (at < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    const steps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: 1e9, Home: -1e9 };
    if (event.key in steps) items[Math.min(Math.max(at + steps[event.key], 0), items.length - 1)].focus();
    else if (event.key === "Enter" || event.key === " ") event.target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    else return;
    event.preventDefault();
  });
  return moveTo;
}

function download(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
