// Every case, and one case with its arms side by side.

// Of one arm's trials of a case, this many can be chosen among. The list of trials has the rest.
const MOST_REPEATS = 20;

// For each case, each trial of it with its result there.
const attemptsByCase = grouped(
  data.trials.flatMap((trial) => trial.results.map((result) => ({ trial, result }))),
  ({ result }) => result.case,
);
const numberWith = (attempts, wanted) => attempts.filter(({ result }) => result.result === wanted).length;

function tallyView(attempts, href) {
  if (attempts.length === 0) return null;
  const [passed, failed] = [numberWith(attempts, "passed"), numberWith(attempts, "failed")];
  const worst = worstOf(attempts.map(({ result }) => result));
  if (passed + failed === 0) return link(href, badge(worst));
  const [kind, sign] =
    passed === attempts.length ? ["passed", "✓"] : failed === attempts.length ? ["failed", "✗"] : ["mixed", "◐"];
  return link(href, badge(kind, `${sign} ${passed} of ${attempts.length}`));
}

function casesView(where) {
  const modes = [...new Set(data.arms.map((arm) => arm.mode))];
  const hasOperations = data.cases.some((one) => one.operation !== data.cases[0].operation);
  const row = ([place, attempts]) => {
    const { id, operation, role } = data.cases[place];
    const tallies = modes.map((mode) => {
      const own = attempts.filter(({ trial }) => data.arms[trial.arm].mode === mode);
      const arm = [...new Set(own.map(({ trial }) => trial.arm))].join(".");
      return tallyView(own, address("trials", "", { arm, case: id }));
    });
    const about = [hasOperations && operation, role].filter(Boolean).join(", ");
    return [[caseLink(place), about && element("div", { className: "note" }, about)], ...tallies];
  };
  const failing = ([, attempts]) => numberWith(attempts, "failed") / attempts.length;
  const { shown, pager } = pageOf(
    [...attemptsByCase].sort((a, b) => failing(b) - failing(a)),
    where,
  );
  return [
    element("h1", {}, "Cases"),
    note(
      "A case is one task. The figures are the trials that passed all of its checks, and the hardest cases come first. Choose a case to see each arm's work side by side.",
    ),
    table("grid", ["case", ...modes], shown.map(row)),
    pager,
  ];
}

// One arm's column. `chosen` has the attempt that each arm shows.
function sideView(attempts, shown, chosen, { name }) {
  const { trial, result } = shown;
  const repeat = (attempt, index) => {
    const show = chosen.map((one) => (one === shown ? attempt : one).trial.name).join(" ");
    const choice = link(address("case", name, { show }), `${index + 1}: ${RESULTS[attempt.result.result]}`);
    choice.dataset.stay = "";
    choice.ariaCurrent = attempt === shown ? "true" : null;
    return choice;
  };
  const all = link(
    address("trials", "", { arm: String(trial.arm), case: data.cases[result.case].id }),
    `All ${attempts.length}`,
  );
  const repeats = attempts.length > 1 && [
    attempts.slice(0, MOST_REPEATS).map(repeat),
    attempts.length > MOST_REPEATS && all,
  ];
  const details = detailsOf(trial);
  const head = element(
    "div",
    {},
    element("h2", {}, data.arms[trial.arm].mode),
    data.arms[trial.arm].setting && note(data.arms[trial.arm].setting),
    element(
      "nav",
      { className: "contents arrows", ariaLabel: "Trials of this arm" },
      repeats,
      link(address("trial", trial.name), `Open ${trial.name}`),
    ),
    standingView(trial, [result]),
    details ? factsView(details) : noRoomFor(trial),
  );
  const parts = details?.work && [
    madeView(details.work),
    scoresView(details),
    replyView(details.work),
    element(
      "div",
      {},
      element("h3", {}, "Transcript"),
      details.transcript.length > 0 ? disclosure("Show it", () => transcriptParts(details)) : note("There is none."),
    ),
  ];
  return element("section", { className: "side" }, head, parts);
}

function pairsView(chosen) {
  const names = chosen.map(({ trial }) => trial.name);
  const pairs = chosen
    .flatMap(({ trial }) => detailsOf(trial)?.pairs ?? [])
    .filter((pair) => names.includes(pair.other));
  const pairView = ({ by, result, reasons }) =>
    element(
      "div",
      { className: "score" },
      element("p", {}, `${by}: `, element("strong", {}, result)),
      reasons.map(note),
    );
  return pairs.length > 0 && [element("h3", {}, "Which was preferred, blind"), pairs.map(pairView)];
}

function caseView(where) {
  const place = data.cases.findIndex(({ name }) => name === where.name);
  if (place < 0) return null;
  const { id, role } = data.cases[place];
  const arms = [...grouped(attemptsByCase.get(place), ({ trial }) => trial.arm).values()];
  arms.forEach((attempts) => attempts.sort((a, b) => a.trial.repeat - b.trial.repeat));

  // An arm shows the trial that the address names, or else the one of the same round.
  const named = where.query.show?.split(" ") ?? [];
  const round = trialsByName.get(named[0])?.repeat;
  const choose = (attempts) =>
    attempts.find(({ trial }) => named.includes(trial.name)) ??
    attempts.find(({ trial }) => trial.repeat === round) ??
    attempts[0];
  const chosen = arms.map(choose);
  const task = chosen.map(({ trial }) => data.tasks[detailsOf(trial)?.task]).find(Boolean);
  return [
    element("h1", {}, `Case ${id}`),
    role && element("p", {}, `This request ${role}, and is scored on that alone.`),
    task && taskView(task),
    pairsView(chosen),
    element(
      "div",
      { className: "columns" },
      arms.map((attempts, index) => sideView(attempts, chosen[index], chosen, where)),
    ),
  ];
}
