//! Makes a suite's cases and kit from its source.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::json;

use super::AuthorSuite;
use super::commands::Commands;
use super::files::Folders;
use super::node::{Fields, Node};
use super::placeholders::{INPUT, Placeholders};
use super::repository::Repositories;
use super::rows::{self, Row};
use crate::experiment::request::Role;
use crate::experiment::suite::Suite;
use crate::load::{LoadedCases, dataset};
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};
use crate::util::random::Random;
use crate::util::text::count;

/// Each takes several processes.
const MAX_GENERATED: usize = 100_000;

pub struct Gatherer<'a> {
    pub source: &'a AuthorSuite,
    pub suite: &'a Suite,
    pub commands: Commands<'a>,
    pub folders: Folders,
    pub repositories: Repositories,
    pub placeholders: Placeholders,
    pub inputs: LoadedCases,
}

impl AuthorSuite {
    pub fn gather(&self, suite: &Suite, programs: Option<&Programs>) -> Result<LoadedCases> {
        // Whatever can be refused without a command is refused before the first.
        let listed = self.gather_once(suite, None)?;
        let must_run = programs.is_some() && listed.commands.iter().any(|command| !command.sandboxed);
        if must_run { self.gather_once(suite, programs) } else { Ok(listed) }
    }

    fn gather_once(&self, suite: &Suite, programs: Option<&Programs>) -> Result<LoadedCases> {
        let mut gatherer = Gatherer {
            source: self,
            suite,
            commands: Commands {
                programs,
                folder: self.scope.folder(),
                seconds: suite.limits.command_seconds,
                listed: Vec::new(),
            },
            folders: Folders::default(),
            repositories: Repositories::default(),
            placeholders: Placeholders(BTreeSet::from([INPUT.into()])),
            inputs: LoadedCases { notes: self.notes.clone(), ..LoadedCases::default() },
        };
        gatherer.define();
        let mut rows = gatherer.written()?;
        for fields in rows.iter().map(|(row, _)| &row.fields).chain([&self.top]) {
            let parameters = fields.get("parameters").map_or(Ok(Vec::new()), Node::members)?;
            gatherer.placeholders.0.extend(parameters.into_iter().map(|parameter| parameter.key));
        }
        let tables = self.steps.iter().map(|step| &step.fields).chain(rows.iter().map(|(row, _)| &row.fields));
        let commands =
            tables.chain([&self.top]).flat_map(|fields| ["reference", "generator", "check"].map(|key| fields.get(key)));
        commands.flatten().try_for_each(|node| gatherer.placeholders.check_command(node))?;
        rows.extend(gatherer.generated()?);

        let mut first_seen = HashMap::new();
        for (row, size) in &rows {
            if let Some(first) = first_seen.insert(&row.id, &row.fields.place) {
                return Err(row
                    .fields
                    .place
                    .error(format!("the case id {:?} is already used at {first}; rename one", row.id)));
            }
            gatherer.add(row, *size)?;
        }
        gatherer.check_whole(&rows)?;
        Ok(LoadedCases { commands: gatherer.commands.listed, ..gatherer.inputs })
    }
}

