//! Reasons to doubt a report's figures.

mod consensus;
mod pooled;
pub mod scoring;
pub mod trials;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cell::Cell;
use super::data::{Data, Entry};
use crate::experiment::operation::{Definition, Tool};
use crate::experiment::variant::Variant;
use crate::record::relay::RELAY_AGENT;
use crate::record::{EndedBy, Ending, Row, RunKind, TimingSource};
use crate::sandbox::SandboxKind;
use crate::util::text::{clip, count, some_of};

/// The share of an arm's attempts from which faults are many.
const MANY_FAULTS: f64 = 0.1;
/// The pass rate from which a set of cases no longer tells packagings apart.
const SATURATED: f64 = 0.95;

/// The code of the warning with which reports for people open.
pub const MISSING_DEPENDENCY: &str = "missing-dependency";
pub const UNGRADED: &str = "ungraded";
pub const METHOD_UNVERIFIED: &str = "method-unverified";

#[derive(Debug, Serialize)]
pub struct Warning {
    /// What a program that reads the JSON report knows it by.
    pub code: &'static str,
    pub text: String,
}

/// The warnings that apply, in the order in which reports show them.
pub fn warnings(data: &Data, cells: &[Cell]) -> Vec<Warning> {
    let mut warnings = Warnings { data, found: Vec::new() };
    warnings.add(MISSING_DEPENDENCY, trials::missing_dependencies(data));
    warnings.add_on_coverage();
    warnings.add("faults", many_faults(data, cells));
    warnings.add("sandbox-shortcomings", trials::shortcomings(data));
    warnings.add("hosts-refused", trials::refused_hosts(data));
    warnings.add("tools-refused", trials::refused_tools(data));
    warnings.add("user-played", trials::played_user(data));
    warnings.add_on_endings();
    warnings.add_on_use_of_the_skill();
    warnings.add("same-wrong-answer", consensus::same_wrong_answer(data));
    warnings.add("saturated", saturated(data, cells));
    warnings.add("skills-differ", pooled::changed_skills(data));
    warnings.add("operations-differ", pooled::changed_operations(data));
    let changed = &data.changed_graders;
    warnings.add("grading-differs", pooled::changed_cases(data, &changed.programs, "expected answers or checks"));
    warnings.add("criteria-differ", pooled::changed_cases(data, &changed.criteria, "criteria for a judge"));
    warnings.add_on_cases_and_steps();
    warnings.add("settings-differ", pooled::changed_settings(data));
    warnings.add_on_how_trials_ran();
    warnings.found
}

struct Warnings<'a> {
    data: &'a Data<'a>,
    found: Vec<Warning>,
}

