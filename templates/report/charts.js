// The charts. Each mode has a letter and a dash of its own, so none needs colour.

const MARKS = {
  "doc-only": ["D", []],
  "inline-code": ["I", [8, 4]],
  script: ["S", [2, 3]],
  "compiled-binary": ["B", [10, 3, 2, 3]],
  wasm: ["W", [4, 4]],
  skill: ["K", [12, 2]],
  previous: ["V", [3, 6]],
  "in-prompt": ["P", [14, 5]],
  none: ["N", [1, 6]],
};
const MARK_RADIUS = 8;
const modeColour = (mode) => themeColour(`mode-${figures.modes.indexOf(mode)}`);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

const rateAxis = {
  label: "pass rate",
  scale: { range: [-0.06, 1.06] },
  splits: [0, 0.25, 0.5, 0.75, 1],
  show: (rate) => `${rate * 100}%`,
};

function modeAxis(modes) {
  return { scale: { range: [-0.5, modes.length - 0.5] }, splits: [...modes.keys()], show: (at) => modes[at], rotate: 30 };
}

function sizeAxis(sizes) {
  const range = [Math.min(...sizes) / 1.5, Math.max(...sizes) * 1.5];
  const splits = sizes.filter((_, index) => index % Math.ceil(sizes.length / 7) === 0);
  return { label: "size", scale: { distr: 3, range }, splits, show: String };
}

// Logarithmic if the costs span a wide range.
function costAxis(label, costs) {
  const [least, most] = [Math.min(...costs), Math.max(...costs)];
  if (least === 0 || most / least < 10) return { label, scale: { range: [0, most * 1.15 || 1] }, show: compact };
  const [low, high] = [Math.floor(Math.log10(least / 1.3)), Math.ceil(Math.log10(most * 1.3))];
  const splits = Array.from({ length: high - low + 1 }, (_, step) => 10 ** (low + step));
  return { label: `${label} (log scale)`, scale: { distr: 3, range: [10 ** low, 10 ** high] }, splits, show: compact };
}

function axisOptions({ label, splits, show, rotate }) {
  const rule = { stroke: themeColour("rule"), width: 1 };
  return {
    label,
    stroke: themeColour("faint"),
    grid: rule,
    ticks: rule,
    filter: (_, ticks) => ticks,
    values: (_, ticks) => ticks.map(show),
    ...(splits && { splits: () => splits }),
    ...(rotate && { rotate, size: 70 }),
  };
}

function strokeLine(context, colour, dash, from, to) {
  context.strokeStyle = colour;
  context.setLineDash(dash);
  context.beginPath();
  context.moveTo(...from);
  context.lineTo(...to);
  context.stroke();
}

function drawMarks(plot, { points, y, exactX }) {
  const [context, ratio] = [plot.ctx, uPlot.pxRatio];
  const top = (value) => plot.valToPos(value, "y", true);
  const left = (point) => plot.valToPos(point.x, "x", true);
  context.save();
  Object.assign(context, { lineWidth: 1.5 * ratio, textAlign: "center", textBaseline: "middle" });
  context.font = `bold ${11 * ratio}px sans-serif`;
  if (y === rateAxis) {
    const bar = top(figures.min_pass);
    strokeLine(context, themeColour("faint"), [3, 5], [plot.bbox.left, bar], [plot.bbox.left + plot.bbox.width, bar]);
  }
  const placed = [];
  for (const point of points) {
    // A mark that would hide another steps aside, unless its place is a measurement.
    const near = ([x, y]) => Math.hypot(x - left(point), y - top(point.y)) < MARK_RADIUS * ratio;
    const hidden = exactX ? 0 : placed.filter(near).length;
    placed.push([left(point), top(point.y)]);
    const x = left(point) + Math.ceil(hidden / 2) * (hidden % 2 ? 1 : -1) * MARK_RADIUS * 1.5 * ratio;
    const colour = modeColour(point.mode);
    if (point.interval) strokeLine(context, colour, [], ...point.interval.map((end) => [x, top(end)]));
    const paper = themeColour("paper");
    Object.assign(context, { fillStyle: point.hollow ? paper : colour, strokeStyle: colour });
    context.setLineDash([]);
    context.beginPath();
    context.arc(x, top(point.y), MARK_RADIUS * ratio, 0, 2 * Math.PI);
    context.fill();
    if (point.hollow) context.stroke();
    context.fillStyle = point.hollow ? colour : paper;
    context.fillText(MARKS[point.mode][0], x, top(point.y) + ratio);
  }
  context.restore();
}

