//! Goes through a trajectory's tool calls, keeping track of files, loads and runs.
//!
//! This file holds the state. `tools.rs` applies a tool call to it, and `commands.rs` a shell command.

mod commands;
mod invocation;
mod outcome;
mod tools;

use std::collections::HashMap;

use super::Target;
use super::code::{Code, Recognizer};
use super::lookalikes::Lookalikes;
use super::paths::{file_name, is_outside, resolve, skill_name_in};
use super::shell::{UNKNOWN, WriteMode};
use crate::experiment::names::SKILL_FILE;
use crate::grading::activity::SkillLoad;
use crate::record::finding::{Load, OutsideRead};
use crate::record::trajectory::{Step, ToolCall, Trajectory};
pub use outcome::{CallResult, Outcome};
pub use tools::{PATH_KEYS, script_of};

/// What the tool calls show.
#[derive(Default)]
pub struct Facts {
    /// The first load of each skill but the companions, in order.
    pub loads: Vec<Load>,
    /// The same loads with the companions', by their calls.
    pub load_calls: Vec<SkillLoad>,
    pub runs: Vec<CodeRun>,
    pub outside_reads: Vec<OutsideRead>,
    /// The last step at which the agent typed out an answer file.
    pub answer_typed_at: Option<usize>,
    /// Whether it used a tool, such as a sub-agent, whose work the trajectory does not show.
    pub has_unseen_work: bool,
}

/// An attempt to run code.
pub struct CodeRun {
    pub code: Code,
    pub step: usize,
    pub outcome: Outcome,
}

/// What a file or a pipe holds.
#[derive(Clone, Debug, PartialEq)]
enum Content {
    Text(String),
    Code(Code),
    /// All or part of a SKILL.md, with the skill's name.
    Skill(String),
    /// The names of files.
    Listing,
}

impl Content {
    const UNKNOWN: Self = Self::Code(Code::Unknown);
}

struct Replay<'a> {
    target: &'a Target,
    recognizer: Recognizer,
    workspace: Option<&'a str>,
    facts: Facts,
    /// The files that the agent has written, by their resolved paths.
    written_files: HashMap<String, Content>,
    /// The case's, and those that the agent has written.
    lookalikes: Lookalikes,
    /// The shell's working folder, resolved. It is empty for the workspace.
    folder: String,
    /// The step of the tool call that is being replayed.
    step: usize,
    /// That call's place among all of the trial's calls.
    position: usize,
    /// What that call returned.
    result: CallResult,
}

pub fn gather_facts(trajectory: &Trajectory, target: &Target) -> Facts {
    let mut replay = Replay {
        target,
        recognizer: Recognizer::new(trajectory, target),
        workspace: trajectory.workspace(),
        facts: Facts { has_unseen_work: trajectory.is_damaged(), ..Facts::default() },
        written_files: HashMap::new(),
        lookalikes: target.lookalikes.clone(),
        folder: String::new(),
        step: 0,
        position: 0,
        result: CallResult::default(),
    };
    for step in &trajectory.steps {
        for call in step.calls() {
            replay.replay_call(step, call);
            replay.position += 1;
        }
    }
    replay.facts
}

