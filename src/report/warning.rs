//! Reasons to doubt a report's figures.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cell::Cell;
use super::data::{Data, Entry};
use crate::experiment::operation::{Definition, Tool};
use crate::experiment::variant::Variant;
use crate::record::{EndedBy, Row, RunKind, TimingSource};
use crate::sandbox::SandboxKind;
use crate::util::text::count;

/// The share of an arm's attempts from which faults are many.
const MANY_FAULTS: f64 = 0.1;
/// The pass rate from which a set of cases no longer tells packagings apart.
const SATURATED: f64 = 0.95;

#[derive(Debug, Serialize)]
pub struct Warning {
    pub code: &'static str,
    pub text: String,
}

/// A doubt that some trials raise. Its text follows their number.
type Doubt = (&'static str, fn(&Entry, &Row) -> bool, &'static str);

const DOUBTS: [Doubt; 8] = [
    (
        "not-ended",
        |_, row| row.ended_by == EndedBy::Answer,
        "ended only by an answer being there. It may still change, and trials that left none are not counted, which \
         flatters the rates. Report each return with `collect --ended`.",
    ),
    (
        "dispatched",
        |entry, _| dispatched(entry),
        "ran as dispatched sub-agents, whose isolation was asked for, not enforced.",
    ),
    (
        "shell-not-enforced",
        |entry, row| dispatched(entry) && !row.arm.has_shell(),
        "of doc-only had no shell by request alone; that was not enforced.",
    ),
    (
        "no-sandbox",
        |entry, _| !dispatched(entry) && entry.run.manifest.sandbox == SandboxKind::None,
        "ran without a known sandbox, so isolation was not enforced.",
    ),
    (
        "method-unverified",
        |_, row| row.arm.mode == Variant::DOC_ONLY && row.arm.is_task() && row.followed_mode.is_none(),
        "of doc-only had no audit. The method is unverified: the agent may have written code, so no by-hand pass \
         rate, break point or crossover is established.",
    ),
    (
        "mode-not-followed",
        |_, row| row.followed_mode == Some(false),
        "did not follow the assigned mode. The rates include them; the rate without them stands beside, if any followed it.",
    ),
    (
        "imported-timing",
        |_, row| row.timing.is_some_and(|timing| timing.source == TimingSource::Imported),
        "had imported times, which may include hand-out. They give no crossover and decide no verdict.",
    ),
    (
        "model-unnamed",
        |_, row| row.arm.agent.is_none() && row.model.is_none(),
        "named no model. Such a trial counts for its run's only named model, or else for one \"unnamed model\".",
    ),
];

fn dispatched(entry: &Entry) -> bool {
    entry.run.manifest.kind == RunKind::Dispatch
}

pub fn warnings(data: &Data, cells: &[Cell]) -> Vec<Warning> {
    let trials = |number: usize, text: &str| (number > 0).then(|| format!("{} {text}", count(number, "trial")));
    let those = |test: &dyn Fn(&Entry) -> bool, text| trials(data.all().filter(|entry| test(entry)).count(), text);
    let general = [
        ("shard", part(data)),
        ("pending", those(&|entry| entry.is_pending(), "pending. The figures cover only the rest, and may change.")),
        ("skipped", those(&|entry| entry.skipped, "skipped, above a size at which the arm broke.")),
        ("duplicates", trials(data.duplicates, "given more than once, and counted once.")),
        ("faults", faults(data, cells)),
        ("same-wrong-answer", super::consensus::same_wrong_answer(data)),
        ("saturated", saturated(data, cells)),
        ("skills-differ", changed_skills(data)),
        ("operations-differ", changed_operations(data)),
        ("grading-differs", changed_cases(data, &data.graded_differently, "expected answers or checks")),
        ("criteria-differ", changed_cases(data, &data.judged_differently, "criteria for a judge")),
        (
            "ungraded",
            those(
                &|entry| entry.ungraded() > 0 && entry.trial.arm.is_task(),
                "had no expected answer and no check. Such trials are in no pass rate, but their costs count.",
            ),
        ),
        (
            "not-reached",
            those(
                &|entry| entry.row.is_some_and(|row| !row.was_attempted()),
                "never started, because a required step before them failed. A step's rate counts them as missing, so it \
                 is the rate of the flow up to that step.",
            ),
        ),
        (
            "step-alone",
            those(
                &|entry| entry.trial.given.is_some(),
                "ran as one step alone, and only where another run had reached that step. The whole flow's rate may be lower.",
            ),
        ),
        (
            "tools-not-enforced",
            those(
                &|entry| {
                    let is_limited = |definition: &Definition| !Tool::ALL.iter().all(|tool| definition.allows(*tool));
                    dispatched(entry)
                        && entry.attempt().is_some()
                        && data.definitions_of(entry.trial.arm.operation).any(is_limited)
                },
                "had a list of tools, which cannot be enforced on a sub-agent. At most it was asked to run no program.",
            ),
        ),
        (
            "model-written",
            those(
                &|entry| entry.run.manifest.plan.suite.model_written,
                "had model-written cases, which may differ from what users ask.",
            ),
        ),
        ("settings-differ", changed_settings(data)),
    ];
    let doubts = DOUBTS
        .map(|(code, test, text)| (code, those(&|entry| entry.attempt().is_some_and(|row| test(entry, row)), text)));
    general.into_iter().chain(doubts).filter_map(|(code, text)| Some(Warning { code, text: text? })).collect()
}

