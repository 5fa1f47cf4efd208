//! One trial's toolboxes. Whichever kind of agent calls a tool, the call comes here, outside the sandbox.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde_json::{Map, Value};

use super::canned;
use crate::experiment::environment::Toolbox;
use crate::process::programs::Programs;
use crate::process::translator::{Answer, CallOutcome, Question, Side, ToolDescription, Translator};
use crate::record::trajectory::NOT_APPROVED;
use crate::sandbox::Cell;
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};
use crate::util::named::unknown;
use crate::util::tree::Tree;
use crate::workspace::Task;

#[derive(Default)]
pub struct Servers {
    by_name: BTreeMap<String, Server>,
    approved: Vec<String>,
    refused: Mutex<Vec<String>>,
    /// The name of the server that failed first, and how.
    fault: OnceLock<(String, String)>,
    cancel: Cancel,
}

struct Server {
    toolbox: Toolbox,
    tools: Vec<ToolDescription>,
    fixtures: Tree,
    connection: Option<Mutex<Connection>>,
}

struct Connection {
    translator: Translator,
    /// How many questions have not been answered yet. Those whose time ran out are answered before any later one.
    unanswered: usize,
}

impl Connection {
    /// `None` if the answer has not come in time.
    fn ask(&mut self, question: &Question, seconds: f64, cancel: &Cancel) -> Option<Answer> {
        let broken = |error: std::io::Error| Some(Answer::Broken(error.to_string()));
        if let Err(error) = self.translator.send(question) {
            return broken(error);
        }
        self.unanswered += 1;
        loop {
            let answer = match self.translator.receive(Duration::from_secs_f64(seconds.max(0.0)), cancel) {
                Ok(answer) => answer?,
                Err(error) => return broken(error),
            };
            self.unanswered -= 1;
            if self.unanswered == 0 {
                return Some(answer);
            }
        }
    }
}

impl Servers {
    /// Starts the task's real servers in `cell`, and gives each `seconds` to list its tools.
    pub fn start(task: &Task, cell: &Cell, programs: &Programs, seconds: f64) -> Result<Self> {
        let cancel = cell.job.cancel.clone();
        let mut by_name = BTreeMap::new();
        for (name, toolbox) in task.toolboxes() {
            let mut tools: Vec<_> = toolbox.canned.iter().map(|canned| canned.tool.clone()).collect();
            let mut connection = None;
            if let Some(script) = &toolbox.server {
                let pipes = cell.start_piped(&name, script)?;
                let translator = Translator::start(programs, Side::Client, pipes.output.into(), pipes.input.into())?;
                let connection = connection.insert(Connection { translator, unanswered: 0 });
                let mut listed = list_tools(&name, connection, cell, seconds)?;
                listed.retain(|real| tools.iter().all(|canned| canned.name != real.name));
                tools.extend(listed);
            }
            let names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
            // A slip here would let the tool run unasked.
            if let Some(tool) = toolbox.confirm.iter().find(|tool| !names.contains(&tool.as_str())) {
                return Err(Error::input(format!(
                    "the toolbox {name} is to confirm an {}",
                    unknown("tool", tool, &names)
                )));
            }
            let fixtures = task.store.tree(&toolbox.fixtures).clone();
            by_name.insert(name, Server { toolbox, tools, fixtures, connection: connection.map(Mutex::new) });
        }
        Ok(Self { by_name, approved: task.setting().approve.clone(), cancel, ..Self::default() })
    }

    /// Each toolbox's name, with its tools.
    pub fn tools(&self) -> impl Iterator<Item = (&String, &[ToolDescription])> {
        self.by_name.iter().map(|(name, server)| (name, &server.tools[..]))
    }

    /// The error is a fault of the environment.
    pub fn call(&self, toolbox: &str, tool: &str, arguments: Map<String, Value>, seconds: f64) -> Result<CallOutcome> {
        let failure = |text| Ok(CallOutcome { text, is_error: true });
        let server = &self.by_name[toolbox];
        let full_name = format!("{toolbox}.{tool}");
        if server.toolbox.confirm.iter().any(|name| name == tool) && !self.approved.contains(&full_name) {
            locked(&self.refused).push(full_name);
            return failure(format!("{NOT_APPROVED}, so {tool} was not run."));
        }
        if let Some(canned) = server.toolbox.canned.iter().find(|canned| canned.tool.name == tool) {
            return Ok(canned::call(canned, &server.fixtures, arguments));
        }
        let Some(connection) = &server.connection else { return failure(format!("There is no tool {tool}.")) };
        let mut connection = locked(connection);
        let problem = match connection.ask(&Question::Call { tool: tool.into(), arguments }, seconds, &self.cancel) {
            Some(Answer::Called(outcome)) => return Ok(outcome),
            // One slow call may be the agent's doing, as a slow command is.
            None if connection.unanswered > 1 && !self.cancel.is_set() => "an earlier call still has no result".into(),
            None => return failure(format!("{tool} gave no result in time.")),
            Some(Answer::Broken(problem)) => problem,
            Some(Answer::Tools(_)) => "it answered another question".into(),
        };
        let problem = format!("the toolbox {toolbox} stopped answering, at a call of {tool}: {problem}");
        Err(Error::environment(&self.fault.get_or_init(|| (toolbox.into(), problem)).1))
    }

    /// The calls that needed an approval which the case does not give, each as `TOOLBOX.TOOL`.
    pub fn refused(&self) -> Vec<String> {
        locked(&self.refused).clone()
    }

    /// Why a server in `cell` can no longer be used, if one cannot, with what it has printed.
    pub fn fault(&self, cell: &Cell) -> Option<String> {
        self.fault.get().map(|(name, problem)| format!("{problem}\n{}", cell.printed_by(name)))
    }
}

fn list_tools(name: &str, connection: &mut Connection, cell: &Cell, seconds: f64) -> Result<Vec<ToolDescription>> {
    let problem = match connection.ask(&Question::ListTools, seconds, &cell.job.cancel) {
        Some(Answer::Tools(tools)) => return Ok(tools),
        None if cell.job.cancel.is_set() => return Err(Error::stopped()),
        Some(Answer::Broken(problem)) => problem,
        None | Some(Answer::Called(_)) => format!("there was no answer in {seconds} s"),
    };
    Err(Error::input(format!(
        "the toolbox {name} did not list its tools ({problem}); its command must speak MCP on standard input and \
         output\n{}",
        cell.printed_by(name)
    )))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
