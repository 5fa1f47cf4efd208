// Which view each address shows.

const REPORT_TITLE = document.title;
// These are made from the data, each time. The others are in the page already.
const MADE_VIEWS = { cases: casesView, case: caseView, trials: listView, trial: trialView, picture: enlargedPicture };
// The views that can be closed, and where that leads a reader who came straight to one.
const PARENTS = { case: "cases", trial: "trials", picture: "cases" };

function markCurrent(links, hash) {
  links.forEach((one) => (one.ariaCurrent = one.getAttribute("href") === hash ? "page" : null));
}

function showTable(name) {
  const tables = [...document.querySelectorAll(".table")];
  const shown = tables.find(({ id }) => id === `tables/${name}`) ?? tables[0];
  tables.forEach((one) => (one.hidden = one !== shown));
  markCurrent(document.querySelectorAll("#tables .contents a"), `#${shown?.id}`);
}

startRouter((where) => {
  const view = where.view || "answer";
  const isWritten = ["answer", "charts", "tables"].includes(view);
  const contents = Object.hasOwn(MADE_VIEWS, view) && MADE_VIEWS[view](where);
  const absent = [
    element("h1", {}, "This report has no such page"),
    element("p", {}, link("#answer", "Go to the answer")),
  ];
  byId("made").replaceChildren(element("div", {}, !isWritten && (contents || absent)));

  const section = byId(isWritten ? view : "made");
  document.querySelectorAll(".view").forEach((one) => (one.hidden = one !== section));
  if (view === "tables") showTable(where.name);
  const parent = Object.hasOwn(PARENTS, view) && PARENTS[view];
  markCurrent(document.querySelectorAll(".bar a:not(#close)"), `#${parent || view}`);
  Object.assign(byId("close"), { hidden: !parent, href: `#${parent}` });

  const heading = section.querySelector("h1");
  document.title = view === "answer" ? REPORT_TITLE : `${heading.textContent} · ${REPORT_TITLE}`;
  return (isWritten && byId(`${view}/${where.name}`)?.closest("h2, .table")) || heading;
});