pub fn part(data: &Data) -> Option<String> {
    let (shards, absent) = data.part.as_ref()?;
    Some(format!(
        "This is only a part of a plan: shard {}, without the other shards' {}. Join them all with `merge`.",
        Vec::from_iter(shards.iter().map(ToString::to_string)).join(", "),
        count(*absent, "trial")
    ))
}

fn faults(data: &Data, cells: &[Cell]) -> Option<String> {
    let share = |cell: &Cell| cell.trials.faults as f64 / (cell.trials.faults + cell.trials.scored).max(1) as f64;
    let many: Vec<_> = cells.iter().filter(|cell| share(cell) >= MANY_FAULTS).collect();
    let worst = many.iter().max_by(|a, b| share(a).total_cmp(&share(b)))?;
    Some(format!(
        "Many attempts were faults in {}; the worst is {}, with {} of {}. Faults are not scored, so if they fall on \
         hard cases the rates are too high.",
        count(many.len(), "arm"),
        data.labels().arm_name(&worst.key),
        worst.trials.faults,
        worst.trials.faults + worst.trials.scored,
    ))
}

fn saturated(data: &Data, cells: &[Cell]) -> Option<String> {
    let mut settings: BTreeMap<_, Vec<&Cell>> = BTreeMap::new();
    for cell in cells.iter().filter(|cell| cell.key.mode.has_skill() && cell.rate.total > 0) {
        settings.entry(&cell.key.setting).or_default().push(cell);
    }
    settings.retain(|_, cells| {
        cells.iter().any(|cell| cell.key.mode != cells[0].key.mode)
            && cells.iter().all(|cell| cell.rate.value() >= Some(SATURATED))
    });
    let labels = data.labels();
    let names: Vec<_> = settings.keys().map(|setting| labels.name(setting)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "The cases are saturated for {}: every packaging passed at least 95%, so pass rates cannot rank them. \
             Try larger sizes.",
            names.join("; ")
        )
    })
}

fn changed_skills(data: &Data) -> Option<String> {
    let mut versions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (name, hash) in data.runs.iter().flat_map(|run| &run.manifest.hashes.skills) {
        versions.entry(name.as_str()).or_default().insert(hash);
    }
    let changed: Vec<_> = versions.into_iter().filter(|(_, hashes)| hashes.len() > 1).map(|(name, _)| name).collect();
    (!changed.is_empty()).then(|| {
        format!(
            "The runs used different versions of {}, which are pooled. Use `compare` to tell them apart.",
            changed.join(", ")
        )
    })
}

fn changed_operations(data: &Data) -> Option<String> {
    // Skills have a warning of their own, and each phrasing an arm of its own.
    let rest = |one: &Definition| Definition { skills: BTreeMap::new(), requests: BTreeMap::new(), ..one.clone() };
    let differ = |a: &Definition, b: &Definition| {
        rest(a) != rest(b)
            || a.requests.iter().any(|(name, text)| b.requests.get(name).is_some_and(|other| other != text))
    };
    let changed = data.definitions.iter().filter(|(_, all)| all.iter().any(|one| differ(one, &all[0])));
    let names: Vec<_> = changed.map(|(name, _)| name.name()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "The runs gave {} different prompts, tools or files, which are pooled. Use `compare` to tell them apart.",
            names.join(", ")
        )
    })
}

fn changed_cases(data: &Data, cases: &BTreeSet<usize>, what: &str) -> Option<String> {
    Some(format!(
        "The runs gave {} different {what}, which are pooled. Report each run alone.",
        data.name_cases(cases)?
    ))
}

fn changed_settings(data: &Data) -> Option<String> {
    let mut first = BTreeMap::new();
    let agents = data
        .runs
        .iter()
        .flat_map(|run| run.manifest.agents.iter().map(move |agent| (agent, run.manifest.plan.suite.limits)));
    let changed = agents.filter(|((name, settings), limits)| {
        *first.entry(*name).or_insert((*settings, *limits)) != (*settings, *limits)
    });
    let changed: Vec<_> = changed.map(|((name, _), _)| name.as_str()).collect::<BTreeSet<_>>().into_iter().collect();
    (!changed.is_empty()).then(|| {
        let names = changed.join(", ");
        format!("The runs gave {names} different efforts, limits, prices or versions, which are pooled. Use `compare` to tell them apart.")
    })
}
