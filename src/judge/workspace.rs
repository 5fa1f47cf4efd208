//! The files that a judge is shown. None tells the arm, and none can act as more than data.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Questions;
use super::verdict::{ANSWER_FOLDER, QUESTIONS_FILE, TRANSCRIPT_FILE};
use crate::experiment::names::REPLY_FILE;
use crate::experiment::plan::{Cases, Trial};
use crate::load::files::is_in_history;
use crate::load::files::policy::is_litter;
use crate::record::trajectory::{Speaker, Trajectory, text_of};
use crate::record::{Row, Run};
use crate::trials::flow::task_as_given;
use crate::util::error::Result;
use crate::util::hash::{digest, hex};
use crate::util::tree::{File, Mode, Tree, link};
use crate::workspace::{Task, TrialOutputs};

/// With what is added to it, a name this long still fits a file system.
const LONGEST_PATH: usize = 240;
const CONVERSATION_FILE: &str = "conversation.txt";

/// What a trial left, as the run keeps it.
pub struct SavedWork {
    files: BTreeMap<PathBuf, File>,
    links_and_folders: Tree,
    notes: Vec<String>,
    /// All that the agent and the user said to each other, if the case has a user who answers.
    conversation: Option<String>,
}

impl SavedWork {
    pub fn read(run: &Run, task: &Task, row: &Row) -> Result<Self> {
        let trial = task.trial;
        let trajectory = if task.setting().user.is_some() { run.trial_folder(trial).trajectory()? } else { None };
        let TrialOutputs { mut files, links_and_folders, .. } = run.trial_folder(trial).kept_files()?;
        // A file manager leaves these when a user looks at the run.
        files.retain(|path, _| !path.file_name().and_then(|name| name.to_str()).is_some_and(is_litter));
        Ok(Self {
            files,
            links_and_folders,
            notes: row.notes.clone(),
            conversation: trajectory.as_ref().map(conversation),
        })
    }

    pub fn is_nothing(&self) -> bool {
        let is_blank = |file: &File| file.bytes.trim_ascii().is_empty();
        self.notes.is_empty() && self.links_and_folders.is_empty() && self.files.values().all(is_blank)
    }

    pub fn has_reply(&self) -> bool {
        self.files.contains_key(Path::new(REPLY_FILE))
    }

    /// Modes and empty folders do not count, or a run that went through Git or an archive would be judged again.
    pub fn hash(&self) -> String {
        hex(&digest(self.names_and_contents().chain(self.notes.iter().map(String::as_bytes))))
    }

    pub fn mentions(&self, name: &str) -> bool {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, name.as_bytes()).is_some();
        !name.is_empty() && self.names_and_contents().any(holds)
    }

    fn names_and_contents(&self) -> impl Iterator<Item = &[u8]> {
        let files = self.files.iter().flat_map(|(path, file)| [path.as_os_str().as_bytes(), &file.bytes]);
        files
            .chain(self.links_and_folders.links.iter().flat_map(|(path, target)| [path.as_bytes(), target.as_bytes()]))
            .chain(self.conversation.as_ref().map(String::as_bytes))
    }
}

/// The judge's whole workspace: the questions, the task as every mode got it, and the work.
pub fn of_trial(
    run: &Run,
    cases: &Cases,
    trial: &Trial,
    questions: &Questions,
    work: &SavedWork,
    transcript: Option<&str>,
) -> Result<Tree> {
    let task = task_as_given(run, cases, trial)?;
    let mut given = task.fixture().clone();
    given.retain_paths(|path| !is_in_history(path));
    given.lay_over(task.given_files());
    let mut tree = inert("task/files", &given);
    let mut request = task.after_system(&task.request());
    if work.conversation.is_some() {
        request += &format!(
            "\n\n[The user went on to answer the agent. All that they said is in {ANSWER_FOLDER}/{CONVERSATION_FILE}.]"
        );
    }
    tree.insert("task/request.txt".into(), File::plain(request + "\n"));
    tree.insert(QUESTIONS_FILE.into(), File::plain(questions.to_json()));

    // A trial's id is in the path of its workspace, which agents often repeat.
    let hide = |text: &str| text.replace(&trial.id, "workspace");
    let mut add = |name: &str, bytes: &[u8]| {
        let file = str::from_utf8(bytes).map_or_else(|_| File::plain(bytes), |text| File::plain(hide(text)));
        tree.insert(format!("{ANSWER_FOLDER}/{name}"), file);
    };
    let mut written = Vec::new();
    for (path, File { bytes, mode }) in &work.files {
        if path == Path::new(REPLY_FILE) {
            add("reply.txt", bytes);
        } else {
            let hidden_path = path.to_str().map_or(path.clone(), |path| hide(path).into());
            let name = format!("files/{}", inert_path(&hidden_path));
            add(&name, bytes);
            let mut entry = json!({ "name": path.to_string_lossy(), "read_at": format!("{ANSWER_FOLDER}/{name}") });
            if *mode != Mode::PLAIN {
                entry["mode"] = json!(mode);
            }
            written.push(entry);
        }
    }
    let mut contents = json!({ "files_written": written, "notes": work.notes });
    let made = &work.links_and_folders;
    if !made.links.is_empty() {
        contents["links_made"] =
            made.links.iter().map(|(name, target)| json!({ "name": name, "to": target })).collect();
    }
    if !made.folders.is_empty() {
        contents["folders_made"] =
            made.folders.iter().map(|(name, mode)| json!({ "name": name, "mode": mode })).collect();
    }
    add("contents.json", format!("{contents:#}\n").as_bytes());
    if let Some(text) = &work.conversation {
        add(CONVERSATION_FILE, text.as_bytes());
    }
    if let Some(text) = transcript {
        add(TRANSCRIPT_FILE, text.as_bytes());
    }
    tree.lay_over(inert(&format!("{ANSWER_FOLDER}/files"), &made.clone().renamed(hide)));
    tree.remove_broken_links();
    Ok(tree)
}

