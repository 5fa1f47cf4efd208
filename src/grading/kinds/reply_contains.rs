//! An example of a kind of grader, which only the tests register. A case asks for it with `reply_contains = "..."`.

use serde::{Deserialize, Serialize};

use crate::grading::{Criterion, GraderKind, Score, Work};

/// The settings, which are the value of the key. Anything that serde can read from JSON will do. Runs store them
/// in this form, so it must still be read after any later change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplyContains(String);

impl GraderKind for ReplyContains {
    // Make this false in a grader that has no use for `work.reply`.
    const READS_REPLY: bool = true;

    fn criteria(&self) -> Vec<Criterion> {
        vec![Criterion::plain(format!("the reply has {:?}", self.0))]
    }

    fn grade(&self, work: &Work) -> Vec<Score> {
        let is_there = work.reply.is_some_and(|reply| reply.contains(&self.0));
        let verb = if is_there { "has" } else { "lacks" };
        vec![Score::pass_if(is_there, format!("the reply {verb} {:?}", self.0))]
    }
}
