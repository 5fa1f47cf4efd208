// The one list of trials, to which every figure leads.

// A filter with more choices offers the commonest, and whichever the address has.
const MOST_CHOICES = 300;

// Each trial that the filters let through, with those of its results that they do.
function filtered({ arm, case: id, result, cause }) {
  const arms = arm && new Set(arm.split(".").map(Number));
  const causePlace = data.causes.indexOf(cause);
  const isWanted = (one) =>
    (!id || data.cases[one.case].id === id) &&
    (!result || one.result === result) &&
    (!cause || one.causes.includes(causePlace));
  const trials = data.trials.filter((trial) => !arms || arms.has(trial.arm));
  return trials
    .map((trial) => ({ trial, results: trial.results.filter(isWanted) }))
    .filter(({ results }) => results.length > 0);
}

// Each is a value and its text. A mode stands for all of its arms.
function armChoices(chosen) {
  const places = [...data.arms.keys()];
  const modes = [...grouped(places, (place) => data.arms[place].mode)].filter(([, arms]) => arms.length > 1);
  const choices = [
    ...modes.map(([mode, arms]) => [arms.join("."), `${mode}, everywhere`]),
    ...places.map((place) => [String(place), armName(place)]),
  ];
  if (chosen && !choices.some(([value]) => value === chosen)) {
    const names = chosen
      .split(".")
      .filter((place) => data.arms[place])
      .map(armName);
    choices.unshift([chosen, `${count(names.length, "arm")}: ${names.join("; ")}`]);
  }
  return choices;
}

// The values that `key` could take under the other filters, each with its number of trials.
function countedChoices(query, key, valuesOf, textOf = (value) => value) {
  const counts = new Map(query[key] ? [[query[key], 0]] : []);
  for (const { results } of filtered({ ...query, [key]: "" })) {
    for (const value of new Set(valuesOf(results))) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const weight = ([value, number]) => (value === query[key] && counts.size > MOST_CHOICES ? Infinity : number);
  const commonest = [...counts].sort(
    (a, b) => weight(b) - weight(a) || a[0].localeCompare(b[0], "en", { numeric: true }),
  );
  return commonest.slice(0, MOST_CHOICES).map(([value, number]) => [value, `${textOf(value)} (${number})`]);
}

function filters(query) {
  const filter = (key, label, choices) => {
    const options = [["", "Any"], ...choices].map(([value, text]) =>
      element("option", { value, selected: value === query[key] }, text),
    );
    const onchange = ({ target }) =>
      go(address("trials", "", { ...query, page: "", [key]: target.value }), { keepPlace: true });
    return element("label", {}, label, element("select", { name: key, onchange }, options));
  };
  return element(
    "div",
    { className: "row filters" },
    filter("arm", "Arm", armChoices(query.arm)),
    filter(
      "case",
      "Case",
      countedChoices(query, "case", (results) => results.map((one) => data.cases[one.case].id)),
    ),
    filter(
      "result",
      "Result",
      countedChoices(
        query,
        "result",
        (results) => results.map((one) => one.result),
        (value) => RESULTS[value] ?? value,
      ),
    ),
    filter("cause", "Cause", countedChoices(query, "cause", causesOf)),
    link("#trials", "Clear"),
  );
}

function listRow({ trial, results }) {
  const worst = worstOf(results);
  const cases = results.filter(({ result }) => result === worst).map((one) => one.case);
  const more = cases.length > 1 && ` and ${cases.length - 1} more`;
  return [
    link(address("trial", trial.name), trial.name),
    badge(worst),
    armName(trial.arm),
    [caseLink(cases[0], { show: trial.name }), more],
    trial.score,
    trial.seconds,
    causesOf(results).join("; "),
  ];
}

function listView(where) {
  const rank = ({ results }) => RANKS.indexOf(worstOf(results));
  const found = filtered(where.query)
    .map((one) => ({ ...one, rank: rank(one) }))
    .sort((a, b) => a.rank - b.rank);
  const { shown, pager } = pageOf(found, where);
  const rows = shown.map(listRow);
  const headings = ["trial", "result", "arm", "case", "score", "seconds", "causes"];
  const isUsed = (_, column) => rows.some((row) => row[column]);
  const cases = found.reduce((sum, { results }) => sum + results.length, 0);
  const total = `${found.length.toLocaleString("en")} of ${count(data.trials.length, "trial")}`;
  return [
    element("h1", {}, "Trials"),
    note(
      "A trial is one agent's attempt at a task, and an arm is the trials that had the same mode and set-up. One fails if any check does, or if a rubric gets under 3. Failures come first.",
    ),
    filters(where.query),
    element(
      "p",
      { id: "found", role: "status" },
      cases > found.length ? `${total}, with ${count(cases, "answer")}.` : `${total}.`,
    ),
    rows.length > 0 &&
      table(
        "list",
        headings.filter(isUsed),
        rows.map((row) => row.filter(isUsed)),
      ),
    pager,
  ];
}
