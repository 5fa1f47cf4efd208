//! Makes the cases of an author's suite, and stores the files that they use.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use super::author_suite::AuthorSuite;
use super::case::OwnPages;
use super::commands::{Command, Commands};
use super::environment::named_files::skill_files_in_servers;
use super::environment::{EnvironmentReader, WrittenEnvironment};
use super::folders::Folders;
use super::generated::Inputs;
use super::placeholders::Placeholders;
use super::remarks::Remarks;
use super::repository::Repositories;
use super::rows::{Row, WrittenRows};
use super::step::Step;
use super::suite::LoadedCases;
use crate::experiment::cases::Case;
use crate::experiment::request::Role;
use crate::experiment::suite::Suite;
use crate::process::programs::Programs;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::digest;
use crate::util::tree::TreeId;

/// One pass over a suite's cases. `case_files.rs`, `generated.rs`, `staged_skills.rs` and `case/` have more of its methods.
pub struct Gatherer<'a> {
    pub author: &'a AuthorSuite,
    pub settings: &'a Suite,
    pub environment: &'a WrittenEnvironment,
    pub inputs: Inputs,
    pub commands: Commands<'a>,
    pub folders: Folders,
    pub repositories: Repositories,
    pub placeholders: Placeholders,
    pub own_pages: OwnPages<'a>,
    pub remarks: Remarks,
    /// The stored copy of each folder of cases that a `prepare` uses.
    pub suite_folders: HashMap<PathBuf, TreeId>,
    /// What has been made so far.
    pub loaded: LoadedCases,
}

/// The error of each written row that is to be skipped as broken, by its position.
type BrokenRows = BTreeMap<usize, Error>;

/// Without `programs` no command runs, and what one would give is a stand-in.
pub fn gather(
    author: &AuthorSuite,
    settings: &Suite,
    environment: &WrittenEnvironment,
    programs: Option<&Programs>,
    inputs: Inputs,
) -> Result<LoadedCases> {
    // Whatever can be refused without a command is refused before the first.
    let mut broken = BrokenRows::new();
    let dry_run = loop {
        // A broken case may have stored files already, so a pass that finds one is done again without it.
        if let Some(loaded) = Gatherer::new(author, settings, environment, None, inputs).gather(&mut broken)? {
            break loaded;
        }
    };
    if programs.is_some() && dry_run.commands.iter().any(Command::makes_cases) {
        let loaded = Gatherer::new(author, settings, environment, programs, inputs).gather(&mut broken)?;
        return Ok(loaded.expect("only a pass that runs no command finds broken rows"));
    }
    Ok(dry_run)
}

pub fn gather_without_cases(
    author: &AuthorSuite,
    settings: &Suite,
    environment: &WrittenEnvironment,
) -> Result<LoadedCases> {
    let mut gatherer = Gatherer::new(author, settings, environment, None, Inputs::Real);
    gatherer.define_operations();
    gatherer.define_environment()?;
    Ok(gatherer.loaded)
}

impl<'a> Gatherer<'a> {
    fn new(
        author: &'a AuthorSuite,
        settings: &'a Suite,
        environment: &'a WrittenEnvironment,
        programs: Option<&'a Programs>,
        inputs: Inputs,
    ) -> Self {
        let commands = Commands {
            programs,
            folder: author.scope.folder(),
            max_seconds: settings.limits.command_seconds,
            listed: Vec::new(),
        };
        Self {
            author,
            settings,
            environment,
            inputs,
            commands,
            folders: Folders::default(),
            repositories: Repositories::default(),
            placeholders: Placeholders::default(),
            own_pages: OwnPages::of(&author.steps),
            remarks: Remarks::default(),
            suite_folders: HashMap::new(),
            loaded: LoadedCases::default(),
        }
    }

    /// `None` if it has added to the `broken` rows.
    fn gather(mut self, broken: &mut BrokenRows) -> Result<Option<LoadedCases>> {
        let mut written = self.written_rows()?;
        self.define_operations();
        self.define_environment()?;
        let has_several = written.rows.len() + written.broken.len() > 1;
        for (id, error) in std::mem::take(&mut written.broken) {
            self.author.bad_cases.allow_skipping(&error, has_several)?;
            written.skipped.add_broken(id, error);
        }
        let mut positions = Vec::new();
        let mut rows = Vec::new();
        for (position, row) in std::mem::take(&mut written.rows).into_iter().enumerate() {
            if let Some(error) = broken.get(&position) {
                written.skipped.add_broken(row.id, error.clone());
            } else {
                positions.push(position);
                rows.push(row);
            }
        }
        self.learn_parameters(&rows)?;
        self.check_commands(&rows)?;
        rows.extend(self.generated_rows()?);

        let known_broken = broken.len();
        self.add_cases(&rows, &mut |gatherer, index, error| {
            // A generated case, or a command that fails, shows a fault of the whole suite.
            let Some(&position) = positions.get(index).filter(|_| gatherer.commands.programs.is_none()) else {
                return Err(error);
            };
            gatherer.author.bad_cases.allow_skipping(&error, has_several)?;
            broken.insert(position, error);
            Ok(())
        })?;
        if broken.len() > known_broken {
            return Ok(None);
        }
        self.check_cases_together(&written)?;
        Ok(Some(self.finish(written)))
    }

