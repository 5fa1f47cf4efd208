//! Reads the skills that `eval` is to measure. All are read before any is run.

use std::path::{Path, PathBuf};

use skillgauge::internal::author::eval::library::Library;
use skillgauge::internal::author::eval::{DEFAULT_ROUNDS, Settings, Subject};
use skillgauge::internal::experiment::arm;
use skillgauge::internal::experiment::plan::Planned;
use skillgauge::internal::experiment::skills::Skill;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::history::History;
use skillgauge::internal::util::error::{Error, ErrorKind, Result};
use skillgauge::internal::util::text::{count, some_of, visible, visible_lines};

use super::Eval;
use crate::agents::no_agent;
use crate::output;
use crate::running::Runtime;

pub struct Loaded<'a> {
    pub out: PathBuf,
    /// There is at least one.
    pub subjects: Vec<Subject<'a>>,
    /// The names of their folders in `out`, if they are a library's.
    pub names_in_library: Option<Vec<String>>,
}

/// One round of a suite.
struct Round {
    suite: LoadedSuite,
    planned: Planned,
    most_rounds: usize,
}

impl Eval {
    pub(super) fn load<'a>(&self, library: Option<&'a Library>) -> Result<Loaded<'a>> {
        match library {
            Some(library) => self.load_library(library),
            None => self.load_one(self.read(&self.trials.suite)?),
        }
    }

    pub(super) fn load_one<'a>(&self, suite: LoadedSuite) -> Result<Loaded<'a>> {
        let round = self.round_of(suite)?;
        let out = self.out(&round.suite.settings.name);
        let subject = self.subject(round, 1, History { folder: out.clone() }, Vec::new())?;
        Ok(Loaded { out, subjects: vec![subject], names_in_library: None })
    }

    pub(super) fn read(&self, path: &str) -> Result<LoadedSuite> {
        if self.trials.shard.is_some() {
            return Err(Error::input("each round of `eval` needs the results of the last; for --shard, use `run`"));
        }
        let suite = self.agents.apply(self.environment.apply(self.trials.suite_at(path)?))?;
        if suite.is_built_in() {
            return Err(Error::input(format!(
                "`eval` is for your own skill, and {path} has the built-in operations; give a skill's folder, or use `run`"
            )));
        }
        if suite.settings.agents.is_empty() && !self.trials.dry_run {
            return Err(no_agent());
        }
        Ok(suite)
    }

    fn round_of(&self, mut suite: LoadedSuite) -> Result<Round> {
        if self.ablate {
            suite.folder_of_the_skill("--ablate")?;
        }
        let settings = &mut suite.settings;
        let most_rounds = self.trials.factors.trials.unwrap_or(settings.trials.max(DEFAULT_ROUNDS));
        settings.trials = 1;
        settings.stop_when_broken = false;
        if self.ablate {
            settings.modes = vec![Variant::SKILL];
        }
        let has_packagings = settings.modes.iter().any(|mode| mode.is_packaging());
        if has_packagings && self.trials.factors.mode.is_empty() && settings.modes.contains(&Variant::SKILL) {
            settings.modes.retain(|mode| !mode.is_packaging());
            output::note(
                "The skill's packagings are left out; --mode names those to measure, and --packagings chooses one.",
            );
        }
        if !settings.modes.iter().any(|mode| mode.is_contender()) {
            return Err(Error::input("no mode has the skill that is to be measured; add --mode skill"));
        }
        if !self.ablate && !settings.modes.contains(&Variant::NONE) {
            settings.modes.push(Variant::NONE);
        }
        let planned = self.trials.planned(&suite)?;
        Ok(Round { suite, planned, most_rounds })
    }

    fn subject<'a>(
        &self,
        round: Round,
        skills_compared: usize,
        history: History,
        rivals: Vec<&'a Skill>,
    ) -> Result<Subject<'a>> {
        let Round { suite, planned, most_rounds } = round;
        let settings =
            Settings { most_rounds, lift_margin: self.margin(), fresh: self.fresh, skills_compared, aim: self.aim() };
        Subject::new(suite, planned, settings, history, rivals)
    }

    fn load_library<'a>(&self, library: &'a Library) -> Result<Loaded<'a>> {
        let has_several = library.members.len() > 1;
        if has_several && self.trials.factors.are_for_one_skill() {
            return Err(Error::input("--previous and --dataset are for one skill; give its own folder"));
        }
        library.notes.iter().for_each(|note| output::note(visible(note)));
        let mut broken = library.broken.clone();
        let mut without_cases = Vec::new();
        let mut all_skipped = Vec::new();
        let mut rounds = Vec::new();
        for member in &library.members {
            let name = &member.skill.name;
            match output::with_notes_about(name, || self.round_of(self.read(&member.folder.to_string_lossy())?)) {
                Ok(round) => rounds.push((name, round)),
                Err(error) if error.kind() == ErrorKind::NoCases => without_cases.push(visible(name)),
                Err(error) if error.kind() == ErrorKind::AllSkipped => all_skipped.push(error.to_string()),
                Err(error) => broken.push(error),
            }
        }
        self.pass_over(broken, rounds.len())?;
        if rounds.is_empty() && !all_skipped.is_empty() {
            return Err(Error::new(ErrorKind::AllSkipped, all_skipped.join("\n")));
        }
        all_skipped.iter().for_each(|why| output::note(format!("Only a rival: {}", visible(why))));
        if rounds.is_empty() {
            let folder = &self.trials.suite;
            return Err(Error::input(format!("no skill in {folder} has cases; `skillgauge init SKILL` writes some")));
        }
        if !without_cases.is_empty() {
            output::note(format!("These have no cases, and are only rivals: {}.", some_of(&without_cases)));
        }
        if has_several && rounds.iter().any(|(_, round)| round.suite.settings.libraries != [arm::Library::Alone]) {
            return Err(Error::input(
                "a library's skills are each other's rivals; leave out --library and `libraries`",
            ));
        }

        let root = Path::new(&self.trials.suite).canonicalize().unwrap_or_default();
        let out = self.out(&format!("library-{}", root.file_name().unwrap_or_default().to_string_lossy()));
        let names = rounds.iter().map(|(name, _)| name.to_string()).collect();
        let compared = rounds.len();
        let mut subjects = Vec::new();
        for (name, round) in rounds {
            subjects.push(self.subject(round, compared, History::in_library(&out, name), library.rivals_of(name))?);
        }
        Ok(Loaded { out, subjects, names_in_library: Some(names) })
    }

    /// Tries the environments of all of a library's skills, so that a broken one is found before anything is spent. A
    /// skill none of whose cases can be set up is only a rival.
    pub(super) fn try_environments<'a>(&self, loaded: Loaded<'a>, runtime: &Runtime) -> Result<Loaded<'a>> {
        let Some(names) = &loaded.names_in_library else { return Ok(loaded) };
        let programs = Programs::beside_this_program()?;
        let mut kept = Vec::new();
        for (name, mut subject) in names.iter().zip(loaded.subjects) {
            let mut tried = Ok(());
            if subject.has_environment() {
                let options = self.trial_options(runtime, subject.suite(), &loaded.out)?;
                tried = output::with_notes_about(name, || subject.try_environment(options, &programs));
            }
            match tried {
                Ok(()) => kept.push((name.clone(), subject)),
                Err(error) if error.kind() == ErrorKind::AllSkipped => {
                    output::note(format!("Only a rival: {}", visible(&error.to_string())));
                }
                Err(error) => return Err(error.followed_by(format!("\nThat was for the skill {name}."))),
            }
        }
        if kept.is_empty() {
            return Err(Error::new(ErrorKind::AllSkipped, "no skill has a case that could be set up"));
        }
        let (names, subjects) = kept.into_iter().unzip();
        Ok(Loaded { out: loaded.out, subjects, names_in_library: Some(names) })
    }

    /// Names every skill that cannot be read, and goes on without them only if the user has said so.
    fn pass_over(&self, broken: Vec<Error>, sound: usize) -> Result<()> {
        let mut problems: Vec<_> = broken.iter().map(ToString::to_string).collect();
        // A flag that is at fault fails every skill in the same words.
        problems.dedup();
        if problems.is_empty() {
            return Ok(());
        }
        if sound == 0 {
            return Err(Error::input(problems.join("\n")));
        }
        let skills = count(broken.len(), "skill");
        if !self.trials.factors.skip_bad_cases {
            let remedy = "mend them, or pass --skip-bad-cases to go on without what is broken";
            return Err(Error::input(format!("{skills} cannot be read; {remedy}:\n{}", problems.join("\n"))));
        }
        output::note(format!("Skipped {skills} that cannot be read:\n{}", visible_lines(&problems.join("\n"))));
        Ok(())
    }
}
