//! Turns the documents and pages of a run's trials into pictures and text, which the run keeps.
//!
//! This file chooses what to render, and `sandboxed.rs` runs the renderers. `docs/internals/judging.md` describes it.

mod sandboxed;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::flow::task_as_given;
use crate::agent::image;
use crate::experiment::plan::{Cases, Purpose, Trial};
use crate::load::files::is_in_history;
use crate::process::programs::Programs;
use crate::record::renderings::{ArtifactKind, Problem, Rendering, Renderings};
use crate::record::{Run, TrialFolder};
use crate::sandbox::SandboxKind;
use crate::util::cancel::Cancel;
use crate::util::error::Result;
use crate::util::text::count;
use crate::util::tree::Tree;
use sandboxed::{Output, Sandboxed};

/// The most of a trial's own files that are rendered, and the most of those that it was given.
const MOST_MADE: usize = 12;
const MOST_GIVEN: usize = 4;
const UNPOISONED: &str = "no thread panics while it holds the lock";

pub struct Renderer<'a> {
    /// `None` takes the best that works here.
    pub sandbox: Option<SandboxKind>,
    pub programs: &'a Programs,
    /// Where the copies of workspaces are made.
    pub scratch: PathBuf,
    pub cancel: Cancel,
    pub announce: fn(&str),
}

impl Renderer<'_> {
    /// Renders what the run's ended trials lack. Returns whether every file has been rendered or found broken.
    pub fn render(&self, run: &Run, cases: &Cases) -> Result<bool> {
        if run.purpose() != Purpose::Measuring {
            return Ok(true);
        }
        let may_have_files = |trial: &&Trial| {
            trial.arm.operation.built_in().is_none() && run.settled(trial).is_some_and(|row| row.was_attempted())
        };
        let trials: Vec<_> = run.trials().iter().filter(may_have_files).collect();
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(trials.len());
        let pass = Pass { run, cases, sandboxed: Sandboxed::new(self, run), queue: Mutex::new(trials) };
        let mut reasons = BTreeSet::new();
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| pass.work())).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect(UNPOISONED).map(|own| reasons.extend(own)))
        })?;
        for reason in &reasons {
            (self.announce)(&format!(
                "warning: some files have no pictures, since {reason}. That does not count against an agent. Mend it, \
                 and `skillgauge render` tries again."
            ));
        }
        Ok(reasons.is_empty())
    }
}

/// One pass over a run.
struct Pass<'a> {
    run: &'a Run,
    cases: &'a Cases,
    sandboxed: Sandboxed<'a>,
    queue: Mutex<Vec<&'a Trial>>,
}

impl Pass<'_> {
    /// Renders trials until none is left. Returns the reasons for which files were not rendered.
    fn work(&self) -> Result<BTreeSet<String>> {
        let mut reasons = BTreeSet::new();
        loop {
            let Some(trial) = self.queue.lock().expect(UNPOISONED).pop() else { return Ok(reasons) };
            let folder = self.run.trial_folder(trial);
            let earlier = folder.renderings()?;
            let renderings = self.render_trial(trial, &earlier)?;
            if renderings != earlier {
                folder.keep_renderings(&renderings)?;
            }
            let all = renderings.made.values().chain(renderings.given.values());
            reasons.extend(all.filter_map(Rendering::why_not_rendered).map(String::from));
            reasons.remove(&too_many());
        }
    }

    fn render_trial(&self, trial: &Trial, earlier: &Renderings) -> Result<Renderings> {
        let folder = self.run.trial_folder(trial);
        let task = task_as_given(self.run, self.cases, trial)?;
        let given = task.starting_files();
        let kept = folder.kept_files()?;
        let mut made = kept.links_and_folders;
        for (path, file) in kept.files {
            made.insert(path.to_string_lossy().into_owned(), file);
        }

        let mut renderings = Renderings::default();
        for (place, (name, bytes)) in artifacts(&made).into_iter().enumerate() {
            let render = || {
                if ArtifactKind::of(name) == Some(ArtifactKind::Image) && !is_image(bytes) {
                    return Ok(Output::of(Problem::Broken("is not a whole image".into())));
                }
                if place >= MOST_MADE {
                    return Ok(Output::of(Problem::NotRendered(too_many())));
                }
                // A page may use the files that the trial started with.
                self.sandboxed.render(name, &[&given, &made])
            };
            renderings.made.insert(name.into(), rendering(&folder, bytes, earlier.made.get(name), render)?);
        }

        // A judge has to read these too, to tell whether the work is true to them.
        if task.case().is_some_and(|case| case.criteria().is_some()) {
            let mut documents = artifacts(&given);
            documents.retain(|(name, _)| ArtifactKind::of(name) == Some(ArtifactKind::Document));
            for (name, bytes) in documents.into_iter().take(MOST_GIVEN) {
                let render = || self.sandboxed.render_once(name, &given);
                renderings.given.insert(name.into(), rendering(&folder, bytes, earlier.given.get(name), render)?);
            }
        }
        Ok(renderings)
    }
}

fn too_many() -> String {
    format!("only {} of a trial are rendered", count(MOST_MADE, "file"))
}

/// The files that cannot be looked at as they are. Those nearest the top come first.
fn artifacts(files: &Tree) -> Vec<(&str, &[u8])> {
    let mut found = BTreeMap::new();
    for (name, file) in files.iter() {
        let needs_rendering = match ArtifactKind::of(name) {
            Some(ArtifactKind::Document | ArtifactKind::Markup) => true,
            Some(ArtifactKind::Image) => !is_image(&file.bytes) || is_too_large_for_a_model(&file.bytes),
            None => false,
        };
        if needs_rendering && !is_in_history(name) {
            found.insert((Path::new(name).components().count(), name), (name.as_str(), &*file.bytes));
        }
    }
    found.into_values().collect()
}

/// A PNG or a JPEG that was cut short lacks the mark of its end.
fn is_image(bytes: &[u8]) -> bool {
    let end: &[u8] = match image::media_type(bytes) {
        Some("image/png") => b"IEND",
        Some("image/jpeg") => b"\xFF\xD9",
        Some(_) => b"",
        None => return false,
    };
    imagesize::blob_size(bytes).is_ok() && memchr::memmem::rfind(bytes, end).is_some()
}

fn is_too_large_for_a_model(bytes: &[u8]) -> bool {
    bytes.len() as u64 > image::MAX_BYTES || image::check_dimensions(bytes).is_err()
}

/// The `earlier` one if it still stands, or else a new one, whose pictures are saved in `folder`.
fn rendering(
    folder: &TrialFolder,
    file: &[u8],
    earlier: Option<&Rendering>,
    render: impl Fn() -> Result<Output>,
) -> Result<Rendering> {
    let of = Rendering::hash_of(file);
    if let Some(earlier) = earlier
        && earlier.of == of
        && earlier.why_not_rendered().is_none()
    {
        return Ok(earlier.clone());
    }
    let Output { mut rendering, images } = render()?;
    for (picture, image) in rendering.pictures.iter_mut().zip(images) {
        *picture = folder.keep_picture(&picture.label, &image.bytes, image.extension())?;
    }
    Ok(Rendering { of, ..rendering })
}
