// The heat map, and the way from a cell to its trials.

const isPass = ([, grade]) => grade === "exact" || grade === "passed";
const isGraded = ([, grade]) => grade !== "ungraded";
// Failures come first.
const SIGNS = ["✗", "·", "✓"];
const signOf = ({ grades }) => (!grades.some(isGraded) ? "·" : grades.every(isPass) ? "✓" : "✗");
const cellName = (cell) => `${cell.setting}, ${cell.mode}${cell.size === null ? "" : `, size ${cell.size}`}`;

function evidenceOf(trial) {
  const note = (text) => element("p", { className: "note" }, text);
  if (!trial.evidence) return [note(`The page had no room for more. See trials/${trial.id}/ in the run's folder.`)];
  const { diffs, outputs, transcript } = trial.evidence;
  const part = (heading, text) => [element("h3", {}, heading), element("pre", {}, text)];
  return [
    ...diffs.flatMap(([id, text]) => part(`${id}: - expected, + answered`, text)),
    ...outputs.flatMap((output) => part(...output)),
    ...(transcript.length > 0 ? transcript.flatMap((step) => part(...step)) : [note("There is no transcript.")]),
  ];
}

function trialItem(trial) {
  const grades = trial.grades.map(([number, grade]) => `${figures.cases[number]}: ${grade}`).join(", ");
  const summary = element("summary", {}, `${signOf(trial)} ${trial.id} ${grades}`);
  const facts = element("p", { className: "note" }, trial.facts);
  return element("details", {}, summary, facts, ...evidenceOf(trial));
}

function showTrials(title, trials) {
  const failuresFirst = trials.toSorted((a, b) => SIGNS.indexOf(signOf(a)) - SIGNS.indexOf(signOf(b)));
  const list = byId("trial-list");
  byId("trials-title").textContent = title;
  list.replaceChildren();
  paged(list, failuresFirst, trialItem);
  list.firstChild.open = true;
  byId("trials").showModal();
}

// For each case, a map from cell to its trials and passes.
function tallyCases(cells) {
  const cases = new Map();
  for (const cell of cells) {
    for (const trial of cell.trials) {
      for (const result of trial.grades.filter(isGraded)) {
        const row = cases.get(result[0]) ?? new Map();
        const tally = row.get(cell) ?? { passed: 0, trials: [] };
        tally.passed += isPass(result);
        tally.trials.push(trial);
        cases.set(result[0], row.set(cell, tally));
      }
    }
  }
  return cases;
}

function heatCell(title, tally) {
  if (!tally) return element("td", {}, "-");
  const { passed, trials } = tally;
  const [className, sign] = passed === trials.length ? ["all", "✓"] : passed === 0 ? ["none", "✗"] : ["some", "◐"];
  const onclick = () => showTrials(title, trials);
  return element("td", {}, element("button", { className, onclick }, `${sign} ${passed}/${trials.length}`));
}

// `cells` are those of one setting and size.
function showHeatMap(cells) {
  const share = (row) => [...row.values()].reduce((sum, tally) => sum + tally.passed / tally.trials.length, 0) / row.size;
  const rows = [...tallyCases(cells)].map(([number, row]) => ({ name: figures.cases[number], row, share: share(row) }));
  rows.sort((a, b) => a.share - b.share);
  const line = ({ name, row }) => {
    const tallies = cells.map((cell) => heatCell(`${cellName(cell)}, ${name}`, row.get(cell)));
    return element("tr", {}, element("th", { scope: "row" }, name), ...tallies);
  };
  const header = ["case", ...cells.map((cell) => cell.mode)].map((text) => element("th", {}, text));
  const body = element("tbody", {});
  paged(body, rows, line, (button) => element("tr", {}, element("td", { colSpan: header.length }, button)));
  byId("heat").replaceChildren(element("thead", {}, element("tr", {}, ...header)), body);
}

// The table of pass rates has a row for each cell, in order.
function linkPassRates() {
  const table = document.querySelector("#rates table");
  const column = [...table.tHead.rows[0].cells].findIndex((heading) => ["exact", "passed"].includes(heading.textContent));
  figures.cells.forEach((cell, index) => {
    if (cell.trials.length === 0) return;
    const onclick = () => showTrials(cellName(cell), cell.trials);
    table.tBodies[0].rows[index].cells[column].replaceChildren(element("button", { onclick }, cell.text));
  });
}
