//! The files that a judge is shown. None tells the arm, and none can act as more than data.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde_json::{Value, json};

use super::layout::{ANSWER_FOLDER, CONTENTS_FILE, CONVERSATION_FILE, QUESTIONS_FILE, REPLY, REQUEST_FILE};
use super::layout::{TASK_FOLDER, TRANSCRIPT_FILE, picture_path, side_folder, text_path};
use super::{Questions, SavedWork};
use crate::experiment::names::REPLY_FILE;
use crate::experiment::plan::{Cases, Trial};
use crate::load::files::is_in_history;
use crate::record::renderings::{Problem, Rendering};
use crate::record::{Run, TrialFolder};
use crate::trials::flow::task_as_given;
use crate::util::error::Result;
use crate::util::hash::{digest, hex};
use crate::util::tree::{File, Mode, Tree, link};

/// With what is added to it, a name this long still fits a file system.
const LONGEST_PATH: usize = 240;

/// The judge's whole workspace: the questions, the task as every mode got it, and the work.
pub fn of_trial(
    run: &Run,
    cases: &Cases,
    trial: &Trial,
    questions: &Questions,
    work: &SavedWork,
    transcript: Option<&str>,
) -> Result<Tree> {
    let mut tree = of_task(run, cases, trial, questions, work, ANSWER_FOLDER)?;
    tree.lay_over(of_work(run, trial, work, transcript, ANSWER_FOLDER)?);
    tree.remove_broken_links();
    Ok(tree)
}

/// The same for two trials of one case, in the order in which they are to be shown.
pub fn of_pair(run: &Run, cases: &Cases, sides: [(&Trial, &SavedWork); 2], questions: &Questions) -> Result<Tree> {
    let [(trial, work), _] = sides;
    let mut tree = of_task(run, cases, trial, questions, work, &format!("{ANSWER_FOLDER}/*"))?;
    for (side, (trial, work)) in sides.into_iter().enumerate() {
        tree.lay_over(of_work(run, trial, work, None, &side_folder(side))?);
    }
    tree.remove_broken_links();
    Ok(tree)
}

fn of_task(
    run: &Run,
    cases: &Cases,
    trial: &Trial,
    questions: &Questions,
    work: &SavedWork,
    answer_folder: &str,
) -> Result<Tree> {
    let task = task_as_given(run, cases, trial)?;
    let mut given = task.starting_files().into_owned();
    given.retain_paths(|path| !is_in_history(path));
    let mut tree = inert(&format!("{TASK_FOLDER}/files"), &given);
    for (name, rendering) in &work.renderings.given {
        add_rendering(&mut tree, TASK_FOLDER, &inert_path(name.as_ref()), rendering, &run.trial_folder(trial))?;
    }
    let mut request = task.after_system(&task.request());
    if work.conversation.is_some() {
        request += &format!(
            "\n\n[The user went on to answer the agent. All that they said is in {answer_folder}/{CONVERSATION_FILE}.]"
        );
    }
    tree.insert(format!("{TASK_FOLDER}/{REQUEST_FILE}"), File::plain(request + "\n"));
    tree.insert(QUESTIONS_FILE.into(), File::plain(questions.to_json()));
    Ok(tree)
}

