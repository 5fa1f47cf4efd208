//! Looks for a pattern in the reply, in files, in the transcript or in the list of new paths.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Outcome, PathPattern, TextPattern};
use crate::grading::Work;
use crate::grading::survey::{Contents, PathState};
use crate::util::encoding::decode_lossy;
use crate::util::text::count;

/// Where to look.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The agent's last message.
    Reply,
    /// All the files that match, as the agent left them. Their matches are added up.
    Files(PathPattern),
    /// The reply, and every file that the agent made or changed.
    Output,
    Transcript,
    /// The calls of toolboxes, with their results.
    ToolboxCalls,
    /// The paths of the files that the agent made, one a line.
    NewPaths,
}

/// How often the pattern is to be there.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occurrences {
    Some,
    None,
    Exactly(usize),
}

impl Occurrences {
    /// The number of matches after which more can change nothing.
    fn deciding_count(self) -> usize {
        match self {
            Self::Some | Self::None => 1,
            Self::Exactly(times) => times.saturating_add(1),
        }
    }

    fn allows(self, found: usize) -> bool {
        match self {
            Self::Some => found > 0,
            Self::None => found == 0,
            Self::Exactly(times) => found == times,
        }
    }
}

/// The matches in the texts of one target.
struct Search<'a> {
    pattern: &'a TextPattern,
    wanted: Occurrences,
    found: usize,
    /// Why there may be more matches than were found.
    doubt: Option<String>,
}

impl Search<'_> {
    fn is_decided(&self) -> bool {
        self.found >= self.wanted.deciding_count()
    }

    fn look_in(&mut self, text: &str) {
        match self.pattern.count_in(text, self.wanted.deciding_count() - self.found) {
            Ok(found) => self.found += found,
            Err(gave_up) => self.doubt = Some(gave_up.to_string()),
        }
    }

    /// The error is the outcome where there is nothing to look in. What is not there meets no assertion, not even one
    /// that says what it must lack.
    fn look_at(&mut self, target: &Target, work: &Work) -> Result<(), Outcome> {
        match target {
            Target::Reply => match work.reply {
                Some(reply) if !reply.trim().is_empty() => self.look_in(reply),
                _ if work.may_lack_reply && !work.produced_nothing() => {
                    return Err(Outcome::unknown("the agent's reply was not saved"));
                }
                _ => return Err(Outcome::known(false, "the agent left no reply")),
            },
            Target::Files(path) => self.look_in_files(path, work)?,
            Target::Output => self.look_in_output(work)?,
            Target::Transcript => self.look_in(&work.activity.ok_or_else(Outcome::without_transcript)?.text),
            Target::ToolboxCalls => self.look_in(&work.activity.ok_or_else(Outcome::without_transcript)?.toolbox_text),
            Target::NewPaths => {
                let survey = work.workspace.ok_or_else(Outcome::without_workspace)?.survey;
                self.look_in(&survey.new_paths.join("\n"));
                if survey.has_more_new_paths {
                    self.doubt = Some("the run could not keep all of the agent's files".into());
                }
            }
        }
        Ok(())
    }

    fn look_in_output(&mut self, work: &Work) -> Result<(), Outcome> {
        let workspace = work.workspace.ok_or_else(Outcome::without_workspace)?;
        match work.reply {
            Some(reply) if !reply.trim().is_empty() => self.look_in(reply),
            _ if work.may_lack_reply && !work.produced_nothing() => {
                self.doubt = Some("the agent's reply was not saved".into());
            }
            _ => {}
        }
        for (path, state) in &workspace.survey.paths {
            if self.is_decided() {
                break;
            }
            match state {
                PathState::Kept => {
                    if let Contents::File(bytes) = workspace.contents(path) {
                        let text = decode_lossy(&bytes);
                        self.look_in(&text);
                        // An image beside the work must not turn a miss into a doubt, but what may hide the words is
                        // no proof that they are absent.
                        if text.contains('\0') && self.wanted == Occurrences::None {
                            self.doubt = Some(format!("{path} is not text"));
                        }
                    }
                }
                PathState::NotKept | PathState::Unread => self.doubt = Some(format!("the run could not keep {path}")),
                _ => {}
            }
        }
        Ok(())
    }

    fn look_in_files(&mut self, pattern: &PathPattern, work: &Work) -> Result<(), Outcome> {
        let workspace = work.workspace.ok_or_else(Outcome::without_workspace)?;
        self.doubt = workspace.unread_folder(pattern).map(|folder| format!("{folder}/ could not be read"));
        let mut has_file = false;
        let mut left_out = None;
        for path in workspace.matching(pattern) {
            match workspace.contents(path) {
                Contents::Folder => continue,
                // Otherwise a cache would make every miss unknown, and leave only the hits to be counted.
                Contents::LeftOut => {
                    left_out = Some(path);
                    continue;
                }
                Contents::Unknown => self.doubt = Some(format!("the run could not keep {path}")),
                Contents::File(bytes) => {
                    let text = decode_lossy(&bytes);
                    self.look_in(&text);
                    // A document in a packed format can say what its bytes do not.
                    if text.contains('\0') {
                        self.doubt = Some(format!("{path} is not text"));
                    }
                }
            }
            has_file = true;
            if self.is_decided() {
                break;
            }
        }
        if !has_file && let Some(path) = left_out {
            self.doubt = Some(format!("the run does not keep {path}"));
        }
        if !has_file && self.doubt.is_none() {
            return Err(Outcome::known(false, format!("there is no file {pattern}")));
        }
        Ok(())
    }
}

pub(super) fn search(target: &Target, pattern: &TextPattern, wanted: Occurrences, work: &Work) -> Outcome {
    let mut search = Search { pattern, wanted, found: 0, doubt: None };
    if let Err(outcome) = search.look_at(target, work) {
        return outcome;
    }
    if !search.is_decided()
        && let Some(doubt) = search.doubt
    {
        return Outcome::unknown(doubt);
    }

    let note = match wanted {
        _ if search.found == 0 => statement(target, pattern, Occurrences::None),
        Occurrences::Some | Occurrences::None => statement(target, pattern, Occurrences::Some),
        Occurrences::Exactly(times) if search.is_decided() => {
            format!("{} more than {}", statement(target, pattern, Occurrences::Some), count(times, "time"))
        }
        Occurrences::Exactly(_) => statement(target, pattern, Occurrences::Exactly(search.found)),
    };
    Outcome::known(wanted.allows(search.found), note)
}

/// Such as `the reply contains "x"`.
pub(super) fn statement(target: &Target, pattern: &TextPattern, occurrences: Occurrences) -> String {
    let has = if pattern.is_regex() { "matches" } else { "contains" };
    let lacks = if pattern.is_regex() { "does not match" } else { "does not contain" };
    match occurrences {
        Occurrences::Some => format!("{target} {has} {pattern}"),
        Occurrences::None => format!("{target} {lacks} {pattern}"),
        Occurrences::Exactly(times) => format!("{target} {has} {pattern} exactly {}", count(times, "time")),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Reply => out.write_str("the reply"),
            Self::Files(path) => path.fmt(out),
            Self::Output => out.write_str("the output"),
            Self::Transcript => out.write_str("the transcript"),
            Self::ToolboxCalls => out.write_str("the record of toolbox calls"),
            Self::NewPaths => out.write_str("the list of new files"),
        }
    }
}