impl Gatherer<'_> {
    fn define(&mut self) {
        let (LoadedCases { store, notes, .. }, modes) = (&mut self.inputs, &self.suite.modes);
        for step in &self.source.steps {
            let mut definition = step.definition.clone();
            let used = step.skills.0.iter().filter(|(mode, _)| modes.contains(mode));
            definition.skills = used.map(|(mode, (_, skill))| (*mode, store.add(skill.files.clone()))).collect();
            if let Some(only) = step.definition.requests.values().next().filter(|_| !step.has_phrasings()) {
                definition.requests = self.suite.requests.iter().map(|name| (name.clone(), only.clone())).collect();
            }
            store.definitions.insert(step.name, definition);
            notes.extend(step.skills.doubts(modes));
        }
        notes.dedup();
    }

    /// The suite's tables and then its datasets' rows, none of which has a size.
    fn written(&mut self) -> Result<Vec<(Row, Option<usize>)>> {
        let (source, suite) = (self.source, self.suite);
        self.folders.hide(&source.file, "the suite");
        let tables = source.cases.iter().enumerate().map(|(index, table)| Row::from_table(table, index, &source.scope));
        let mut rows: Vec<_> = tables.collect::<Result<_>>()?;
        for name in &suite.datasets {
            let place = source.top.get("datasets").map_or(&source.top.place, |node| &node.place);
            let path = match source.scope.resolve(name) {
                _ if Path::new(name).is_absolute() => name.into(),
                Ok(path) if source.file.with_file_name("").join(name).canonicalize().is_ok_and(|same| same == path) => {
                    source.file.with_file_name("").join(name)
                }
                Ok(path) => path,
                Err(_) if dataset::BUILT_IN.iter().any(|(known, _)| known == name) => {
                    return Err(place
                        .error(format!("the dataset {name} is for the built-in operations; give a file of your own")));
                }
                Err(problem) => return Err(place.error(format!("`datasets` {problem}"))),
            };
            self.folders.hide(&path, "a dataset");
            let (is_found, skill_name) = (source.found.contains(name), &source.steps[0].definition.skill_name);
            rows.extend(rows::read(&path, is_found, &source.scope, skill_name, &mut self.inputs.notes)?);
        }
        Ok(rows.into_iter().map(|row| (row, None)).collect())
    }

    fn generated(&mut self) -> Result<Vec<(Row, Option<usize>)>> {
        let (source, suite) = (self.source, self.suite);
        let generator = source.top.get("generator");
        let place = generator.map_or(&source.top.place, |node| &node.place);
        if suite.sizes.len().saturating_mul(suite.cases) > MAX_GENERATED {
            return Err(place.error(format!("the suite would generate over {MAX_GENERATED} cases; lower `cases`")));
        }
        let mut rows = Vec::new();
        for &size in &suite.sizes {
            let mut inputs = BTreeSet::new();
            for index in 0..suite.cases {
                let (id, input) = match (generator, source.steps[0].definition.built_in) {
                    (Some(node), _) => self.generate(node, size, index)?,
                    (None, Some(operation)) => {
                        let (id, input) = suite.generator().input(operation, size, index)?;
                        (id, crate::experiment::cases::one_item_a_line(&input))
                    }
                    (None, None) => return Err(Error::input("sizes need a `generator` in the suite; add one")),
                };
                let fields =
                    Fields::of(&Node::from_json(place.clone(), "case", &json!({ "input": input }).to_string()))?;
                rows.push((Row { id, fields, scope: source.scope.clone(), is_eval: false, shared: None }, Some(size)));
                inputs.insert(input);
            }
            if inputs.len() < suite.cases {
                let (cases, distinct) = (count(suite.cases, "case"), count(inputs.len(), "distinct input"));
                self.inputs
                    .notes
                    .push(format!("The {cases} of size {size} have {distinct}. Does the generator use $SEED?"));
            }
        }
        Ok(rows)
    }

    fn generate(&mut self, node: &Node, size: usize, index: usize) -> Result<(String, String)> {
        let id = format!("n{size}-s{}-{}", self.suite.seed, index + 1);
        // Every language's generators take 31 bits.
        let seed = Random::new(self.suite.seed, &id).bits() >> 33;
        let (subject, variables) =
            (format!("SIZE={size} SEED={seed}"), [("SIZE", size.to_string()), ("SEED", seed.to_string())]);
        match self.commands.output(node, &subject, &variables, b"")? {
            Some(input) if input.trim().is_empty() => {
                Err(node.error(format!("printed nothing for {subject}; print the input")))
            }
            input => Ok((id, input.unwrap_or(subject))),
        }
    }

    /// What shows only in all the cases together.
    fn check_whole(&mut self, rows: &[(Row, Option<usize>)]) -> Result<()> {
        let (source, cases) = (self.source, &self.inputs.cases);
        if cases.is_empty() {
            let remedy =
                if source.top.get("generator").is_some() { "set `sizes`, or give --size" } else { "add a [[case]]" };
            return Err(source.top.place.error(format!("the suite has no cases; {remedy}")));
        }
        let skills = source.steps.iter().flat_map(|step| step.skills.0.values());
        self.folders.keep_apart(&skills.map(|(folder, _)| folder.as_path()).collect::<Vec<_>>(), &source.top.place)?;

        let mut seen = HashMap::new();
        for (case, (row, _)) in cases.iter().filter(|case| case.operation == source.steps[0].name).zip(rows) {
            let (is_negative, place) = (case.role() == Role::Negative, &row.fields.place);
            if let Some((_, first)) =
                seen.insert(case.content(), (is_negative, place)).filter(|(other, _)| *other != is_negative)
            {
                return Err(place
                    .error(format!("the same request is at {first} with the opposite `should_trigger`; remove one")));
            }
        }
        for step in &source.steps {
            let is_checked = cases.iter().any(|case| case.operation == step.name && case.check().is_some());
            let has_check = is_checked || step.fields.get("check").is_some();
            if let Some(node) = step.fields.get("check_files").filter(|_| !has_check) {
                return Err(node.error("is for a check, and no case has one; add `check`"));
            }
            let own = cases.iter().filter(|case| case.operation == step.name && case.has_input());
            let answers: Vec<_> = own.filter_map(|case| case.expected()?.ok()).collect();
            let is_silent = self.commands.programs.is_some()
                && !answers.is_empty()
                && answers.iter().all(|answer| answer.trim().is_empty());
            if let Some(node) = step.fields.get("reference").filter(|_| is_silent) {
                return Err(node.error("printed nothing for any case; print the answer on standard output"));
            }
        }
        Ok(())
    }
}
