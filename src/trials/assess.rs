//! Fills in all of a row that follows from what its trial left: the audit, and each grader's scores.

use crate::audit::{Target, activity, audit};
use crate::experiment::declared_step::DeclaredStep;
use crate::experiment::names::REPLY_FILE;
use crate::grading::kinds::check::CheckResult;
use crate::grading::survey::FinalWorkspace;
use crate::grading::{Source, Work};
use crate::record::finding::Method;
use crate::record::trajectory::Trajectory;
use crate::record::{CaseResult, EndedBy, Ending, Row};
use crate::util::tree::is_plain_path;
use crate::workspace::Task;

/// What a trial left, whether it has just ended or was saved long ago.
pub struct Observed<'a> {
    /// Reads one of the agent's files, by its path in the workspace.
    pub read_file: &'a dyn Fn(&str) -> Option<Vec<u8>>,
    pub trajectory: Option<&'a Trajectory>,
    /// How its case's check ended, if it has one.
    pub check: Option<&'a CheckResult>,
}

/// A row whose trial was saved with a key taken out stays as it is, since what was graded can no longer be seen.
pub fn assess(row: &mut Row, task: &Task, steps: &[DeclaredStep], observed: &Observed) {
    if !row.redacted.is_empty() {
        return;
    }
    row.audit = None;
    row.followed_mode = None;
    if let Some(trajectory) = observed.trajectory
        && !trajectory.is_partial()
    {
        let target = Target::of_task(task);
        let audited = audit(trajectory, &row.arm, &target, steps);
        row.audit = Some(audited.findings);
        row.followed_mode = audited.followed_mode;
    }

    let method = row.audit.as_ref().and_then(|audit| audit.method);
    let tool_results: Vec<_> = observed.trajectory.into_iter().flat_map(Trajectory::tool_results).collect();
    // A file that an agent wrote under the reply's name is no reply.
    let has_reply = row.survey.as_ref().is_none_or(|survey| survey.has_reply);
    let reply = if has_reply { (observed.read_file)(REPLY_FILE) } else { None };
    let reply = reply.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    // A saved trial's files are on disk, where `./a` would be found though it was not when the trial ended.
    let read_file = |path: &str| if is_plain_path(path) { (observed.read_file)(path) } else { None };
    let start = row.survey.as_ref().map(|_| task.starting_files());
    let workspace = start.as_deref().zip(row.survey.as_deref());
    let workspace = workspace.map(|(start, survey)| FinalWorkspace { start, survey, read_kept: &read_file });
    let activity = match observed.trajectory {
        Some(trajectory) if task.case().is_some_and(|case| case.assertions().is_some()) => {
            activity(trajectory, &Target::of_task(task))
        }
        _ => None,
    };

    row.cases.clear();
    for (index, case) in task.cases.iter().enumerate() {
        let answer_name = task.answer_name(index);
        let answer = (observed.read_file)(&answer_name);
        let work = Work {
            input: case.input_bytes(),
            answer: answer.as_deref(),
            answer_bytes_lost: row.bytes_lost,
            reply: reply.as_deref(),
            read_file: &read_file,
            check: observed.check,
            may_lack_reply: row.ended_by != EndedBy::Runner,
            workspace,
            activity: activity.as_ref(),
            turns: row.usage.turns,
            finished: (row.ended_by != EndedBy::Answer).then_some(row.ending == Ending::Finished),
            tool_results: &tool_results,
            ran_program: method.is_some_and(|method| method != Method::ByHand),
        };
        let scores = case.graders_by(Source::Program).flat_map(|grader| grader.grade(&work)).collect();
        row.cases.push(CaseResult { id: case.id.clone(), scores });
    }
}
