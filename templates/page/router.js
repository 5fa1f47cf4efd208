// Keeps the page and its address in step. All that is shown follows from the address, as `#view/name?key=value`.
// Each entry of the history also keeps the reader's place: the scroll, the focus, and what was open.

let showView;

function readAddress() {
  const [, view, name = "", query = ""] = location.hash.match(/^#?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s);
  // This decodes as the query does, and so takes a mistyped address without an error.
  const decoded = new URLSearchParams(`name=${name.replaceAll("&", "%26")}`).get("name");
  return { view, name: decoded, query: Object.fromEntries(new URLSearchParams(query)) };
}

function address(view, name, query = {}) {
  const parameters = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#${view}${name ? `/${encodeURIComponent(name)}` : ""}${parameters && `?${parameters}`}`;
}

const focusable = () => [...document.querySelectorAll("main :is(a, select, summary, button, input, textarea)")];
const disclosures = () => [...document.querySelectorAll("main details")];

function rememberPlace() {
  const open = disclosures().flatMap((details, index) => (details.open ? [index] : []));
  const place = { top: scrollY, focus: focusable().indexOf(document.activeElement), open };
  history.replaceState({ ...history.state, place }, "");
}

function restorePlace({ top, focus, open }) {
  open.forEach((index) => disclosures()[index] && openDisclosure(disclosures()[index]));
  focusable()[focus]?.focus({ preventScroll: true });
  scrollTo(0, top);
}

// `showView` returns the element at which a reader who is new to the view should start.
function showAddress() {
  const start = showView(readAddress());
  shareTabStops(document);
  if (history.state?.place) return restorePlace(history.state.place);
  scrollTo(0, 0);
  if (!start) return;
  start.tabIndex = -1;
  start.focus({ preventScroll: true });
  if (!start.matches("h1")) start.scrollIntoView();
}

// With `keepPlace` the reader stays where they are, as after a change of filter.
function go(hash, { keepPlace = false } = {}) {
  rememberPlace();
  const state = { cameFromThisPage: true, place: keepPlace ? { ...history.state.place, open: [] } : null };
  if (hash === location.hash) history.replaceState({ ...history.state, place: state.place }, "");
  else history.pushState(state, "", hash);
  showAddress();
}

// A link with `data-back` returns to where the reader came from, if that was in this page.
function followLink(event) {
  const anchor = event.target.closest("a[href^='#']");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if ("back" in anchor.dataset && history.state?.cameFromThisPage) {
    rememberPlace();
    history.back();
  } else {
    anchor.focus({ preventScroll: true });
    go(anchor.getAttribute("href"), { keepPlace: "stay" in anchor.dataset });
  }
}

function startRouter(show) {
  showView = show;
  history.scrollRestoration = "manual";
  addEventListener("click", followLink);
  addEventListener(
    "keydown",
    (event) => event.key === "Escape" && document.querySelector("[data-back]:not([hidden])")?.click(),
  );
  // A browser limits how often the history may be written to.
  let timer;
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(rememberPlace, 150);
  });
  addEventListener("popstate", showAddress);
  showAddress();
}
