//! Turns a finished draft into a suite: sifts its cases, proves that the rest load, and puts them in place.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::value::RawValue;

use super::answers::{DRAFT_FILE, Drafted, REVIEW_FILE, Verdict, Written, read_draft, read_review};
use super::leaks::Screen;
use super::passages::Words;
use super::suite_text::{self, Kept};
use super::{ARTIFACT, TASKS, is_review, skill_above};
use crate::author::lint::Secrets;
use crate::experiment::cases::Case;
use crate::experiment::names::{EVALS_FOLDER, SUITE_FILE};
use crate::experiment::plan::Trial;
use crate::experiment::skills::Skill;
use crate::load::skill_folder::read_skill;
use crate::load::{LoadedCases, read_unsaved_suite};
use crate::record::Run;
use crate::util::encoding::read_text;
use crate::util::error::{Error, IoContext, Result};
use crate::util::text::clip;
use crate::util::tree::Tree;
use crate::util::user_file::USER_FORMAT_VERSION;
use crate::workspace::Task;

const REJECTED_FILE: &str = "rejected.json";

pub struct Finished {
    /// None if no case was kept.
    pub suite: Option<PathBuf>,
    pub tasks: usize,
    pub negatives: usize,
    pub rejected: Vec<Rejected>,
    pub rejected_file: PathBuf,
}

#[derive(Serialize)]
pub struct Rejected {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    artifact: Option<String>,
    pub reasons: Vec<Reason>,
    /// As the model wrote it.
    case: Box<RawValue>,
}

#[derive(Serialize)]
pub struct Reason {
    /// `program`, or `model` for the review.
    pub by: &'static str,
    pub kind: &'static str,
    pub reason: String,
}

impl Reason {
    fn ours(kind: &'static str, reason: impl AsRef<str>) -> Self {
        Self { by: "program", kind, reason: clip(reason.as_ref(), 400) }
    }
}

/// Writes the suite and the rejected cases beside `run`, whose trials have all ended. It can be repeated.
pub fn finish(run: &Run) -> Result<Finished> {
    let found = run.folder.canonicalize().cannot("read", &run.folder)?;
    let moved = || Error::input(format!("{} is no longer in a skill's evals/; move it back", run.folder.display()));
    let (folder, skill_folder) = found.parent().and_then(|out| Some((out, skill_above(out)?))).ok_or_else(moved)?;
    // Messages keep the user's spelling of the path where they can.
    let out = run.folder.parent().filter(|out| out.canonicalize().is_ok_and(|out| out == folder)).unwrap_or(folder);

    let (skill, cases) = (read_skill(skill_folder)?, run.cases()?);
    let mut sieve = Sieve {
        screen: Screen::new(&skill),
        skill: &skill,
        proving: Proving::new(skill_folder)?,
        requests: HashMap::new(),
        kept: Vec::new(),
        rejected: Vec::new(),
    };
    for review in run.trials().iter().filter(|trial| is_review(&trial.arm)) {
        let (draft, written) =
            answer(run, run.trial(review.after.as_deref().unwrap_or_default())?, DRAFT_FILE, read_draft)?;
        let (_, verdicts) = answer(run, review, REVIEW_FILE, |bytes| read_review(bytes, &draft))?;
        sieve.sift(&Task::bare(review, &cases)?, written.into_iter().zip(verdicts))?;
    }

    let Sieve { proving, kept, rejected, .. } = sieve;
    #[derive(Serialize)]
    struct List<'a> {
        format_version: u32,
        rejected: &'a [Rejected],
    }
    let (rejected_file, list) =
        (out.join(REJECTED_FILE), List { format_version: USER_FORMAT_VERSION, rejected: &rejected });
    let mut files = vec![(rejected_file.clone(), serde_json::to_string_pretty(&list).expect("it is JSON") + "\n")];
    let suite = (!kept.is_empty()).then(|| out.join(SUITE_FILE));
    if let Some(path) = &suite {
        proving.load(&kept)?.map_err(|problem| Error::input(format!("the drafted suite does not load: {problem}")))?;
        files.push((path.clone(), suite_text::suite(&kept)));
    }
    place(out, files)?;
    let negatives = kept.iter().filter(|one| one.case.is_negative).count();
    Ok(Finished { suite, tasks: kept.len() - negatives, negatives, rejected, rejected_file })
}

type Reading<T> = std::result::Result<T, String>;

fn answer<T>(run: &Run, trial: &Trial, name: &str, read: impl Fn(&[u8]) -> Reading<T>) -> Result<(Vec<u8>, T)> {
    let path = run.trial_folder(trial).files().join(name);
    let found = run.left_file(trial, name).ok_or("is gone".to_owned()).and_then(|bytes| Ok((read(&bytes)?, bytes)));
    let (value, bytes) =
        found.map_err(|problem| Error::damaged_run(format!("{} {problem}; restore it", path.display())))?;
    Ok((bytes, value))
}

struct Sieve<'a> {
    skill: &'a Skill,
    screen: Screen<'a>,
    proving: Proving,
    /// The ids of the kept cases, by what an agent gets.
    requests: HashMap<(String, String), String>,
    kept: Vec<Kept>,
    rejected: Vec<Rejected>,
}