    /// `on_broken` is given the index and the error of each row that cannot be used.
    fn add_cases(&mut self, rows: &[Row], on_broken: &mut dyn FnMut(&Self, usize, Error) -> Result<()>) -> Result<()> {
        let mut places_by_id = HashMap::new();
        // The index of the first row with each request, and whether that is a negative.
        let mut requests = HashMap::new();
        for (index, row) in rows.iter().enumerate() {
            let place = &row.fields.place;
            let first_case = self.loaded.cases.len();
            let added = match places_by_id.insert(&row.id, place) {
                Some(first) => {
                    Err(place.error(format!("the case id {:?} is already used at {first}; rename one", row.id)))
                }
                None => self.add_case(row),
            };
            if let Err(error) = added {
                on_broken(self, index, error)?;
                continue;
            }
            let case = &self.loaded.cases[first_case];
            let is_negative = case.role() == Role::Negative;
            let &mut (earlier, was_negative) = requests.entry(digest([case.content()])).or_insert((index, is_negative));
            if was_negative != is_negative {
                for (one, other) in [(index, earlier), (earlier, index)] {
                    let other = &rows[other].fields.place;
                    let problem =
                        format!("the same request is at {other} with the opposite `should_trigger`; remove one");
                    on_broken(self, one, rows[one].fields.place.error(problem))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn environment_reader(&mut self) -> EnvironmentReader<'_, 'a> {
        EnvironmentReader {
            written: self.environment,
            scope: &self.author.scope,
            folders: &mut self.folders,
            commands: &mut self.commands,
            store: &mut self.loaded.store,
        }
    }

    /// Stores the suite's environment, and gives each step the toolboxes that it names.
    fn define_environment(&mut self) -> Result<()> {
        self.loaded.store.environment = self.environment_reader().read()?;
        for step in &self.author.steps {
            if let Some(node) = step.fields.get("toolboxes") {
                let toolboxes = self.environment_reader().toolboxes_of_step(node)?;
                let definition = self.loaded.store.definitions.get_mut(&step.name).expect("every step is defined");
                definition.toolboxes = Some(toolboxes);
            }
        }
        Ok(())
    }

    fn finish(mut self, written: WrittenRows) -> LoadedCases {
        let mut notes = written.skipped.notes();
        notes.extend(self.leak_warnings());
        notes.extend(skill_files_in_servers(&self.loaded.store));
        notes.extend(self.unread_notes());
        notes.append(&mut self.loaded.notes);
        notes.extend(written.notes());
        self.remarks.extend(written.remarks);
        notes.extend(self.remarks.notes());
        notes.extend(self.folders.notes);
        notes.extend(self.repositories.notes);
        // Steps that share a skill have the same doubts.
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));

        let skips_a_maker =
            self.commands.listed.iter().any(|command| command.makes_cases() && command.key != "reference");
        self.loaded.has_stand_ins |= self.commands.programs.is_none() && skips_a_maker;
        LoadedCases { notes, skipped: written.skipped.lines(), commands: self.commands.listed, ..self.loaded }
    }

    fn learn_parameters(&mut self, rows: &[Row]) -> Result<()> {
        for table in rows.iter().map(|row| &row.fields).chain([&self.author.top]) {
            for parameter in table.members("parameters")? {
                self.placeholders.add(parameter.key);
            }
        }
        Ok(())
    }

    /// Refuses a placeholder in any command of a step, a case or the suite.
    fn check_commands(&self, rows: &[Row]) -> Result<()> {
        let step_tables = self.author.steps.iter().map(|step| &step.fields);
        let case_tables = rows.iter().map(|row| &row.fields);
        for table in step_tables.chain(case_tables).chain([&self.author.top]) {
            for key in ["reference", "generator", "check"] {
                if let Some(command) = table.get(key) {
                    self.placeholders.check_command(command)?;
                }
            }
        }
        Ok(())
    }

    /// Refuses what shows only in all the cases together.
    fn check_cases_together(&self, written: &WrittenRows) -> Result<()> {
        let top = &self.author.top;
        if self.loaded.cases.is_empty() && !written.skipped.is_empty() {
            let reasons = written.skipped.notes().join(" ");
            let name = &self.author.first_step().definition.skill_name;
            let kind = if written.skipped.has_broken() { ErrorKind::Input } else { ErrorKind::AllSkipped };
            let message = format!("every case of {name} is skipped, so there is nothing to run. {reasons}");
            return Err(Error::new(kind, message));
        }
        if self.loaded.cases.is_empty() {
            let remedy = if top.has("generator") { "set `sizes`, or give --size" } else { "add a [[case]]" };
            return Err(top.place.error(format!("the suite has no cases; {remedy}")));
        }
        self.folders.keep_apart(&self.author.skill_folders(), &top.place)?;
        for step in &self.author.steps {
            self.check_tests_are_used(step)?;
            self.check_reference_prints(step)?;
        }
        Ok(())
    }

    fn cases_of(&self, step: &Step) -> impl Iterator<Item = &Case> {
        self.loaded.cases.iter().filter(|case| case.operation == step.name)
    }

    fn check_tests_are_used(&self, step: &Step) -> Result<()> {
        let Some(node) = step.fields.first_of(&["check_files", "check_passes_untouched"]) else { return Ok(()) };
        if step.fields.has("check") || self.cases_of(step).any(|case| case.check().is_some()) {
            return Ok(());
        }
        Err(node.error("is for a check, and no case has one; add `check`"))
    }

    fn check_reference_prints(&self, step: &Step) -> Result<()> {
        let Some(node) = step.fields.get("reference") else { return Ok(()) };
        // In a dry run every answer is an empty stand-in.
        if self.commands.programs.is_none() {
            return Ok(());
        }
        let cases_with_input = self.cases_of(step).filter(|case| case.has_input());
        let answers: Vec<_> = cases_with_input.filter_map(|case| case.expected()?.ok()).collect();
        if !answers.is_empty() && answers.iter().all(|answer| answer.trim().is_empty()) {
            return Err(node.error("printed nothing for any case; print the answer on standard output"));
        }
        Ok(())
    }
}
