//! The files that a judge is shown. None tells the arm, and none can act as more than data.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::verdict::{ANSWER_FOLDER, QUESTIONS_FILE, Questions};
use crate::experiment::names::REPLY_FILE;
use crate::experiment::plan::{Cases, Trial};
use crate::record::trajectory::{Speaker, Trajectory, text_of};
use crate::record::{Row, Run};
use crate::trials::flow::task_as_given;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::read_file;
use crate::util::hash::{digest, hex};
use crate::util::tree::{File, Tree};

/// With what is added to it, a name this long still fits a file system.
const LONGEST_PATH: usize = 240;

/// What a trial left, as the run keeps it.
pub struct Work {
    files: Vec<(PathBuf, Vec<u8>)>,
    notes: Vec<String>,
}

impl Work {
    pub fn read(run: &Run, trial: &Trial, row: &Row) -> Result<Self> {
        let (folder, mut files) = (run.trial_folder(trial).files(), Vec::new());
        let entries = walkdir::WalkDir::new(&folder).follow_root_links(false).sort_by_file_name().into_iter();
        for entry in entries.take_while(|_| folder.exists()) {
            let entry = entry.cannot("read", &folder)?;
            if !entry.file_type().is_dir() && entry.file_name() != ".DS_Store" {
                let unreadable =
                    |problem| Error::damaged_run(format!("{} {problem}; restore it", entry.path().display()));
                let bytes = read_file(entry.path(), u64::MAX).map_err(unreadable)?.unwrap_or_default();
                files.push((entry.path().strip_prefix(&folder).unwrap_or(entry.path()).to_owned(), bytes));
            }
        }
        Ok(Self { files, notes: row.notes.clone() })
    }

    pub fn is_nothing(&self) -> bool {
        self.notes.is_empty() && self.files.iter().all(|(_, bytes)| bytes.trim_ascii().is_empty())
    }

    pub fn has_reply(&self) -> bool {
        self.files.iter().any(|(path, _)| path == Path::new(REPLY_FILE))
    }

    pub fn hash(&self) -> String {
        let files = self.files.iter().flat_map(|(path, bytes)| [path.as_os_str().as_bytes(), bytes]);
        hex(&digest(files.chain(self.notes.iter().map(String::as_bytes))))
    }

    pub fn mentions(&self, name: &str) -> bool {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, name.as_bytes()).is_some();
        !name.is_empty() && self.files.iter().any(|(path, bytes)| holds(path.as_os_str().as_bytes()) || holds(bytes))
    }
}

/// The judge's whole workspace: the questions, the task as every mode got it, and the work.
pub fn of_trial(
    run: &Run,
    cases: &Cases,
    trial: &Trial,
    questions: &Questions,
    work: &Work,
    transcript: Option<&str>,
) -> Result<Tree> {
    let task = task_as_given(run, cases, trial)?;
    let mut tree = inert("task/files", task.fixture());
    tree.append(&mut inert("task/files", &task.given_files()));
    let request = task.after_system(&task.request());
    tree.insert("task/request.txt".into(), File::plain(request + "\n"));
    tree.insert(QUESTIONS_FILE.into(), File::plain(questions.to_json()));

    // A trial's id is in the path of its workspace, which agents often repeat.
    let hide = |text: &str| text.replace(&trial.id, "workspace");
    let mut add = |name: &str, bytes: &[u8]| {
        let file = str::from_utf8(bytes).map_or_else(|_| File::plain(bytes), |text| File::plain(hide(text)));
        tree.insert(format!("{ANSWER_FOLDER}/{name}"), file);
    };
    let mut written = Vec::new();
    for (path, bytes) in &work.files {
        if path == Path::new(REPLY_FILE) {
            add("reply.txt", bytes);
        } else {
            let name = format!("files/{}", inert_path(&path.to_str().map_or(path.clone(), |path| hide(path).into())));
            add(&name, bytes);
            written.push(json!({ "name": path.to_string_lossy(), "read_at": format!("{ANSWER_FOLDER}/{name}") }));
        }
    }
    add("contents.json", format!("{:#}\n", json!({ "files_written": written, "notes": work.notes })).as_bytes());
    transcript.iter().for_each(|text| add("transcript.txt", text.as_bytes()));
    Ok(tree)
}

/// `files` under `folder`, with inert names and no leave to run.
pub fn inert(folder: &str, files: &Tree) -> Tree {
    let moved = |(path, file): (&String, &File)| {
        (format!("{folder}/{}", inert_path(path.as_ref())), File { executable: false, ..file.clone() })
    };
    files.iter().map(moved).collect()
}

/// Agents load Markdown files and hidden ones by their names, at any depth, so no staged file is either.
/// A name that looks changed already is changed again, which keeps names apart.
fn inert_path(path: &Path) -> String {
    let part = |part: &str| {
        let is_hidden = part.trim_start_matches('_').starts_with('.');
        let lower = part.to_lowercase();
        let is_markdown = [".md", ".mdc"].iter().any(|end| lower.trim_end_matches(".txt").ends_with(end));
        format!("{}{part}{}", if is_hidden { "_" } else { "" }, if is_markdown { ".txt" } else { "" })
    };
    match path.to_str().filter(|path| path.len() <= LONGEST_PATH) {
        Some(path) => path.split('/').map(part).collect::<Vec<_>>().join("/"),
        None => {
            let extension = path.extension().and_then(|end| end.to_str()).filter(|end| end.len() < 10);
            part(&format!("{}.{}", hex(&digest([path.as_os_str().as_bytes()])[..8]), extension.unwrap_or("txt")))
        }
    }
}

/// The agent's turns. Only headings start at the margin, so that no message can pass for a call.
pub fn transcript(trajectory: &Trajectory) -> String {
    let mut text = String::new();
    let mut add = |heading: String, body: &str| {
        let _ = writeln!(text, "{heading}");
        body.split(['\n', '\r']).for_each(|line| _ = writeln!(text, "    {line}"));
    };
    for (turn, step) in (1..).zip(trajectory.steps.iter().filter(|step| step.source == Speaker::Agent)) {
        add(format!("TURN {turn}: the agent says"), &text_of(&step.message));
        for call in step.calls() {
            let argument = |(key, value): (&String, &Value)| {
                format!("{key}: {}", value.as_str().map_or(value.to_string(), Into::into))
            };
            let arguments: Vec<_> = call.arguments.iter().map(argument).collect();
            add(format!("TURN {turn}: the agent calls {:?}", call.function_name), &arguments.join("\n"));
            if let Some(result) = step.result_of(call) {
                add(format!("TURN {turn}: the tool returns"), &text_of(&result.content));
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_made_inert_and_stay_apart() {
        let names = [".a/CLAUDE.md", "_.a/CLAUDE.md.txt", "x.MD/b", "src/__init__.py", "chart.png"];
        let inert = ["_.a/CLAUDE.md.txt", "__.a/CLAUDE.md.txt.txt", "x.MD.txt/b", "src/__init__.py", "chart.png"];
        assert_eq!(names.map(|name| super::inert_path(name.as_ref())), inert);
        let long = super::inert_path(format!("{}.md", "n".repeat(252)).as_ref());
        assert!(long.len() < 30 && long.ends_with(".md.txt"), "{long}");
    }
}
