// What the scripts of every page share. Text enters a page only as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// A child may be a list, or be absent.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

const note = (text) => element("p", { className: "note" }, text);
const link = (href, ...children) => element("a", { href }, children);

// Its contents are made when it is first opened.
function disclosure(summary, makeContents) {
  const details = element("details", {}, element("summary", {}, summary));
  details.fill = () => {
    details.fill = () => {};
    details.append(element("div", {}, makeContents()));
  };
  details.ontoggle = () => details.fill();
  return details;
}

function openDisclosure(details) {
  details.fill?.();
  details.open = true;
}

// The links within an element of the class `arrows` are one stop for the Tab key. The arrow keys move among them.
function shareTabStops(root) {
  for (const group of root.querySelectorAll(".arrows")) {
    const links = [...group.querySelectorAll("a")];
    const first = links.find((one) => one.ariaCurrent) ?? links[0];
    links.forEach((one) => (one.tabIndex = one === first ? 0 : -1));
  }
}

addEventListener("focusin", ({ target }) => {
  const group = target.matches?.("a") && target.closest(".arrows");
  if (!group) return;
  group.querySelectorAll("a[tabindex='0']").forEach((other) => (other.tabIndex = -1));
  target.tabIndex = 0;
});

// The link that is nearest to `from`, in the next table row that has any. `step` is 1 or -1.
function linkInNextRow(from, step) {
  const distance = (other) => Math.abs(other.closest("td, th").cellIndex - from.closest("td, th").cellIndex);
  const rows = from.closest("table").rows;
  for (let at = from.closest("tr").rowIndex + step; rows[at]; at += step) {
    const links = [...rows[at].querySelectorAll("a")];
    if (links.length > 0) return links.sort((a, b) => distance(a) - distance(b))[0];
  }
}

addEventListener("keydown", (event) => {
  const from = event.target;
  const group = from.matches?.("a") && from.closest(".arrows");
  if (!group || event.altKey || event.metaKey || event.ctrlKey) return;
  const links = [...group.querySelectorAll("a")];
  const along = (step) => links[links.indexOf(from) + step];
  const across = (step) => (from.closest("tr") ? linkInNextRow(from, step) : along(step));
  const moves = {
    ArrowRight: () => along(1),
    ArrowLeft: () => along(-1),
    ArrowDown: () => across(1),
    ArrowUp: () => across(-1),
    Home: () => links[0],
    End: () => links.at(-1),
  };
  const next = moves[event.key]?.();
  if (!next) return;
  event.preventDefault();
  next.focus();
});
