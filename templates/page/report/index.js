// The arms, cases and trials, and the small parts that every view of them is made from.

// In the order in which lists have them.
const RESULTS = {
  failed: "✗ failed",
  unknown: "? not known",
  passed: "✓ passed",
  unjudged: "not judged",
  ungraded: "nothing to grade",
  pending: "not run yet",
  skipped: "skipped",
};
const RANKS = Object.keys(RESULTS);
const PAGE_LENGTH = 50;
// Nearly every trial has this cause, which the table of endings leads to.
const FINISHED = "finished";

const trialsByName = new Map(data.trials.map((trial) => [trial.name, trial]));
const detailsOf = (trial) => (Object.hasOwn(data.details, trial.name) ? data.details[trial.name] : null);
const armName = (place) => [data.arms[place].mode, data.arms[place].setting].filter(Boolean).join(", ");
const worstOf = (results) => RANKS[Math.min(...results.map(({ result }) => RANKS.indexOf(result)))];
const badge = (result, text = RESULTS[result]) => element("span", { className: `result ${result}` }, text);
const caseLink = (place, query) => link(address("case", data.cases[place].name, query), data.cases[place].id);

function causesOf(results) {
  const causes = new Set(results.flatMap((result) => result.causes));
  return [...causes].map((place) => data.causes[place]).filter((cause) => cause !== FINISHED);
}

// A map from each key to its items, in the order in which the keys first come.
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// `rows` are lists of cells. On a phone each cell has its heading above it.
function table(id, headings, rows) {
  const cell = (contents, column) => {
    const made = element("td", {}, contents);
    made.dataset.heading = headings[column];
    return made;
  };
  const head = element(
    "thead",
    {},
    element(
      "tr",
      {},
      headings.map((heading) => element("th", {}, heading)),
    ),
  );
  const body = element(
    "tbody",
    {},
    rows.map((cells) => element("tr", {}, cells.map(cell))),
  );
  return element("div", { className: "wide" }, element("table", { id, className: "arrows" }, head, body));
}

// The `items` on the page that the address asks for, and links to the pages beside it.
function pageOf(items, { view, name, query }) {
  const pages = Math.max(1, Math.ceil(items.length / PAGE_LENGTH));
  const page = Math.min(Math.max(1, Math.floor(query.page) || 1), pages);
  const to = (number, text) => link(address(view, name, { ...query, page: number }), text);
  const links = [
    page > 1 && to(page - 1, "Previous"),
    element("span", {}, `Page ${page} of ${pages}`),
    page < pages && to(page + 1, "Next"),
  ];
  const pager = pages > 1 && element("p", { className: "row pager" }, links);
  return { shown: items.slice((page - 1) * PAGE_LENGTH, page * PAGE_LENGTH), pager };
}
