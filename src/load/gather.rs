//! Makes the cases of an author's suite, and stores the files that they use.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::author_suite::AuthorSuite;
use super::commands::Commands;
use super::dataset;
use super::files::left_out_note;
use super::folders::Folders;
use super::generated::Inputs;
use super::placeholders::Placeholders;
use super::repository::Repositories;
use super::rows::{CaseFile, Row};
use super::step::Step;
use super::suite::LoadedCases;
use crate::experiment::cases::Case;
use crate::experiment::request::Role;
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::process::programs::Programs;
use crate::util::error::Result;

/// One pass over a suite's cases. `generated.rs` and `case/` have more of its methods.
pub struct Gatherer<'a> {
    pub author: &'a AuthorSuite,
    pub settings: &'a Suite,
    pub inputs: Inputs,
    pub commands: Commands<'a>,
    pub folders: Folders,
    pub repositories: Repositories,
    pub placeholders: Placeholders,
    /// What has been made so far.
    pub loaded: LoadedCases,
}

/// Without `programs` no command runs, and what one would give is a stand-in.
pub fn gather(
    author: &AuthorSuite,
    settings: &Suite,
    programs: Option<&Programs>,
    inputs: Inputs,
) -> Result<LoadedCases> {
    // Whatever can be refused without a command is refused before the first.
    let dry_run = Gatherer::new(author, settings, None, inputs).gather()?;
    if programs.is_some() && dry_run.commands.iter().any(|command| !command.sandboxed) {
        return Gatherer::new(author, settings, programs, inputs).gather();
    }
    Ok(dry_run)
}

impl<'a> Gatherer<'a> {
    fn new(author: &'a AuthorSuite, settings: &'a Suite, programs: Option<&'a Programs>, inputs: Inputs) -> Self {
        let commands = Commands {
            programs,
            folder: author.scope.folder(),
            max_seconds: settings.limits.command_seconds,
            listed: Vec::new(),
        };
        Self {
            author,
            settings,
            inputs,
            commands,
            folders: Folders::default(),
            repositories: Repositories::default(),
            placeholders: Placeholders::default(),
            loaded: LoadedCases { notes: author.notes.clone(), ..LoadedCases::default() },
        }
    }

    fn gather(mut self) -> Result<LoadedCases> {
        self.define_operations();
        let mut rows = self.written_rows()?;
        self.learn_parameters(&rows)?;
        self.check_commands(&rows)?;
        rows.extend(self.generated_rows()?);

        let mut places_by_id = HashMap::new();
        for row in &rows {
            let place = &row.fields.place;
            if let Some(first) = places_by_id.insert(&row.id, place) {
                return Err(place.error(format!("the case id {:?} is already used at {first}; rename one", row.id)));
            }
            self.add_case(row)?;
        }
        self.check_cases_together(&rows)?;
        self.loaded.notes.extend(self.folders.notes);
        self.loaded.notes.extend(self.repositories.notes);
        let skips_a_maker = self.commands.listed.iter().any(|command| !command.sandboxed && command.key != "reference");
        self.loaded.has_stand_ins |= self.commands.programs.is_none() && skips_a_maker;
        Ok(LoadedCases { commands: self.commands.listed, ..self.loaded })
    }

    /// Stores each step's definition, with its skill in the variants that are to be run.
    fn define_operations(&mut self) {
        for step in &self.author.steps {
            let mut definition = step.definition.clone();
            for (variant, skill) in step.skills.iter() {
                if self.settings.modes.contains(&variant) {
                    definition.skills.insert(variant, self.loaded.store.add(skill.files.clone()));
                    let source =
                        if variant == Variant::SKILL { "the skill".into() } else { format!("the {variant} skill") };
                    self.loaded.notes.extend(left_out_note(format!("{source} {}", skill.name), &skill.files));
                }
            }
            if !step.has_phrasings()
                && let Some(request) = step.definition.requests.values().next()
            {
                definition.requests =
                    self.settings.requests.iter().map(|name| (name.clone(), request.clone())).collect();
            }
            self.loaded.store.definitions.insert(step.name, definition);
            self.loaded.notes.extend(step.skills.doubts(&self.settings.modes));
        }
        // Steps that share a skill have the same doubts.
        let mut seen = HashSet::new();
        self.loaded.notes.retain(|note| seen.insert(note.clone()));
    }

    /// The suite's tables, and then its datasets' rows.
    fn written_rows(&mut self) -> Result<Vec<Row>> {
        let author = self.author;
        self.folders.hide(&author.file, "the suite");
        let mut rows = Vec::new();
        for (index, table) in author.case_tables.iter().enumerate() {
            rows.push(Row::from_table(table, index, &author.scope)?);
        }
        for name in &self.settings.datasets {
            let path = self.dataset_path(name)?;
            self.folders.hide(&path, "a dataset");
            let file = CaseFile {
                path: &path,
                is_found: author.found_datasets.contains(name),
                suite_scope: &author.scope,
                skill_name: &author.first_step().definition.skill_name,
            };
            rows.extend(file.read(&mut self.loaded.notes)?);
        }
        Ok(rows)
    }

    fn dataset_path(&self, name: &str) -> Result<PathBuf> {
        // Only a flag can give an absolute path, and its file may be anywhere.
        if Path::new(name).is_absolute() {
            return Ok(name.into());
        }
        let place = self.author.top.place_of("datasets");
        let resolved = match self.author.scope.resolve(name) {
            Ok(resolved) => resolved,
            Err(_) if dataset::is_built_in(name) => {
                let problem = format!("the dataset {name} is for the built-in operations; give a file of your own");
                return Err(place.error(problem));
            }
            Err(problem) => return Err(place.error(format!("`datasets` {problem}"))),
        };
        // Messages show the path, so it is spelt as the user spelt the suite's wherever that is the same file.
        let beside_suite = self.author.file.with_file_name("").join(name);
        if beside_suite.canonicalize().is_ok_and(|path| path == resolved) { Ok(beside_suite) } else { Ok(resolved) }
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
    fn check_cases_together(&self, rows: &[Row]) -> Result<()> {
        let top = &self.author.top;
        if self.loaded.cases.is_empty() {
            let remedy = if top.has("generator") { "set `sizes`, or give --size" } else { "add a [[case]]" };
            return Err(top.place.error(format!("the suite has no cases; {remedy}")));
        }
        self.folders.keep_apart(&self.author.skill_folders(), &top.place)?;
        self.check_triggers_agree(rows)?;
        for step in &self.author.steps {
            self.check_tests_are_used(step)?;
            self.check_reference_prints(step)?;
        }
        Ok(())
    }

    /// The cases of a step. There is one for each row, in the same order.
    fn cases_of(&self, step: &Step) -> impl Iterator<Item = &Case> {
        self.loaded.cases.iter().filter(|case| case.operation == step.name)
    }

    /// Refuses a request for which the skill both should and should not load.
    fn check_triggers_agree(&self, rows: &[Row]) -> Result<()> {
        let is_negative = |case: &Case| case.role() == Role::Negative;
        let mut seen = HashMap::new();
        for (case, row) in self.cases_of(self.author.first_step()).zip(rows) {
            let place = &row.fields.place;
            if let Some((earlier_case, earlier_place)) = seen.insert(case.content(), (case, place))
                && is_negative(earlier_case) != is_negative(case)
            {
                return Err(place.error(format!(
                    "the same request is at {earlier_place} with the opposite `should_trigger`; remove one"
                )));
            }
        }
        Ok(())
    }

    fn check_tests_are_used(&self, step: &Step) -> Result<()> {
        let Some(node) = step.fields.get("check_files") else { return Ok(()) };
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
