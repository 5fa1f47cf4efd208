//! What a trial was given and what it left, as `work.js` shows them. None of it tells the trial's arm.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::excerpt;
use super::gallery::Gallery;
use crate::agent::image::media_type;
use crate::experiment::names::REPLY_FILE;
use crate::experiment::plan::Trial;
use crate::judge::SavedWork;
use crate::judge::workspace::without_trial_id;
use crate::load::files::is_in_history;
use crate::record::renderings::{ArtifactKind, Problem, Rendering};
use crate::record::{Run, TrialFolder};
use crate::report::table::bytes;
use crate::util::encoding::decode;
use crate::util::error::Result;
use crate::util::text::{count, visible};
use crate::util::tree::Tree;
use crate::workspace::Task;

/// How much of some files is shown.
#[derive(Clone, Copy)]
pub struct Room {
    pub files: usize,
    /// For each text.
    pub characters: usize,
}

#[derive(Default, Serialize)]
pub struct ShownFiles {
    files: Vec<ShownFile>,
    /// Whole sentences on what else there is.
    notes: Vec<String>,
}

#[derive(Default, Serialize)]
struct ShownFile {
    name: String,
    size: String,
    /// Its own contents, if it is text.
    source: Option<String>,
    /// What its renderer read in it.
    text: Option<String>,
    pictures: Vec<ShownPicture>,
    /// A sentence, if the file cannot be opened.
    broken: Option<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ShownPicture {
    label: String,
    /// In the gallery.
    place: usize,
}

#[derive(Serialize)]
pub struct ShownTask {
    pub request: String,
    #[serde(flatten)]
    pub given: ShownFiles,
}

#[derive(Serialize)]
pub struct ShownWork {
    pub reply: Option<String>,
    conversation: Option<String>,
    #[serde(flatten)]
    made: ShownFiles,
}

/// Shows the files of one trial.
pub struct Presenter<'a> {
    pub gallery: &'a mut Gallery,
    pub room: Room,
    /// The trial, with its folder in the run. Drafted files have none.
    pub trial: Option<(&'a Trial, TrialFolder)>,
}

impl<'a> Presenter<'a> {
    pub fn of_trial(run: &Run, trial: &'a Trial, gallery: &'a mut Gallery, room: Room) -> Self {
        Self { gallery, room, trial: Some((trial, run.trial_folder(trial))) }
    }

    fn text(&self, text: &str) -> String {
        match &self.trial {
            Some((trial, _)) => excerpt(&without_trial_id(text, trial), self.room.characters),
            None => excerpt(text, self.room.characters),
        }
    }

    /// `task` is as the trial was given it.
    pub fn task(&mut self, task: &Task, work: &SavedWork) -> Result<ShownTask> {
        let given = self.tree(&task.starting_files(), &work.renderings.given)?;
        Ok(ShownTask { request: self.text(&task.after_system(&task.request())), given })
    }

    pub fn tree(&mut self, files: &Tree, renderings: &BTreeMap<String, Rendering>) -> Result<ShownFiles> {
        let files = files.iter().filter(|(name, _)| !is_in_history(name));
        self.files(files.map(|(name, file)| (name.clone(), &*file.bytes)).collect(), renderings)
    }

    pub fn work(&mut self, work: &SavedWork) -> Result<ShownWork> {
        let files = work.files.iter().filter(|(path, _)| *path != Path::new(REPLY_FILE));
        let files = files.map(|(path, file)| (path.to_string_lossy().into_owned(), &*file.bytes));
        let mut made = self.files(files.collect(), &work.renderings.made)?;
        let links = work.links_and_folders.links.iter().take(self.room.files);
        made.notes.extend(links.map(|(name, target)| self.text(&format!("It made {name} a link to {target}."))));
        made.notes.extend(work.notes.iter().map(|note| self.text(note)));
        let reply = work.files.get(Path::new(REPLY_FILE));
        Ok(ShownWork {
            reply: reply.map(|file| self.text(&String::from_utf8_lossy(&file.bytes))),
            conversation: work.conversation.as_ref().map(|text| self.text(text)),
            made,
        })
    }

    /// What is to be looked at comes first, and then what is nearest the top.
    fn files(
        &mut self,
        mut files: Vec<(String, &[u8])>,
        renderings: &BTreeMap<String, Rendering>,
    ) -> Result<ShownFiles> {
        files.sort_by_key(|(name, _)| (ArtifactKind::of(name).is_none(), name.matches('/').count()));
        // Each file's first picture gets its place before a long document can take all the room.
        if let Some((_, folder)) = &self.trial {
            for picture in renderings.values().filter_map(|rendering| rendering.pictures.first()) {
                self.gallery.add(&folder.picture(picture)?);
            }
        }
        let mut shown = ShownFiles::default();
        for (name, contents) in files.iter().take(self.room.files) {
            shown.files.push(self.file(name, contents, renderings.get(name))?);
        }
        if files.len() > self.room.files {
            shown
                .notes
                .push(format!("The page leaves out {}, for size.", count(files.len() - self.room.files, "more file")));
        }
        Ok(shown)
    }

    fn file(&mut self, name: &str, contents: &[u8], rendering: Option<&Rendering>) -> Result<ShownFile> {
        let kind = ArtifactKind::of(name);
        let source = decode(contents).filter(|text| kind != Some(ArtifactKind::Document) && !text.contains('\0'));
        let mut file = ShownFile {
            name: self.text(&visible(name)),
            size: bytes(contents.len() as u64),
            source: source.map(|text| self.text(&text)),
            ..ShownFile::default()
        };

        let mut pictures = Vec::new();
        match (rendering, &self.trial) {
            (Some(rendering), Some((_, folder))) => {
                for picture in &rendering.pictures {
                    pictures.push((picture.label.as_str(), folder.picture(picture)?));
                }
                file.text = Some(self.text(&rendering.text)).filter(|text| !text.trim().is_empty());
                file.notes = rendering.notes.iter().map(|note| self.text(note)).collect();
                match &rendering.problem {
                    Some(Problem::Broken(how)) => {
                        file.broken = Some(self.text(&format!("This file is broken: it {how}.")))
                    }
                    Some(Problem::NotRendered(reason)) => file.notes.push(self.text(&format!(
                        "It could not be rendered, since {reason}. That does not count against the agent."
                    ))),
                    None => {}
                }
            }
            _ if kind == Some(ArtifactKind::Document) => file.notes.push("It has not been rendered.".into()),
            _ => {}
        }
        if pictures.is_empty() && media_type(contents).is_some() {
            pictures.push(("picture", contents.to_vec()));
        }

        for (label, picture) in &pictures {
            let place = self.gallery.add(picture);
            file.pictures.extend(place.map(|place| ShownPicture { label: visible(label), place }));
        }
        if file.pictures.len() < pictures.len() {
            let left_out = count(pictures.len() - file.pictures.len(), "picture");
            file.notes.push(format!("The page leaves out {left_out} of it, for size."));
        }
        Ok(file)
    }
}