impl Sieve<'_> {
    /// Keeps the cases of one draft that pass both our checks and the review.
    fn sift(&mut self, task: &Task, cases: impl Iterator<Item = (Written, (Verdict, String))>) -> Result<()> {
        let parameter = |name| task.parameter(name);
        let (artifact, mut files) = (parameter(ARTIFACT).map(str::to_owned), task.fixture().clone());
        files.retain(|path, _| Path::new(path).starts_with(ARTIFACT));
        let tasks: usize = parameter(TASKS).and_then(|number| number.parse().ok()).unwrap_or_default();
        // Several requests for one artifact would be counted as so many independent cases.
        let mut room = [tasks, if artifact.is_some() { 0 } else { tasks }];

        for (Written { id, json, case }, (verdict, reason)) in cases {
            let case = case.map(|case| Kept { id: self.free_id(&id), artifact: artifact.clone(), case });
            let mut reasons = match &case {
                Ok(one) => Vec::from_iter(self.objection(one, &files)?),
                Err(problem) => vec![Reason::ours("unusable", problem)],
            };
            reasons.extend((verdict != Verdict::Keep).then(|| Reason { by: "model", kind: verdict.name(), reason }));
            if let Some(one) = case.ok().filter(|_| reasons.is_empty()) {
                let room = &mut room[usize::from(one.case.is_negative)];
                if *room > 0 {
                    *room -= 1;
                    self.requests.insert(request(&one.case), one.id.clone());
                    self.kept.push(one);
                    continue;
                }
                reasons.push(Reason::ours("surplus", "it is more than was asked for"));
            }
            self.rejected.push(Rejected { id, artifact: artifact.clone(), reasons, case: json });
        }
        Ok(())
    }

    fn objection(&self, one: &Kept, artifact: &Tree) -> Result<Option<Reason>> {
        if let Some(leak) = self.screen.leak(&one.case, artifact) {
            return Ok(Some(Reason::ours("leaking", leak)));
        } else if let Some(first) = self.requests.get(&request(&one.case)) {
            return Ok(Some(Reason::ours("surplus", format!("it is the same request as {first}"))));
        }
        Ok(match self.proving.load(std::slice::from_ref(one))? {
            Err(problem) => Some(Reason::ours("unusable", format!("it would not load: {problem}"))),
            Ok(inputs) => Secrets::of_cases(&inputs.cases, &inputs.store).leaks(self.skill).first().map(|warning| {
                let (file, line) = (warning.file.display(), warning.line);
                Reason::ours("leaking", format!("its expected_output is in the skill, at {file}:{line}"))
            }),
        })
    }

    /// A short, plain id that no kept case has.
    fn free_id(&self, written: &str) -> String {
        let plain: String = Words::of(written).joined().replace(' ', "-").chars().take(48).collect();
        let plain = if plain.is_empty() { "case" } else { plain.trim_end_matches('-') };
        let mut ids = (1..).map(|number| if number == 1 { plain.to_owned() } else { format!("{plain}-{number}") });
        ids.find(|id| self.kept.iter().all(|one| one.id != *id)).expect("some number is free")
    }
}

fn request(case: &Drafted) -> (String, String) {
    (Words::of(&case.prompt).joined(), case.tree().hash())
}

/// A passing folder in a skill's `evals/`, where a suite loads just as it will in its place.
pub struct Proving(tempfile::TempDir);

impl Proving {
    /// Fails if no suite would load there, so that no case gets the blame.
    pub fn new(skill_folder: &Path) -> Result<Self> {
        let evals = skill_folder.join(EVALS_FOLDER);
        let folder = fs::create_dir_all(&evals).and_then(|()| tempfile::tempdir_in(&evals));
        let this = Self(folder.cannot("write to", &evals)?);
        let case = Drafted { prompt: "Hello.".into(), ..Drafted::default() };
        this.load(&[Kept { id: "trial".into(), artifact: None, case }])?.map(|_| this).map_err(Error::input)
    }

    /// What a suite of these cases comes to, or why it is refused.
    fn load(&self, kept: &[Kept]) -> Result<Reading<LoadedCases>> {
        let inputs =
            match read_unsaved_suite(self.0.path(), &suite_text::suite(kept)).and_then(|suite| suite.cases(None)) {
                Ok(inputs) => inputs,
                Err(error) => return Ok(Err(error.message().to_owned())),
            };
        let is_same = |(loaded, Kept { case, .. }): (&Case, &Kept)| {
            // The loader lists, after the prompt, the files that it does not name.
            loaded.prompt.as_ref().is_some_and(|prompt| prompt.starts_with(&case.prompt))
                && loaded.criteria().cloned().unwrap_or_default() == case.criteria
                && *inputs.store.tree(&loaded.files) == case.tree()
                && !loaded.is_graded()
                && loaded.parameters.is_empty()
        };
        let are_same = inputs.cases.len() == kept.len() && inputs.cases.iter().zip(kept).all(is_same);
        Ok(if are_same && inputs.commands.is_empty() { Ok(inputs) } else { Err("its text would change".into()) })
    }
}

/// Writes the files that are not there yet, each whole, and none if one would replace other text.
fn place(folder: &Path, mut files: Vec<(PathBuf, String)>) -> Result<()> {
    files.retain(|(path, text)| {
        !read_text(path).is_ok_and(|old| old.replace("\r\n", "\n") == text.replace("\r\n", "\n"))
    });
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::input(format!(
            "{} differs from the draft, and is left as it is. To get the draft's, move it away and repeat this command",
            path.display()
        )));
    }
    let write = |path: &Path, text: &str| {
        let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_data())?;
        file.persist_noclobber(path).map(drop).map_err(std::io::Error::from)
    };
    files.iter().try_for_each(|(path, text)| write(path, text).cannot("write", path))
}
