//! Warnings of what happened within trials: how they ended, who answered, and what the agent loaded and followed.

use std::collections::BTreeSet;

use crate::experiment::request::Role;
use crate::grading::Measure;
use crate::record::relay::{NOT_ENFORCED, RELAY_AGENT};
use crate::record::{Ending, PlayedUser, Row, RunKind};
use crate::report::data::{Data, Entry, NamedModels};
use crate::report::measure::holds;
use crate::report::missing::Missing;
use crate::report::steps::lapses;
use crate::util::text::{clip, count, some_of};

/// The models that one warning names.
const MOST_MODELS: usize = 5;

pub fn shortcomings(data: &Data) -> Option<String> {
    let sentences: Vec<_> = data.conditions.shortcomings.iter().map(String::as_str).collect();
    if sentences.is_empty() {
        return None;
    }
    Some(format!("The sandbox may have failed work that succeeds for users. {}", sentences.join(" ")))
}

pub fn missing_dependencies(data: &Data) -> Option<String> {
    Missing::in_entries(data.all()).map(|missing| missing.text())
}

pub fn refused_hosts(data: &Data) -> Option<String> {
    let (trials, hosts) = refused(data, |row| &row.refused_hosts)?;
    Some(format!("{trials} asked for a host that was closed: {hosts}. Only --allow-host opens one."))
}

pub fn refused_tools(data: &Data) -> Option<String> {
    let (trials, tools) = refused(data, |row| &row.refused_tools)?;
    Some(format!("{trials} called a tool that the case does not approve, and it was not run: {tools}."))
}

/// How many trials were refused anything of one kind, and what that was.
fn refused(data: &Data, of_row: fn(&Row) -> &Vec<String>) -> Option<(String, String)> {
    let trials = some_trials(data, |entry| entry.row.is_some_and(|row| !of_row(row).is_empty()))?;
    let names: BTreeSet<_> =
        data.all().filter_map(|entry| entry.row).flat_map(of_row).map(|name| clip(name, 80)).collect();
    Some((trials, some_of(&Vec::from_iter(names))))
}

pub fn played_user(data: &Data) -> Option<String> {
    let users: Vec<_> = data.all().filter_map(|entry| entry.row?.user.as_ref()).collect();
    let reasons = data.all().flat_map(|entry| entry.faults).filter_map(Ending::fault_reason);
    let faults = reasons.filter(|reason| reason.starts_with(PlayedUser::FAULT)).count();
    if users.is_empty() && faults == 0 {
        return None;
    }
    let turns = || users.iter().flat_map(|user| &user.turns);
    let tokens = turns().map(|usage| usage.total_tokens).sum::<Option<u64>>();
    let mut spent = tokens.map_or("unknown tokens".into(), |tokens| count(tokens as usize, "token"));
    if let Some(dollars) = turns().map(|usage| usage.cost_usd).sum::<Option<f64>>().filter(|dollars| *dollars > 0.0) {
        spent += &format!(" (${dollars:.4})");
    }
    Some(format!(
        "A model played the user in {}, and may answer as no person would. It took {} and {spent}, which are in none of \
         the agent's figures, and had {}.",
        count(users.len(), "trial"),
        count(turns().count(), "turn"),
        count(faults, "fault")
    ))
}

/// What has to be said wherever the results of sub-agents on the relay are shown.
pub fn relayed(data: &Data) -> Option<String> {
    let trials = some_trials(data, |entry| entry.row.is_some_and(|row| row.relayed.is_some()))?;
    Some(format!(
        "{trials} ran on sub-agents, through the relay: {NOT_ENFORCED}. A sub-agent has tools and skills of its own, and \
         what it does with those is not seen."
    ))
}

/// Where the agent is only called `relay`, nothing but the orchestrator's word tells one model from another.
pub fn reused_of_unknown_model(data: &Data) -> Option<String> {
    let is_of_bare_relay = |entry: &Entry| entry.trial.arm.agent.as_deref() == Some(RELAY_AGENT);
    let mut rows = data.all().filter(|entry| is_of_bare_relay(entry)).filter_map(|entry| entry.row);
    let knows_todays = rows.any(|row| row.reused_from.is_none() && row.model.is_some());
    let may_differ = |row: &Row| row.reused_from.is_some() && (row.model.is_none() || !knows_todays);
    let trials = some_trials(data, |entry| is_of_bare_relay(entry) && entry.row.is_some_and(may_differ))?;
    Some(format!(
        "Nothing shows that the same model made the {trials} reused from earlier versions. If it did not, the lift may \
         be the model's: pass --fresh, and name the agent relay:MODEL."
    ))
}

pub fn refusals(data: &Data) -> Option<String> {
    let trials = some_trials(data, Entry::was_refused)?;
    Some(format!(
        "The model or its provider refused {trials}. Those are scored as they stood, so a difference between arms may \
         be one of refusals; each that they touch says so."
    ))
}

pub fn unrecorded_endings(data: &Data) -> Option<String> {
    let lacks_its_reason = |row: &Row| row.ending == Ending::Finished && row.raw_reason.is_none();
    let trials = some_trials(data, |entry| {
        let manifest = &entry.run.manifest;
        manifest.format_version == 1 && manifest.kind == RunKind::Run && entry.row.is_some_and(lacks_its_reason)
    })?;
    Some(format!(
        "An earlier release recorded {trials} as finished without saying why. Any refusal, model error or empty reply \
         among them is not counted as one."
    ))
}

/// A gateway that falls back to another model takes that trial out of the first model's figures.
pub fn several_models(data: &Data) -> Option<String> {
    let named = NamedModels::of(data.all());
    let (agent, models) = named.mixes().next()?;
    Some(format!(
        "Within one run, different models answered for {agent} ({}). Each has figures of its own, on only those trials \
         that it got.",
        model_names(models)
    ))
}

pub fn other_models(data: &Data) -> Option<String> {
    let trials = some_trials(data, |entry| entry.row.is_some_and(|row| !row.other_models.is_empty()))?;
    let models: BTreeSet<_> = data.all().filter_map(|entry| entry.row).flat_map(|row| &row.other_models).collect();
    Some(format!(
        "In {trials} the server went on to name another model ({}). Each counts for the model that was named first, \
         which did not do all of the work.",
        model_names(&models)
    ))
}

fn model_names(models: &BTreeSet<impl AsRef<str>>) -> String {
    let names: Vec<_> = models.iter().take(MOST_MODELS).map(|model| clip(model.as_ref(), 100)).collect();
    names.join(", ")
}

pub fn steps_not_followed(data: &Data) -> Option<String> {
    let trials = some_trials(data, |entry| !lapses(entry).is_empty())?;
    let example = data.all().flat_map(lapses).next()?;
    Some(format!("{trials} did not follow every declared step. One {example}."))
}

pub fn was_not_loaded(entry: &Entry) -> bool {
    entry.trial.arm.role() != Role::Negative && holds(&Measure::SkillLoaded, entry) == Some(false)
}

pub fn was_loaded_needlessly(entry: &Entry) -> bool {
    entry.trial.arm.role() == Role::Negative && holds(&Measure::SkillLoaded, entry) == Some(true)
}

pub fn ended_before_any_load(entry: &Entry) -> bool {
    entry.is_unfinished_loading_test() && holds(&Measure::SkillLoaded, entry).is_none()
}

/// The number of trials that meet `test`, in words, unless there are none.
fn some_trials<'a>(data: &Data<'a>, test: impl Fn(&Entry<'a>) -> bool) -> Option<String> {
    let trials = data.all().filter(|entry| test(entry)).count();
    (trials > 0).then(|| count(trials, "trial"))
}
