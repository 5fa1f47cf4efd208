//! The one way in which a trial ends, whoever ran its agent: from the workspace that it left to its scores.

use std::path::Path;

use super::answer_schema::{Validator, answer_hash, validate};
use super::assess::{Observed, assess};
use super::checker::Checker;
use crate::experiment::declared_step::DeclaredStep;
use crate::experiment::names::REPLY_FILE;
use crate::grading::kinds::check::CheckResult;
use crate::record::Row;
use crate::record::trajectory::Trajectory;
use crate::sandbox::Cell;
use crate::util::error::Result;
use crate::util::tree::File;
use crate::workspace::{Surveyor, Task, TrialOutputs};

/// How the trials of one run are graded.
pub struct Grading<'a> {
    /// For a run whose answers the harness itself goes on to read.
    pub validator: Option<Validator>,
    /// It may be absent if no trial that is to end has a check.
    pub checker: Option<&'a Checker<'a>>,
    pub declared_steps: &'a [DeclaredStep],
}

/// A trial whose agent has stopped, having finished or met a limit.
pub struct StoppedTrial<'a> {
    pub task: &'a Task<'a>,
    pub workspace: &'a Path,
    /// The agent's last message. It is empty if that is not known.
    pub reply: &'a str,
    pub trajectory: Option<&'a Trajectory>,
    /// The paths in the workspace that the harness asked for or put there. A check does not see them.
    pub harness_paths: &'a [&'a str],
    /// The sandbox in which it ran, if it had one. No process is left there.
    pub cell: Option<&'a Cell<'a>>,
    /// What its verifier gave, if it has one.
    pub verified: Option<CheckResult>,
}

/// Runs the check, takes the agent's files out of the workspace, and puts the audit and the scores into `row`.
/// Returns the files that the run is to keep.
///
/// After an error `row` is as it was, and the trial must not be scored. The error's kind is `UnusableAnswer` if the
/// validator refused the answer; any other error is from a check that could not be run.
pub fn end_trial(grading: &Grading, trial: &StoppedTrial, row: &mut Row) -> Result<TrialOutputs> {
    let StoppedTrial { task, workspace, harness_paths, .. } = *trial;
    let answer_in_reply = validate(grading.validator, task, workspace, trial.reply)?;
    let mut outputs = TrialOutputs::take(workspace, task, trial.reply, harness_paths);
    if let Some(answer) = answer_in_reply {
        outputs.files.insert(task.answer_name(0).into(), File::plain(answer));
    }

    // Only an agent that was asked to save its reply can give it in a file.
    let was_asked_to_save = harness_paths.contains(&REPLY_FILE);
    let saved_reply = if was_asked_to_save { outputs.read_file(REPLY_FILE) } else { None };
    let reply = saved_reply.as_deref().unwrap_or(trial.reply.as_bytes());
    let check = match grading.checker {
        _ if trial.verified.is_some() => trial.verified.clone(),
        Some(checker) => checker.check(trial, reply)?,
        None => None,
    };

    let surveyor = Surveyor { workspace, outputs: &outputs, harness_paths };
    row.survey = surveyor.survey(task, !reply.trim_ascii().is_empty()).map(Box::new);
    row.notes = std::mem::take(&mut outputs.notes);
    row.left_out = std::mem::take(&mut outputs.left_out);
    row.lost_files = outputs.lost_files;
    if grading.validator.is_some() {
        row.answer_hash = outputs.read_file(&task.answer_name(0)).as_deref().map(answer_hash);
    }
    let observed =
        Observed { read_file: &|path| outputs.read_file(path), trajectory: trial.trajectory, check: check.as_ref() };
    assess(row, task, grading.declared_steps, &observed);
    Ok(outputs)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use crate::contract::grade::Grade;
    use crate::load::LoadedSuite;
    use crate::process::programs::Programs;
    use crate::record::{EndingReport, Run};
    use crate::trials::dispatch::collect::collect;
    use crate::trials::dispatch::{dispatch, handouts};
    use crate::trials::regrade::regrade;
    use crate::workspace::Stager;

    const SUITE: &str = r#"
        modes = ["skill"]
        prompt = "Greet {input}."
        case = [
            { id = "polite", input = "Ann", reply_contains = "Hello" },
            { id = "rude", input = "Bob", reply_contains = "Hello" },
            { id = "exact-but-rude", input = "Cy", expected = "hi", reply_contains = "Hello" },
        ]
    "#;

    fn skill_with_suite(suite: &str) -> tempfile::TempDir {
        let skill = tempfile::tempdir().unwrap();
        fs::write(skill.path().join("SKILL.md"), "---\nname: greeter\ndescription: Greets.\n---\n").unwrap();
        fs::create_dir(skill.path().join("evals")).unwrap();
        fs::write(skill.path().join("evals/suite.toml"), suite).unwrap();
        skill
    }

    /// No code names `reply_contains` but its own file and the line that registers it.
    #[test]
    fn a_registered_kind_of_grader_is_loaded_stored_scored_and_regraded() {
        let skill = skill_with_suite(SUITE);
        let scratch = tempfile::tempdir().unwrap();
        let out = scratch.path().join("run");
        let programs = Programs::in_folder(scratch.path());
        let suite = LoadedSuite::read(skill.path().to_str().unwrap()).unwrap();
        let planned = suite.cases(None).unwrap().plan(&suite.settings).unwrap();
        // Otherwise reports would call these passes exact answers.
        assert!(planned.cases.all().all(|case| case.is_checked()));
        let stager = Stager::new(&suite.settings, &planned.cases.store, &programs).unwrap();
        dispatch(&planned, &stager, &out, scratch.path(), None).unwrap();

        let handouts = handouts(&Run::open(&out).unwrap()).unwrap();
        let mut reports = Vec::new();
        for trial in &planned.plan.trials {
            let handout = &handouts[&trial.id];
            assert!(handout.prompt.contains("final-reply.txt"), "{}", handout.prompt);
            let reply = if trial.cases == ["polite"] { "Hello there" } else { "Go away" };
            fs::write(handout.workspace.join("final-reply.txt"), reply).unwrap();
            fs::write(handout.workspace.join("answer.json"), "hi").unwrap();
            reports.push(EndingReport { trial: trial.id.clone(), ..EndingReport::default() });
        }
        collect(&out, &reports, None, |_| None, &programs).unwrap();

        let (run, changed) = regrade(&out).unwrap();
        assert_eq!(changed, 0);
        let mut results: Vec<_> = run.trials().iter().map(|trial| &run.scored(trial).unwrap().cases[0]).collect();
        results.sort_by_key(|result| &result.id);
        let found: Vec<_> =
            results.iter().map(|result| (&*result.id, result.grade(), result.notes().collect())).collect();
        assert_eq!(
            found,
            [
                ("exact-but-rude", Grade::Failed, vec![r#"the reply lacks "Hello""#]),
                ("polite", Grade::Passed, vec![r#"the reply has "Hello""#]),
                ("rude", Grade::Failed, vec![r#"the reply lacks "Hello""#]),
            ]
        );
        assert_eq!(results[0].answer().unwrap().grade, Grade::Exact);
    }

    #[test]
    fn bad_settings_for_a_registered_kind_are_refused_with_their_line() {
        let skill = skill_with_suite("[[case]]\nprompt = 'Greet me.'\nreply_contains = 7\n");
        let error = LoadedSuite::read(skill.path().to_str().unwrap()).unwrap().cases(None).err().unwrap().to_string();
        assert!(error.contains("suite.toml:3: `reply_contains` cannot be used"), "{error}");
    }
}
