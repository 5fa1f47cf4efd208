// One item: a trial's work to mark, two to choose between, or a drafted case.

const CANNOT_TELL = ["cannot-tell", "Cannot tell"];
// Each is a verdict and its text, by the kind of question.
const CHOICES = {
  assertion: [[true, "True"], [false, "False"], CANNOT_TELL],
  rubric: [[1, "1"], [2, "2"], [3, "3"], [4, "4"], [5, "5"], CANNOT_TELL],
  preference: [["A", "A is better"], ["tie", "A tie"], ["B", "B is better"], CANNOT_TELL],
};
const CHOICES_FOR_A_DRAFT = [
  [true, "Accept"],
  [false, "Reject"],
];

function questionView(item, question, onChange) {
  const label = labelOn(item, question);
  const choice = ([verdict, text]) => {
    const onchange = () => {
      changeLabel(item, question, { verdict });
      onChange();
    };
    return element(
      "label",
      {},
      element("input", { type: "radio", name: question.id, checked: label.verdict === verdict, onchange }),
      ` ${text}`,
    );
  };
  const levels = Object.entries(question.levels ?? {}).map(([level, meaning]) =>
    element("li", {}, `${level}: ${meaning}`),
  );
  const oninput = ({ target }) => changeLabel(item, question, { note: target.value });
  return element(
    "fieldset",
    {},
    element("legend", {}, question.text),
    question.kind === "rubric" &&
      element(
        "ul",
        { className: "note levels" },
        levels.length > 0 ? levels : element("li", {}, "1 is the worst, and 5 the best."),
      ),
    element(
      "div",
      { className: "choices" },
      (item.kind === "draft" ? CHOICES_FOR_A_DRAFT : CHOICES[question.kind]).map(choice),
    ),
    element("textarea", { rows: 1, placeholder: "A note, if you like", ariaLabel: "Note", value: label.note, oninput }),
  );
}

function criteriaView({ expected_output: expected, what_matters: matters, is_negative: isNegative }) {
  return [
    isNegative && element("p", { className: "notice" }, "This is a near miss: the skill should stay unloaded on it."),
    expected && [element("h3", {}, "A good result"), prose(expected)],
    matters && [
      element("h3", {}, "What the work is held to"),
      element(
        "ul",
        {},
        matters.map((text) => element("li", {}, text)),
      ),
    ],
  ];
}

// `items` are all of its kind.
function itemView(item, items, onChange) {
  const index = items.indexOf(item);
  const next = items[index + 1] ? link(address("item", items[index + 1].id), "Next") : link("#start", "Finish");
  const steps = element(
    "p",
    { className: "row steps" },
    index > 0 ? link(address("item", items[index - 1].id), "Previous") : element("span", {}),
    next,
  );
  const questions = [
    criteriaView(item),
    item.questions.map((question) => questionView(item, question, onChange)),
    steps,
  ];
  const workView = (place, heading) =>
    element(
      "section",
      {},
      heading && element("h2", {}, heading),
      madeView(data.works[place]),
      replyView(data.works[place]),
    );
  const columns = (...children) => element("div", { className: "columns" }, children);
  const layouts = {
    mark: () => columns(workView(item.works[0]), element("div", { className: "beside" }, questions)),
    compare: () => [columns(workView(item.works[0], "A"), workView(item.works[1], "B")), questions],
    draft: () => questions,
  };
  return [element("h3", {}, "Request"), taskView(data.tasks[item.task]), layouts[item.kind]()];
}
