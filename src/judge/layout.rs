//! Where things are in a judge's workspace, and what a path there stands for.

use serde_json::Value;

use crate::grading::judgment::SIDES;
use crate::record::renderings::Picture;
use crate::util::tree::Tree;

pub const QUESTIONS_FILE: &str = "questions.json";
/// Holds what the judged agent was given.
pub const TASK_FOLDER: &str = "task";
pub const REQUEST_FILE: &str = "request.txt";
/// Holds all that the judged agent made. For a pair, it has a folder for each side.
pub const ANSWER_FOLDER: &str = "answer";
pub const CONTENTS_FILE: &str = "contents.json";
pub const REPLY: &str = "reply.txt";
pub const CONVERSATION_FILE: &str = "conversation.txt";
/// For a judge that is not blind.
pub const TRANSCRIPT_FILE: &str = "transcript.txt";
const TEXT_FILE: &str = "text.txt";

pub fn side_folder(side: usize) -> String {
    format!("{ANSWER_FOLDER}/{}", SIDES[side])
}

/// `name` is that of the rendered file, within `folder`'s own `files/`.
pub fn text_path(folder: &str, name: &str) -> String {
    format!("{folder}/rendered/{name}/{TEXT_FILE}")
}

pub fn picture_path(folder: &str, name: &str, picture: &Picture) -> String {
    let label = picture.label.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    format!("{folder}/rendered/{name}/{label}.{}", picture.path.extension().unwrap_or_default().display())
}

/// Where the text of the staged file at `path` is, if it has been rendered.
pub fn text_path_of(path: &str) -> Option<String> {
    let (folder, name) = path.split_once("/files/")?;
    Some(text_path(folder, name))
}

/// The paths of the agents' files that the judge was told had not been rendered.
pub fn not_rendered(staged: &Tree) -> Vec<String> {
    let mut paths = Vec::new();
    for folder in [ANSWER_FOLDER.into(), side_folder(0), side_folder(1)] {
        let contents: Value =
            serde_json::from_str(&staged.text_of(&format!("{folder}/{CONTENTS_FILE}"))).unwrap_or_default();
        for file in contents["files_written"].as_array().into_iter().flatten() {
            if file.get("not_rendered").is_some() {
                paths.extend(file["read_at"].as_str().map(String::from));
            }
        }
    }
    paths
}

/// What a citation is of. A file's name is the one under which it was staged.
pub enum Cited<'a> {
    Request,
    Reply,
    Transcript,
    Conversation,
    /// The list of what the agent wrote.
    Contents,
    /// A file that the agent wrote, or the text of one.
    Made(&'a str),
    /// The file, and the picture's label.
    Picture(&'a str, String),
    Given(&'a str),
    Other,
}

impl<'a> Cited<'a> {
    /// `path` is in the workspace for one trial, and not for a pair.
    pub fn at(path: &'a str) -> Self {
        let within = |folder: &str| path.strip_prefix(folder)?.strip_prefix('/');
        match (within(ANSWER_FOLDER), within(TASK_FOLDER)) {
            (Some(REPLY), _) => Self::Reply,
            (Some(TRANSCRIPT_FILE), _) => Self::Transcript,
            (Some(CONVERSATION_FILE), _) => Self::Conversation,
            (Some(CONTENTS_FILE), _) => Self::Contents,
            (Some(path), _) => Self::file_or_picture(path),
            (_, Some(REQUEST_FILE)) => Self::Request,
            (_, Some(path)) => match Self::file_or_picture(path) {
                Self::Made(name) | Self::Picture(name, _) => Self::Given(name),
                other => other,
            },
            (None, None) => Self::Other,
        }
    }

    fn file_or_picture(path: &'a str) -> Self {
        if let Some(name) = path.strip_prefix("files/") {
            return Self::Made(name);
        }
        match path.strip_prefix("rendered/").and_then(|path| path.rsplit_once('/')) {
            Some((name, TEXT_FILE)) => Self::Made(name),
            Some((name, picture)) => {
                Self::Picture(name, picture.split('.').next().unwrap_or_default().replace('-', " "))
            }
            None => Self::Other,
        }
    }
}
