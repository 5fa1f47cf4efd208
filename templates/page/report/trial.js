// One trial: its scores beside the work that they cite, and its transcript.

// The characters that are shown on each side of a quotation.
const CONTEXT = 100;

// The quotation with the text around it, from the first of `texts` that has it. Spacing may differ.
function quotationIn(texts, quote) {
  const words = quote
    .trim()
    .split(/\s+/)
    .map((word) => word.replace(/[^\w]/g, "\\$&"));
  const pattern = new RegExp(words.join("\\s+"));
  for (const text of texts.filter(Boolean)) {
    const match = pattern.exec(text);
    if (!match) continue;
    const end = match.index + match[0].length;
    const before =
      (match.index > CONTEXT ? "…" : "") + text.slice(Math.max(0, match.index - CONTEXT), match.index).trimStart();
    const after = text.slice(end, end + CONTEXT).trimEnd() + (end + CONTEXT < text.length ? "…" : "");
    return element("pre", {}, before, element("mark", {}, match[0]), after);
  }
  return element("pre", {}, element("mark", {}, quote));
}

function citationView(citation, details) {
  const { label, part, quote } = citation;
  if (!citation.is_found) {
    return element(
      "div",
      { className: "cited" },
      note(`Set aside, since it is not in ${label}:`),
      quote && element("pre", {}, quote),
    );
  }
  const task = data.tasks[details.task];
  const file = { made: details.work, given: task }[part]?.files.find(({ name }) => name === citation.file);
  const texts = { reply: details.work?.reply, conversation: details.work?.conversation, request: task?.request };
  const picture = !quote && file?.pictures.find((one) => !citation.picture || one.label === citation.picture);
  return element(
    "div",
    { className: "cited" },
    note(quote || citation.picture ? label : `${label}, as a whole`),
    quote && quotationIn([texts[part], file?.text, file?.source], quote),
    picture && link(address("picture", picture.place + 1, { name: label }), image(picture.place, label)),
  );
}

function opinionView(opinion, details, showsVerdict) {
  const verdict = opinion.is_overridden
    ? [element("del", {}, opinion.verdict), " (overridden by a reviewer)"]
    : opinion.verdict;
  const said = showsVerdict && opinion.verdict ? [" said ", element("strong", {}, verdict)] : [];
  return [
    element("p", {}, element("span", { className: "note" }, opinion.by, said, opinion.reason && ": "), opinion.reason),
    opinion.citations.map((citation) => citationView(citation, details)),
  ];
}

function scoreView(score, details) {
  const sign = { failed: "✗ ", passed: "✓ ", unknown: "? " }[score.result] ?? "";
  const verdicts = new Set(score.opinions.map((opinion) => opinion.verdict));
  const isDisputed = verdicts.size > 1 || score.opinions.some((opinion) => opinion.is_overridden);
  const showsVerdicts = isDisputed || !verdicts.has(score.verdict) || score.opinions.length > 1;
  const opinions = () => score.opinions.map((opinion) => opinionView(opinion, details, showsVerdicts));
  const heading = [
    badge(score.result, sign + score.verdict),
    " ",
    element("span", { className: "criterion" }, score.criterion),
  ];
  const grounds = () => [score.question && note(score.question), opinions()];
  const isPlainPass = score.result === "passed" && !isDisputed && score.opinions.length > 0;
  const parts = isPlainPass ? disclosure(heading, grounds) : [element("p", {}, heading), grounds()];
  return element("div", { className: `score ${score.result}` }, parts, score.remark && note(score.remark));
}

function diffView(diff) {
  const [first, ...lines] = diff.text.split("\n");
  const line = (text) => element("div", { className: { "-": "expected", "+": "answered" }[text[0]] ?? "" }, text);
  return element(
    "div",
    { className: "score failed" },
    element("p", {}, element("span", { className: "criterion" }, diff.case), ": ", element("code", {}, first)),
    lines.length > 0 && [
      note("Lines with - were expected, and lines with + were answered."),
      element("pre", { className: "diff" }, lines.map(line)),
    ],
  );
}

function scoresView(details) {
  const scores = details.scores.toSorted((a, b) => RANKS.indexOf(a.result) - RANKS.indexOf(b.result));
  const parts = [details.diffs.map(diffView), scores.map((score) => scoreView(score, details))].flat();
  return element("div", {}, parts.length > 0 && [element("h3", {}, "Scores"), parts]);
}

function transcriptParts({ transcript }) {
  const part = ({ kind, heading, text }) => {
    if (kind === "gap") return element("p", { className: "notice" }, text);
    if (kind === "system") return disclosure(heading, () => prose(text));
    return element(
      "div",
      { className: `part ${kind}` },
      note(heading),
      kind === "message" ? prose(text) : element("pre", {}, text),
    );
  };
  return transcript.length > 0 ? transcript.map(part) : note("There is none.");
}

function factsView({ facts }) {
  const fact = ([heading, text]) => element("div", {}, element("dt", {}, heading), element("dd", {}, text));
  return element("dl", { className: "facts" }, facts.map(fact));
}

// `results` are those of the trial's cases that are in question. Its criteria and pairs are shown elsewhere.
function standingView(trial, results) {
  const causes = causesOf(results).filter((cause) => !/^(failed:|against) /.test(cause));
  const score = trial.score && element("strong", {}, `Score ${trial.score}`);
  return element("p", { className: "row" }, badge(worstOf(results)), score, element("span", {}, causes.join("; ")));
}

function noRoomFor(trial) {
  return element(
    "p",
    { className: "notice" },
    `For size, this page leaves out the rest of this trial. It is in trials/${trial.name.split("~")[0]}/ in the run's folder.`,
  );
}

function trialView({ name }) {
  const trial = trialsByName.get(name);
  if (!trial) return null;
  const details = detailsOf(trial);
  const task = data.tasks[details?.task];
  const cases = trial.results.map((one) =>
    element("span", {}, caseLink(one.case, { show: name }), trial.results.length > 1 && [" ", badge(one.result)]),
  );
  return [
    element("h1", {}, `Trial ${name}: ${data.arms[trial.arm].mode}`),
    data.arms[trial.arm].setting && note(data.arms[trial.arm].setting),
    standingView(trial, trial.results),
    element("p", { className: "row arrows" }, element("span", {}, "Beside the other arms:"), cases),
    details ? factsView(details) : noRoomFor(trial),
    task && [element("h3", {}, "Request"), taskView(task)],
    details?.work && [
      element(
        "div",
        { className: "columns" },
        details.scores.length + details.diffs.length > 0 && scoresView(details),
        element("div", {}, madeView(details.work), replyView(details.work)),
      ),
      element("h3", {}, "Transcript"),
      element("div", { id: "transcript" }, transcriptParts(details)),
    ],
  ];
}
