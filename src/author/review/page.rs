//! The review page. Neither it nor its source has an arm, a trial's id, a transcript or a judge's verdict.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Serialize;

use super::{Item, Reviewable, Subject, all_items};
use crate::experiment::plan::Trial;
use crate::judge::{Questions, SavedWork};
use crate::record::reviews::Reviews;
use crate::report::page::gallery::Gallery;
use crate::report::page::tasks::Tasks;
use crate::report::page::work::{Presenter, Room, ShownTask, ShownWork};
use crate::report::page::{Page, excerpt, files, json_length};
use crate::trials::flow::task_as_given;
use crate::util::error::{Error, Result};
use crate::util::user_file::USER_FORMAT_VERSION;

/// The page takes no further item once it has this many bytes. An item has all of its pictures, or is not there.
const BUDGET: usize = 48 << 20;
/// A reviewer has to see what a judge would.
const ROOM: Room = Room { files: 200, characters: 200_000 };

pub struct Written {
    pub html: String,
    pub items: usize,
    /// The items that there was no room for.
    pub left_out: usize,
}

#[derive(Default, Serialize)]
struct PageData<'a> {
    format_version: u32,
    reviewer: Option<&'a str>,
    items: Vec<ShownItem>,
    left_out: usize,
    tasks: Tasks,
    /// Items share these.
    works: Vec<ShownWork>,
    pictures: Gallery,
    /// The places of a trial's task and work, by its run's folder and its id.
    #[serde(skip)]
    places: HashMap<(&'a Path, &'a str), (usize, usize)>,
    #[serde(skip)]
    bytes_of_works: usize,
}

#[derive(Serialize)]
struct ShownItem {
    id: String,
    /// `mark`, `compare` or `draft`.
    kind: &'static str,
    #[serde(flatten)]
    questions: Questions,
    task: usize,
    works: Vec<usize>,
    /// Whether it is a drafted case on which the skill should not load.
    is_negative: bool,
}

/// If a `reviewer` is named, the page leaves out the items that the runs already have their answers to.
pub fn page(runs: &[Reviewable], reviewer: Option<&str>) -> Result<Written> {
    let mut items = all_items(runs)?;
    if items.is_empty() {
        return Err(Error::input(format!(
            "{} has nothing to review; that takes ended trials of your own cases, with assertions or a rubric, or in two \
             modes",
            runs[0].run.folder.display()
        )));
    }
    for of in runs {
        let reviews = Reviews::read(&of.run.folder)?;
        let is_answered = |item: &str, question: &str| {
            reviews.on(item, question).iter().any(|mark| Some(&*mark.reviewer) == reviewer && !mark.verdict.is_null())
        };
        items.retain(|item| !item.questions.questions.iter().all(|question| is_answered(&item.id, &question.id)));
    }

    let mut data = PageData { format_version: USER_FORMAT_VERSION, reviewer, ..PageData::default() };
    data.pictures.limit = usize::MAX;
    for item in items {
        if data.bytes_of_works + data.tasks.bytes() + data.pictures.bytes() < BUDGET {
            data.add(item)?;
        } else {
            data.left_out += 1;
        }
    }
    let page = Page {
        title: "Review",
        body: files!("review/body.html"),
        styles: files!("review/review.css"),
        scripts: files!("review/labels.js", "review/item.js", "review/views.js"),
    };
    Ok(Written { html: page.render(&data), items: data.items.len(), left_out: data.left_out })
}

impl<'a> PageData<'a> {
    fn add(&mut self, Item { id, of, mut questions, subject }: Item<'a>) -> Result<()> {
        questions.edit_texts(|text| excerpt(text, ROOM.characters));
        let item = match subject {
            Subject::Work(trials) => {
                let mut task = 0;
                let mut works = Vec::new();
                for trial in trials {
                    let (its_task, work) = self.places_of(of, trial)?;
                    task = its_task;
                    works.push(work);
                }
                let kind = if works.len() == 1 { "mark" } else { "compare" };
                ShownItem { id, kind, questions, task, works, is_negative: false }
            }
            Subject::Drafted(case) => {
                let given = Presenter { gallery: &mut self.pictures, room: ROOM, trial: None }
                    .tree(&case.tree(), &BTreeMap::new())?;
                let task = self.tasks.add(ShownTask { request: excerpt(&case.prompt, ROOM.characters), given });
                ShownItem { id, kind: "draft", questions, task, works: Vec::new(), is_negative: case.is_negative }
            }
        };
        self.items.push(item);
        Ok(())
    }

    fn places_of(&mut self, of: &'a Reviewable, trial: &'a Trial) -> Result<(usize, usize)> {
        let Reviewable { run, cases } = of;
        if let Some(places) = self.places.get(&(&run.folder, &trial.id)) {
            return Ok(*places);
        }
        let task = task_as_given(run, cases, trial)?;
        let saved = SavedWork::read(run, &task, run.settled(trial).expect("only a trial that has ended is reviewed"))?;
        let mut presenter = Presenter::of_trial(run, trial, &mut self.pictures, ROOM);
        let task = presenter.task(&task, &saved)?;
        let work = presenter.work(&saved)?;

        self.bytes_of_works += json_length(&work);
        self.works.push(work);
        let places = (self.tasks.add(task), self.works.len() - 1);
        self.places.insert((&run.folder, &trial.id), places);
        Ok(places)
    }
}
