// What is chosen lives after the # of the address, so that links, reloading and Back all work.
const parseAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const withoutBlanks = (choices) => Object.entries(choices).filter(([, value]) => value != null && value !== "");
const hashOf = (choices) => `#${new URLSearchParams(withoutBlanks(choices))}`;

let address = {};
const views = [];

/** Call `show` at the start, and whenever one of these keys of the address changes. */
const watch = (keys, show) => views.push({ keys, show });

function showAddress(next) {
  address = Object.fromEntries(withoutBlanks(next).map(([key, value]) => [key, String(value)]));
  for (const view of views) {
    const now = JSON.stringify(view.keys.map((key) => address[key]));
    if (now === view.shown) continue;
    view.shown = now;
    view.show(address);
  }
}

/** Bring the part of the page that `at` names into view, and within it whatever is chosen. */
function reveal({ focus = false } = {}) {
  const part = byId(address.at);
  if (!part) return;
  const { top } = part.getBoundingClientRect();
  if (part.matches("section") || top < 0 || top > innerHeight / 2) part.scrollIntoView();
  part.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
  if (!focus) return;
  if (!part.hasAttribute("tabindex")) part.tabIndex = -1;
  part.focus({ preventScroll: true });
}

/** Change some keys of the address; null removes one. `replace` adds no step to the history. */
function go(changes, { replace = false, focus = false } = {}) {
  showAddress({ ...address, ...changes });
  try {
    const hash = hashOf(address);
    history[replace || hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  } catch {
    // A sandboxed frame, as in a notebook, has no address to keep.
  }
  if (changes.at) reveal({ focus });
}

function follow(event, changes) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(changes, { focus: true });
}

const link = (changes, ...children) =>
  element("a", { href: hashOf(changes), click: (event) => follow(event, changes) }, children);

function start() {
  const load = () => {
    // A plain anchor, as in #trust, names a part of the page.
    showAddress(byId(location.hash.slice(1)) ? { at: location.hash.slice(1) } : parseAddress());
    reveal();
  };
  for (const anchor of document.querySelectorAll("header a"))
    anchor.addEventListener("click", (event) => follow(event, { at: anchor.hash.slice(1) }));
  history.scrollRestoration = "manual";
  addEventListener("popstate", load);
  load();
  document.body.dataset.ready = "";
}
