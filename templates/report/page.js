// Ties the controls to the charts and the heat map.

const UNITS = { seconds: "seconds", tokens: "tokens", cost_usd: "USD", tool_calls: "tool calls" };

figures.cells.forEach((cell, index) => (cell.trials = figures.trials[index]));
const scoredCells = figures.cells.filter((cell) => cell.rate !== null);

// Offers `values`, and returns the one chosen.
function offer(id, values, fallback, name = (value) => value) {
  const select = byId(id);
  const chosen = values.includes(select.value) ? select.value : fallback;
  select.replaceChildren(...values.map((value) => element("option", { value, selected: value === chosen }, name(value))));
  select.parentElement.hidden = values.length === 0;
  return chosen;
}

function refresh() {
  const settings = distinct(scoredCells.map((cell) => cell.setting));
  const setting = offer("setting", settings, settings[0]);
  const cells = scoredCells.filter((cell) => cell.setting === setting);
  const sizes = distinct(cells.map((cell) => sizeName(cell.size)));
  const size = offer("size", sizes, sizes.at(-1));
  const measures = Object.keys(UNITS).filter((measure) => cells.some((cell) => cell.costs[measure]));
  const measure = offer("measure", measures, measures[0], (measure) => UNITS[measure]);
  showCharts(cells, size, measure, UNITS[measure]);
  showHeatMap(cells.filter((cell) => sizeName(cell.size) === size));
}

if (scoredCells.length > 0) {
  byId("explore").hidden = false;
  byId("controls").onchange = refresh;
  matchMedia("(prefers-color-scheme: dark)").onchange = refresh;
  // A phone changes the height as it scrolls, which needs no new drawing.
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width !== innerWidth) refresh();
    width = innerWidth;
  });
  refresh();
}
if (figures.cells.length > 0) linkPassRates();