/// One trial's work, under `folder`.
fn of_work(run: &Run, trial: &Trial, work: &SavedWork, transcript: Option<&str>, folder: &str) -> Result<Tree> {
    let hide = |text: &str| without_trial_id(text, trial);
    let mut tree = Tree::default();
    let mut written = Vec::new();
    for (path, File { bytes, mode }) in &work.files {
        if path == Path::new(REPLY_FILE) {
            tree.insert(format!("{folder}/{REPLY}"), File::plain(&**bytes));
            continue;
        }
        let name = staged_name(path, trial);
        let read_at = format!("{folder}/files/{name}");
        let mut entry = match path.to_str().and_then(|path| work.renderings.made.get(path)) {
            Some(rendering) => add_rendering(&mut tree, folder, &name, rendering, &run.trial_folder(trial))?,
            None => json!({}),
        };
        entry["name"] = json!(path.to_string_lossy());
        entry["read_at"] = json!(read_at);
        if *mode != Mode::PLAIN {
            entry["mode"] = json!(mode);
        }
        written.push(entry);
        tree.insert(read_at, File::plain(&**bytes));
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
    tree.insert(format!("{folder}/{CONTENTS_FILE}"), File::plain(format!("{contents:#}\n")));
    if let Some(text) = &work.conversation {
        tree.insert(format!("{folder}/{CONVERSATION_FILE}"), File::plain(text.as_str()));
    }
    if let Some(text) = transcript {
        tree.insert(format!("{folder}/{TRANSCRIPT_FILE}"), File::plain(text));
    }
    for file in tree.values_mut() {
        if let Ok(text) = str::from_utf8(&file.bytes) {
            *file = File::plain(hide(text));
        }
    }
    tree.lay_over(inert(&format!("{folder}/files"), &made.clone().renamed(hide)));
    Ok(tree)
}

/// Adds the pictures and the text of the file that is staged as `name`. Returns what `contents.json` says of them.
fn add_rendering(
    tree: &mut Tree,
    folder: &str,
    name: &str,
    rendering: &Rendering,
    saved: &TrialFolder,
) -> Result<Value> {
    let mut entry = match &rendering.problem {
        Some(Problem::Broken(how)) => return Ok(json!({ "broken": format!("It {how}.") })),
        Some(Problem::NotRendered(reason)) => return Ok(json!({ "not_rendered": reason })),
        None => json!({}),
    };
    let paths: Vec<_> = rendering.pictures.iter().map(|picture| picture_path(folder, name, picture)).collect();
    for (path, picture) in paths.iter().zip(&rendering.pictures) {
        tree.insert(path.clone(), File::plain(saved.picture(picture)?));
    }
    entry["pictures"] = json!(paths);
    entry["text"] = json!(text_path(folder, name));
    tree.insert(text_path(folder, name), File::plain(rendering.text.as_str()));
    if !rendering.notes.is_empty() {
        entry["notes"] = json!(rendering.notes);
    }
    Ok(entry)
}

/// A trial's id is in the path of its workspace, which agents often repeat.
pub fn without_trial_id(text: &str, trial: &Trial) -> String {
    text.replace(&trial.id, "workspace")
}

/// The name under which a judge gets a file that the trial wrote.
fn staged_name(path: &Path, trial: &Trial) -> String {
    match path.to_str() {
        Some(path) => inert_path(without_trial_id(path, trial).as_ref()),
        None => inert_path(path),
    }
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

/// Undoes `inert_path`, for a path that was not too long.
pub fn original_path(staged: &str) -> String {
    let original = |name: &str| {
        let shorter = [name.strip_prefix('_').unwrap_or(name), name];
        let candidates = shorter.into_iter().flat_map(|name| [name.strip_suffix(".txt").unwrap_or(name), name]);
        candidates.into_iter().find(|candidate| inert_name(candidate) == name).unwrap_or(name).to_owned()
    };
    staged.split('/').map(original).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_made_inert_and_stay_apart() {
        let names = [".a/CLAUDE.md", "_.a/CLAUDE.md.txt", "x.MD/b", "src/__init__.py", "chart.png"];
        let inert = ["_.a/CLAUDE.md.txt", "__.a/CLAUDE.md.txt.txt", "x.MD.txt/b", "src/__init__.py", "chart.png"];
        assert_eq!(names.map(|name| super::inert_path(name.as_ref())), inert);
        assert_eq!(inert.map(super::original_path), names);
        let long = super::inert_path(format!("{}.md", "n".repeat(252)).as_ref());
        assert!(long.len() < 30 && long.ends_with(".md.txt"), "{long}");
    }
}