impl Replay<'_> {
    fn replay_call(&mut self, step: &Step, call: &ToolCall) {
        self.step = step.step_id;
        self.result = CallResult::of(step, call);
        let earlier_runs = self.facts.runs.len();
        self.apply_tool(call);

        // With several runs in one call, a failure may be any one's.
        let new_runs = &mut self.facts.runs[earlier_runs..];
        if new_runs.len() > 1 {
            for run in new_runs {
                if run.outcome == Outcome::Failed {
                    run.outcome = Outcome::Unknown;
                }
            }
        }
        self.note_skills_in_output(call);
    }

    fn note_run(&mut self, code: Code, outcome: Outcome) {
        self.facts.runs.push(CodeRun { code, step: self.step, outcome });
    }

    /// A name with a wildcard says nothing. What the call printed does.
    fn note_load(&mut self, name: &str) {
        let is_definite = !name.is_empty() && !name.contains(['*', UNKNOWN]);
        let is_new = self.facts.load_calls.iter().all(|load| load.skill != name);
        if is_definite && is_new {
            let right = self.target.skill_names.iter().any(|own| own == name);
            if right || self.target.companions.iter().all(|companion| companion != name) {
                self.facts.loads.push(Load { skill: name.into(), step: self.step, right });
            }
            self.facts.load_calls.push(SkillLoad { skill: name.into(), position: self.position });
        }
    }

    /// However it was done, a skill is loaded once its front matter and a body have been printed. Any page may have
    /// front matter, so a name other than the measured skill's counts only if the call went looking among skills.
    fn note_skills_in_output(&mut self, call: &ToolCall) {
        let Some(output) = self.result.output.take() else { return };
        for name in self.lookalikes.other_names_in(&output) {
            if self.target.skill_names.contains(&name) || self.looks_among_skills(call) {
                self.note_load(&name);
            }
        }
    }

    fn looks_among_skills(&self, call: &ToolCall) -> bool {
        let mut places = call.arguments.values().map(ToString::to_string).chain([self.folder.clone()]);
        places.any(|place| place.contains("skills") || place.contains(SKILL_FILE))
    }

    /// Notes an attempt to read outside the workspace, unless the agent wrote that file itself.
    fn note_read(&mut self, path: &str) {
        let resolved = self.resolve(path);
        if !is_outside(&resolved, self.workspace) || self.written_files.contains_key(&resolved) {
            return;
        }
        let attempt = OutsideRead { path: resolved.replace(UNKNOWN, "…"), step: self.step };
        if !self.facts.outside_reads.contains(&attempt) {
            self.facts.outside_reads.push(attempt);
        }
    }

    fn resolve(&self, path: &str) -> String {
        resolve(path, &self.folder, self.workspace)
    }

    fn read(&mut self, path: &str) -> Content {
        self.note_read(path);
        self.content_at(path)
    }

    fn content_at(&self, path: &str) -> Content {
        let path = self.resolve(path);
        if let Some(content) = self.written_files.get(&path) {
            content.clone()
        } else if let Some(name) = skill_name_in(&path)
            && !self.lookalikes.has_path(&path)
        {
            Content::Skill(name.into())
        } else if self.recognizer.is_shipped_program(&path) {
            Content::Code(Code::Shipped)
        } else {
            Content::UNKNOWN
        }
    }

    fn write(&mut self, path: &str, content: Content, write_mode: WriteMode) {
        if self.is_answer_file(path) && matches!(content, Content::Text(_)) {
            self.facts.answer_typed_at = Some(self.step);
        }
        if let Content::Text(text) = &content {
            self.lookalikes.add_text(text);
        }
        let content = match write_mode {
            WriteMode::Replace => content,
            WriteMode::Append => appended(self.content_at(path), content),
        };
        self.written_files.insert(self.resolve(path), content);
    }

    fn is_answer_file(&self, path: &str) -> bool {
        self.target.answer_stem.as_ref().is_some_and(|stem| file_name(path).starts_with(stem))
    }

    fn edit(&mut self, path: &str) {
        let edited = self.code_in(&self.content_at(path)).edited();
        self.written_files.insert(self.resolve(path), Content::Code(edited));
    }

    /// What running `content` would be.
    fn code_in(&self, content: &Content) -> Code {
        match content {
            Content::Text(text) => self.recognizer.recognize(text),
            Content::Code(code) => *code,
            Content::Skill(_) if self.recognizer.has_block() => Code::Block { verbatim: true },
            Content::Skill(_) | Content::Listing => Code::Unknown,
        }
    }
}

/// What a file that held `old` holds once `added` is put at its end.
fn appended(old: Content, added: Content) -> Content {
    match (old, added) {
        (Content::Text(old), Content::Text(added)) => Content::Text(old + &added),
        (Content::Code(old), _) if old != Code::Unknown => Content::Code(old.edited()),
        (_, added) => added,
    }
}