impl Warnings<'_> {
    fn add(&mut self, code: &'static str, text: Option<String>) {
        if let Some(text) = text {
            self.found.push(Warning { code, text });
        }
    }

    /// Warns of this many trials, unless there are none. `text` follows their number.
    fn add_count(&mut self, code: &'static str, trials: usize, text: &str) {
        if trials > 0 {
            self.found.push(Warning { code, text: format!("{} {text}", count(trials, "trial")) });
        }
    }

    /// Warns of the trials that meet `test`.
    fn add_for_trials(&mut self, code: &'static str, test: impl Fn(&Entry) -> bool, text: &str) {
        self.add_count(code, self.data.count(test), text);
    }

    /// Warns of the trials on which an agent worked, and which meet `test`.
    fn add_for_attempts(&mut self, code: &'static str, test: impl Fn(&Entry, &Row) -> bool, text: &str) {
        self.add_for_trials(code, |entry| entry.attempt().is_some_and(|row| test(entry, row)), text);
    }

    /// Warns of planned trials that the figures leave out.
    fn add_on_coverage(&mut self) {
        self.add("shard", partial_plan(self.data));
        self.add_for_trials(
            "pending",
            |entry| entry.is_pending(),
            "pending. The figures cover only the rest, and may change.",
        );
        self.add_for_trials("skipped", |entry| entry.skipped, "skipped, above a size at which the arm broke.");
        self.add("cases-skipped", skipped_cases(self.data));
        self.add_count("duplicates", self.data.duplicates, "given more than once, and counted once.");
    }

    fn add_on_endings(&mut self) {
        self.add("refusals", trials::refusals(self.data));
        self.add_for_attempts(
            "limits",
            |_, row| matches!(row.ending, Ending::Limit(_)),
            "ended at a limit. Those are scored as they stood, so the rates hold only under these limits.",
        );
        self.add_for_attempts(
            "model-errors",
            |_, row| row.ending == Ending::ModelError,
            "ended in an error of the model's own, such as a broken tool call or an empty reply. Those are scored as \
             they stood.",
        );
        self.add_for_attempts(
            "retries",
            |_, row| row.retries > 0,
            "had a request sent again. If a reason for that is the model's own doing, the rates are too high.",
        );
        self.add("endings-unrecorded", trials::unrecorded_endings(self.data));
        self.add("other-models", trials::other_models(self.data));
        self.add("models-differ", trials::several_models(self.data));
        self.add_for_attempts(
            "files-lost",
            |_, row| row.lost_files > 0,
            "left files that the run could not keep, so a judge does not see all of the work. The rows' notes name \
             them.",
        );
    }

    fn add_on_use_of_the_skill(&mut self) {
        self.add_for_trials("not-loaded", trials::was_not_loaded, "did not load the skill that was there to be used.");
        self.add_for_trials(
            "false-activation",
            trials::was_loaded_needlessly,
            "loaded the skill on a request that should not load it.",
        );
        self.add_for_trials(
            "load-unknown",
            trials::ended_before_any_load,
            "of a trigger or negative request ended early without the skill. Whether it would have loaded is unknown, \
             so those are in no rate.",
        );
        self.add("steps-not-followed", trials::steps_not_followed(self.data));
    }

    fn add_on_cases_and_steps(&mut self) {
        let data = self.data;
        self.add_for_trials(
            UNGRADED,
            |entry| entry.ungraded() > 0 && entry.trial.arm.is_task(),
            "had no expected answer and no check. Such trials are in no pass rate, but their costs count.",
        );
        self.add_for_trials(
            "not-reached",
            |entry| entry.was_not_reached(),
            "never started, because a required step before them failed. A step's rate counts them as missing, so it \
             is the rate of the flow up to that step.",
        );
        self.add_for_trials(
            "step-alone",
            |entry| entry.trial.given.is_some(),
            "ran as one step alone, and only where another run had reached that step. The whole flow's rate may be \
             lower.",
        );
        self.add_for_attempts(
            "tools-not-enforced",
            |entry, _| is_dispatched(entry) && data.definitions_of(entry.trial.arm.operation).any(limits_tools),
            "had a list of tools, which cannot be enforced on a sub-agent. At most it was asked to run no program.",
        );
        self.add_for_trials(
            "model-written",
            |entry| entry.run.manifest.plan.suite.model_written,
            "had model-written cases, which may differ from what users ask.",
        );
    }

    fn add_on_how_trials_ran(&mut self) {
        self.add_for_attempts(
            "not-ended",
            |_, row| row.ended_by == EndedBy::Answer,
            "ended only by an answer being there. It may still change, and trials that left none are not counted, \
             which flatters the rates. Report each return with `collect --ended`.",
        );
        self.add("relayed", trials::relayed(self.data));
        self.add("reused-model-unknown", trials::reused_of_unknown_model(self.data));
        self.add_for_attempts(
            "paged",
            |_, row| row.relayed.is_some_and(|relayed| relayed.later_pages > 0),
            "had to ask the relay for further pages of a long output. Each can take a reply of the model, so their \
             seconds and tokens are higher than a user's would be.",
        );
        self.add_for_attempts(
            "pages-unread",
            |_, row| row.relayed.is_some_and(|relayed| relayed.unread_bytes > 0),
            "left pages of some output unread, which the built-in agent would have been shown. If that was a skill, \
             only a part of it was tried.",
        );
        self.add_for_attempts(
            "dispatched",
            |entry, _| is_dispatched(entry),
            "ran as dispatched sub-agents, whose isolation was asked for, not enforced.",
        );
        self.add_for_attempts(
            "shell-not-enforced",
            |entry, row| is_dispatched(entry) && !row.arm.has_shell(),
            "of doc-only had no shell by request alone; that was not enforced.",
        );
        self.add_for_attempts(
            "no-sandbox",
            |entry, _| !is_dispatched(entry) && entry.run.manifest.sandbox == SandboxKind::None,
            "ran without a known sandbox, so isolation was not enforced.",
        );
        self.add_for_attempts(
            METHOD_UNVERIFIED,
            |_, row| row.arm.mode == Variant::DOC_ONLY && row.arm.is_task() && row.followed_mode.is_none(),
            "of doc-only had no audit. The method is unverified: the agent may have written code, so no by-hand pass \
             rate, break point or crossover is established.",
        );
        self.add_for_attempts(
            "mode-not-followed",
            |_, row| row.followed_mode == Some(false),
            "did not follow the assigned mode. The rates include them; the rate without them stands beside, if any \
             followed it.",
        );
        self.add_for_attempts(
            "imported-timing",
            |_, row| row.timing.is_some_and(|timing| timing.source == TimingSource::Imported),
            "had imported times, which may include hand-out. They give no crossover and decide no verdict.",
        );
        self.add_for_attempts(
            "model-unnamed",
            |_, row| row.model.is_none() && row.arm.agent.as_deref().is_none_or(|agent| agent == RELAY_AGENT),
            "named no model. Such a trial counts for its run's only named model, or else for one \"unnamed model\".",
        );
    }
}

