// The first page, and which view each address shows.

const KINDS = {
  mark: { name: "Mark", about: "Say whether each statement is true of the work, and score it." },
  compare: { name: "Compare", about: "Pick the better of two pieces of work on one task." },
  draft: { name: "Cases", about: "Accept or reject the cases that a model drafted." },
};
const itemsOf = (kind) => data.items.filter((item) => item.kind === kind);
const kinds = Object.keys(KINDS).filter((kind) => itemsOf(kind).length > 0);

// Each kind's link leads to the first of its items that is not done.
function showProgress(current) {
  const progress = (kind) => {
    const items = itemsOf(kind);
    const open = items.filter((item) => !isDone(item));
    const made = link(
      address("item", (open[0] ?? items[0]).id),
      `${KINDS[kind].name} ${items.length - open.length}/${items.length}`,
    );
    made.ariaCurrent = kind === current ? "page" : null;
    return made;
  };
  byId("kinds").replaceChildren(...(reviewer ? kinds.map(progress) : []));
}

function workToDo() {
  if (!reviewer) return [note("Give your name to begin.")];
  const number = (item, index) =>
    element(
      "a",
      { href: address("item", item.id), className: isDone(item) ? "done" : "" },
      isDone(item) && "✓ ",
      index + 1,
    );
  const list = (kind) => [
    element("h2", {}, KINDS[kind].name),
    element("p", {}, KINDS[kind].about),
    element("div", { className: "numbers arrows" }, itemsOf(kind).map(number)),
  ];
  const labels = allLabels().length;
  const onchange = ({ target }) => keep(target.checked, "is a model", reviewer);
  const others = (recall("reviewers") ?? []).filter((name) => name !== reviewer && allLabels(name).length > 0);
  return [
    others.map((name) =>
      note(
        `This browser also has ${count(allLabels(name).length, "label")} under “${name}”. Give that name to go on with those.`,
      ),
    ),
    element(
      "p",
      {},
      element(
        "label",
        {},
        element("input", { type: "checkbox", checked: recall("is a model", reviewer), onchange }),
        " I am a model, not a person",
      ),
    ),
    element(
      "p",
      {},
      element(
        "button",
        { className: "primary", disabled: labels === 0, onclick: saveLabels },
        `Save ${count(labels, "label")} as a file`,
      ),
    ),
    element(
      "p",
      { className: "note" },
      "Then add it to the run: ",
      element("code", {}, "skillgauge review RUN --import FILE"),
    ),
    kinds.length > 0 ? kinds.map(list) : element("p", {}, "The run has your answers to everything."),
  ];
}

function startView() {
  const rest = element("div", {}, workToDo());
  const oninput = ({ target }) => {
    setReviewer(target.value);
    rest.replaceChildren(element("div", {}, workToDo()));
    showProgress();
    shareTabStops(rest);
  };
  const name = element("input", { type: "text", value: reviewer, oninput });
  name.setAttribute("list", "reviewers");
  return [
    element("h1", {}, "Review"),
    element(
      "p",
      {},
      "The items are in a random order, so you can stop at any point. You are not told how each was made, nor what any model said of it. This browser keeps your answers under your name as you go.",
    ),
    data.left_out > 0 &&
      element(
        "p",
        { className: "notice" },
        `For size, this page leaves out ${count(data.left_out, "more item")}. After an import, --reviewer NAME writes a page with the next.`,
      ),
    element("p", {}, element("label", {}, "Your name ", name)),
    element(
      "datalist",
      { id: "reviewers" },
      (recall("reviewers") ?? []).map((value) => element("option", { value })),
    ),
    rest,
  ];
}

startRouter((where) => {
  const item = reviewer && where.view === "item" && data.items.find(({ id }) => id === where.name);
  const picture = where.view === "picture" && enlargedPicture(where);
  let contents = picture || startView();
  if (item) {
    const items = itemsOf(item.kind);
    const heading = element("h1", {}, `${KINDS[item.kind].name}: ${items.indexOf(item) + 1} of ${items.length}`);
    contents = [heading, itemView(item, items, () => showProgress(item.kind))];
  }
  byId("view").replaceChildren(element("div", {}, contents));
  byId("close").hidden = !picture;
  document.querySelector(".bar a").ariaCurrent = item || picture ? null : "page";
  showProgress(item?.kind);
  return byId("view").querySelector("h1");
});