// Draws `chart.points`, each with `mode`, `x`, `y` and perhaps `interval`, and joins those of a mode that are not `hollow`.
function drawChart(figure, chart) {
  const modes = distinct(chart.points.map((point) => point.mode));
  const xs = distinct(chart.points.map((point) => point.x)).sort((a, b) => a - b);
  const joined = chart.points.filter((point) => !point.hollow);
  const line = (mode) => xs.map((x) => joined.find((point) => point.mode === mode && point.x === x)?.y ?? null);
  const style = (mode) => ({ stroke: modeColour(mode), width: 2, dash: MARKS[mode][1], spanGaps: true, points: { show: false } });
  const scale = ({ scale }) => ({ ...scale, time: false, range: () => scale.range });
  const options = {
    width: figure.clientWidth,
    height: 290,
    padding: [10, 20, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: scale(chart.x), y: scale(chart.y) },
    axes: [axisOptions(chart.x), axisOptions(chart.y)],
    series: [{}, ...modes.map(style)],
    hooks: { draw: [(plot) => drawMarks(plot, chart)] },
  };
  const plot = new uPlot(options, [xs, ...modes.map(line)], figure);
  Object.assign(plot.root, { role: "img", ariaLabel: `${chart.title}. The tables below give the figures.` });
  return plot;
}

// The charts that the scored `cells` of one setting can fill.
function chartsOf(cells, size, measure, unit) {
  const cost = (cell) => cell.costs[measure]?.median;
  const priced = (some) => some.filter((cell) => cost(cell) !== undefined);
  const rated = (some, x) => some.map((cell) => ({ mode: cell.mode, x: x(cell), y: cell.rate, interval: cell.interval }));
  // A cost that few trials reported, or that is mostly that of failing, must not pass for the cost of the work.
  const marked = (some, points) => points.map((point, at) => ({ ...point, hollow: !some[at].typical_costs.includes(measure) }));
  const atSize = cells.filter((cell) => sizeName(cell.size) === size);
  const sizes = distinct(cells.map((cell) => cell.size).filter(Boolean)).sort((a, b) => a - b);
  const ladder = sizes.length > 1 ? cells.filter((cell) => cell.size) : [];
  const where = size === "fixed" ? "on the fixed cases" : `at size ${size}`;
  const charts = [
    {
      title: `Pass rate by mode ${where}`,
      x: modeAxis(atSize.map((cell) => cell.mode)),
      y: rateAxis,
      points: rated(atSize, (cell) => atSize.indexOf(cell)),
    },
    { title: "Pass rate against size", x: sizeAxis(sizes), y: rateAxis, points: rated(ladder, (cell) => cell.size) },
    {
      title: "Cost against size",
      x: sizeAxis(sizes),
      y: costAxis(`median ${unit}`, priced(ladder).map(cost)),
      points: marked(priced(ladder), priced(ladder).map((cell) => ({ mode: cell.mode, x: cell.size, y: cost(cell) }))),
    },
    {
      title: `Cost against reliability ${where}`,
      x: costAxis(`median ${unit}`, priced(atSize).map(cost)),
      y: rateAxis,
      points: marked(priced(atSize), rated(priced(atSize), cost)),
      exactX: true,
    },
  ];
  return charts.filter((chart) => chart.points.length > 0);
}

let plots = [];

function showCharts(cells, size, measure, unit) {
  plots.forEach((plot) => plot.destroy());
  const charts = chartsOf(cells, size, measure, unit);
  const frames = charts.map((chart) => element("figure", {}, element("h2", {}, chart.title)));
  byId("charts").replaceChildren(...frames);
  plots = charts.map((chart, index) => drawChart(frames[index], chart));
  const key = (mode) => element("span", {}, element("b", { style: `color: ${modeColour(mode)}` }, MARKS[mode][0]), ` ${mode}`);
  const note = element("span", {}, "Upright lines are 95% intervals, and the dotted level is the pass rate to clear. Marks of one size step aside for each other.");
  const hollow = charts.flatMap((chart) => chart.points).filter((point) => point.hollow);
  const hollowNote = element("span", { id: "hollow", hidden: hollow.length === 0 }, "A hollow mark is not the cost of doing the work: at most half of its trials both reported a cost and solved their cases.");
  byId("legend").replaceChildren(...distinct(cells.map((cell) => cell.mode)).map(key), note, hollowNote);
}