fn is_dispatched(entry: &Entry) -> bool {
    entry.run.manifest.kind == RunKind::Dispatch
}

fn limits_tools(definition: &Definition) -> bool {
    !Tool::USUAL.iter().all(|tool| definition.allows(*tool))
}

pub fn partial_plan(data: &Data) -> Option<String> {
    let plan = data.partial_plan.as_ref()?;
    let shards: Vec<_> = plan.shards.iter().map(ToString::to_string).collect();
    Some(format!(
        "This is only a part of a plan: shard {}, without the other shards' {}. Join them all with `merge`.",
        shards.join(", "),
        count(plan.absent_trials, "trial")
    ))
}

fn skipped_cases(data: &Data) -> Option<String> {
    let lines: BTreeSet<_> = data.runs.iter().flat_map(|run| &run.manifest.plan.skipped_cases).collect();
    let shown: Vec<_> = lines.iter().map(|line| clip(line, 120)).collect();
    if shown.is_empty() {
        return None;
    }
    Some(format!("The figures leave out {} that could not be run: {}.", count(shown.len(), "case"), some_of(&shown)))
}

fn many_faults(data: &Data, cells: &[Cell]) -> Option<String> {
    let attempts = |cell: &Cell| cell.trials.faults + cell.trials.scored;
    let share = |cell: &Cell| cell.trials.faults as f64 / attempts(cell).max(1) as f64;
    let faulty: Vec<_> = cells.iter().filter(|cell| share(cell) >= MANY_FAULTS).collect();
    let worst = faulty.iter().max_by(|a, b| share(a).total_cmp(&share(b)))?;
    Some(format!(
        "Many attempts were faults in {}; the worst is {}, with {} of {}. Faults are not scored, so if they fall on \
         hard cases the rates are too high.",
        count(faulty.len(), "arm"),
        data.labels().arm_name(&worst.key),
        worst.trials.faults,
        attempts(worst),
    ))
}

fn saturated(data: &Data, cells: &[Cell]) -> Option<String> {
    let mut settings: BTreeMap<_, Vec<&Cell>> = BTreeMap::new();
    for cell in cells.iter().filter(|cell| cell.key.mode.has_skill() && cell.is_graded()) {
        settings.entry(&cell.key.setting).or_default().push(cell);
    }
    settings.retain(|_, cells| is_saturated(cells));
    if settings.is_empty() {
        return None;
    }
    let labels = data.labels();
    let names: Vec<_> = settings.keys().map(|setting| labels.name(setting)).collect();
    Some(format!(
        "The cases are saturated for {}: every packaging passed at least 95%, so pass rates cannot rank them. \
         Try larger sizes.",
        names.join("; ")
    ))
}

fn is_saturated(cells: &[&Cell]) -> bool {
    let has_several_modes = cells.iter().any(|cell| cell.key.mode != cells[0].key.mode);
    has_several_modes && cells.iter().all(|cell| cell.pass_rate().value().is_some_and(|rate| rate >= SATURATED))
}
