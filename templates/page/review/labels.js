// A reviewer's labels. The browser keeps each as it is made, under the reviewer's name and the item's hash, so they
// outlast a reload and a new page of the same run, and two people at one browser do not see each other's.

const PREFIX = "skillgauge-review";
// What the browser would not keep.
const unkept = new Map();

function recall(...key) {
  const name = JSON.stringify([PREFIX, ...key]);
  try {
    return unkept.get(name) ?? JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

function keep(value, ...key) {
  const name = JSON.stringify([PREFIX, ...key]);
  try {
    localStorage.setItem(name, JSON.stringify(value));
  } catch {
    unkept.set(name, value);
    byId("no-storage").hidden = false;
  }
}

let reviewer = data.reviewer ?? recall("reviewer") ?? "";

function setReviewer(name) {
  reviewer = name.trim();
  keep(reviewer, "reviewer");
}

const labelOn = (item, question, name = reviewer) =>
  recall("label", name, item.id, question.id) ?? { verdict: null, note: "" };
const isDone = (item) => item.questions.every((question) => labelOn(item, question).verdict !== null);

function changeLabel(item, question, change) {
  keep({ ...labelOn(item, question), ...change }, "label", reviewer, item.id, question.id);
  keep([...new Set([...(recall("reviewers") ?? []), reviewer])], "reviewers");
}

function allLabels(name = reviewer) {
  const labels = data.items.flatMap((item) =>
    item.questions.map((question) => ({ item: item.id, question: question.id, ...labelOn(item, question, name) })),
  );
  return labels.filter((label) => label.verdict !== null || label.note.trim());
}

function saveLabels() {
  const by = recall("is a model", reviewer) ? "model" : "person";
  const text = `${JSON.stringify({ format_version: data.format_version, reviewer, by, labels: allLabels() }, null, 2)}\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  element("a", { href, download: `review-${reviewer.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.json` }).click();
}

addEventListener("beforeunload", (event) => unkept.size > 0 && event.preventDefault());
