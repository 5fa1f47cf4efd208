// What the page's scripts share. Text enters the page only as text nodes.

const byId = (id) => document.getElementById(id);
const figures = JSON.parse(byId("figures").textContent);
const distinct = (values) => [...new Set(values)];
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const sizeName = (size) => String(size ?? "fixed");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Adds `items` to `parent` a page at a time. `wrap` fits the button for more into the parent.
function paged(parent, items, render, wrap = (button) => button) {
  const pageLength = 40;
  parent.append(...items.slice(0, pageLength).map(render));
  const rest = items.slice(pageLength);
  if (rest.length === 0) return;
  const button = element("button", { className: "more" }, `Show more (${rest.length} left)`);
  const holder = parent.appendChild(wrap(button));
  button.onclick = () => {
    holder.remove();
    paged(parent, rest, render, wrap);
  };
}
