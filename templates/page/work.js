// Shows what an agent was given and what it left. Its pages and drawings come only as pictures and as text.

// A text of this many characters or fewer is shown without being asked for.
const SHORT_TEXT = 1500;

const prose = (text) => element("pre", { className: "prose" }, text);
const image = (place, alt) => element("img", { src: data.pictures[place], alt });

function pictureOf(file, { label, place }) {
  const name = `${file.name}, ${label}`;
  const enlarge = link(address("picture", place + 1, { name }), image(place, name));
  return element(
    "figure",
    {},
    enlarge,
    file.pictures.length > 1 && element("figcaption", { className: "note" }, label),
  );
}

function enlargedPicture({ name, query }) {
  const place = Number(name) - 1;
  if (!data.pictures[place]) return null;
  const title = query.name ?? "Picture";
  return element("div", { className: "enlarged" }, element("h1", {}, title), image(place, title));
}

function fileView(file) {
  const text = (summary, contents) => contents && disclosure(summary, () => element("pre", {}, contents));
  const isPlain = file.pictures.length === 0 && file.source?.length <= SHORT_TEXT;
  return element(
    "div",
    { className: "file" },
    element("h4", {}, file.name, " ", element("span", { className: "note" }, file.size)),
    file.broken && element("p", { className: "broken" }, file.broken),
    file.notes.map(note),
    element(
      "div",
      { className: "pictures arrows" },
      file.pictures.map((picture) => pictureOf(file, picture)),
    ),
    text("Its text", file.text),
    isPlain
      ? element("pre", {}, file.source)
      : text(file.pictures.length > 0 ? "Its source" : "Its contents", file.source),
  );
}

function filesView({ files, notes }) {
  return [files.length === 0 && note("There are none."), files.map(fileView), notes.map(note)];
}

function taskView(task) {
  const given = task.files.length > 0 && disclosure(`Starting files (${task.files.length})`, () => filesView(task));
  return element("div", {}, prose(task.request), given);
}

function replyView(work) {
  const conversation = work.conversation && disclosure("The whole conversation", () => prose(work.conversation));
  return element(
    "div",
    {},
    element("h3", {}, "Reply"),
    work.reply ? prose(work.reply) : note("There is none."),
    conversation,
  );
}

const madeView = (work) => element("div", {}, element("h3", {}, "Files"), filesView(work));