/// `files` under `folder`, with inert names and no leave to run. Links lead to the new names.
pub fn inert(folder: &str, files: &Tree) -> Tree {
    let mut moved = files.clone().renamed(|path| inert_path(path.as_ref()));
    moved.values_mut().for_each(|file| file.mode = Mode::PLAIN);
    moved.folders.values_mut().for_each(|mode| *mode = Mode::FOLDER);
    moved.links.clear();
    for path in files.links.keys() {
        if let Some(destination) = files.resolve(path) {
            let path = inert_path(path.as_ref());
            let target = link::target_for(&path, &inert_path(destination.as_ref()));
            moved.links.insert(path, target);
        }
    }
    moved.renamed(|path| format!("{folder}/{path}"))
}

/// Agents load Markdown files and hidden ones by their names, at any depth, so no staged file is either.
pub fn inert_path(path: &Path) -> String {
    if let Some(path) = path.to_str()
        && path.len() <= LONGEST_PATH
    {
        return path.split('/').map(inert_name).collect::<Vec<_>>().join("/");
    }
    let extension = path.extension().and_then(|end| end.to_str()).filter(|end| end.len() < 10);
    let stem = hex(&digest([path.as_os_str().as_bytes()])[..8]);
    inert_name(&format!("{stem}.{}", extension.unwrap_or("txt")))
}

/// A name that looks changed already is changed again, which keeps names apart.
fn inert_name(name: &str) -> String {
    let is_hidden = name.trim_start_matches('_').starts_with('.');
    let lower_case = name.to_lowercase();
    let is_markdown = [".md", ".mdc"].iter().any(|end| lower_case.trim_end_matches(".txt").ends_with(end));
    let prefix = if is_hidden { "_" } else { "" };
    let suffix = if is_markdown { ".txt" } else { "" };
    format!("{prefix}{name}{suffix}")
}

/// Only headings start at the margin, so that no message can pass for a call or for another's words.
fn under_heading(heading: &str, body: &str) -> String {
    let lines: String = body.split(['\n', '\r']).map(|line| format!("    {line}\n")).collect();
    format!("{heading}\n{lines}")
}

fn conversation(trajectory: &Trajectory) -> String {
    let heading = |speaker| if speaker == Speaker::User { "The user says" } else { "The agent says" };
    trajectory.dialogue().into_iter().map(|(speaker, text)| under_heading(heading(speaker), &text)).collect()
}

/// The agent's turns, and with `has_user` the answers that it got.
pub fn transcript(trajectory: &Trajectory, has_user: bool) -> String {
    let mut text = String::new();
    let mut add = |heading: String, body: &str| text += &under_heading(&heading, body);
    let mut turn = 0;
    for step in &trajectory.steps {
        if has_user && turn > 0 && step.source == Speaker::User {
            add(format!("AFTER TURN {turn}: the user says"), &text_of(&step.message));
        }
        if step.source != Speaker::Agent {
            continue;
        }
        turn += 1;
        add(format!("TURN {turn}: the agent says"), &text_of(&step.message));
        for call in step.calls() {
            let mut arguments = Vec::new();
            for (key, value) in &call.arguments {
                arguments.push(match value {
                    Value::String(text) => format!("{key}: {text}"),
                    other => format!("{key}: {other}"),
                });
            }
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
