//! Gives an agent's program a trial's toolboxes, as MCP servers that it starts itself.
//!
//! What it starts is a few lines of shell that join its standard input and output to a socket. The harness serves the
//! other end, so that canned results and approvals stay outside the sandbox.

use std::io::{self, Read};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use minijinja::{Value, context};

use crate::agent::Assignment;
use crate::agent::toolbox::Servers;
use crate::grading::tool_kind::full_tool_name;
use crate::process::programs::Programs;
use crate::process::translator::{Answer, PROGRAM, Question, Side, Translator};
use crate::record::trajectory::Trajectory;
use crate::sandbox::{Cell, Door};
use crate::util::cancel::Cancel;
use crate::util::error::{IoContext, Result};
use crate::util::hash::hex;

/// Dropping it stops the serving.
#[derive(Default)]
pub struct Served {
    /// For a profile's templates: the `name`, the `command` and the `arguments` of each toolbox.
    pub toolboxes: Vec<Value>,
    doors: Vec<Door>,
}

pub fn serve(assignment: &Assignment, cell: &Cell, programs: &Programs) -> Result<Served> {
    let mut served = Served::default();
    for (name, _) in assignment.servers.tools() {
        let listener = cell.listen()?;
        let port = listener.local_addr().cannot("serve", name.as_ref())?.port();
        // Where the network is this machine's, anyone could connect to the port.
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).cannot("serve", name.as_ref())?;
        let password = hex(&secret);
        let script = cell.home().inside.join(".mcp").join(name);
        let lines = format!("exec 3<>/dev/tcp/127.0.0.1/{port}\nprintf {password} >&3\ncat <&3 &\ncat >&3\nkill $!\n");
        cell.write(&script, &lines)?;
        served.toolboxes.push(context! { name, command => cell.job.request.program, arguments => [script] });

        programs.companion(PROGRAM)?;
        let toolbox = ServedToolbox {
            name: name.clone(),
            password,
            servers: Arc::clone(assignment.servers),
            programs: programs.clone(),
            seconds: assignment.limits.command_seconds,
        };
        // A connection that breaks off concerns only the program that made it.
        let door = Door::open(listener, move |connection| drop(toolbox.serve(connection)));
        served.doors.push(door.cannot("serve", name.as_ref())?);
    }
    Ok(served)
}

struct ServedToolbox {
    name: String,
    password: String,
    servers: Arc<Servers>,
    programs: Programs,
    seconds: f64,
}

impl ServedToolbox {
    fn serve(&self, mut connection: TcpStream) -> io::Result<()> {
        let mut given = vec![0; self.password.len()];
        connection.read_exact(&mut given)?;
        if given != self.password.as_bytes() {
            return Ok(());
        }
        let started =
            Translator::start(&self.programs, Side::Server, connection.try_clone()?.into(), connection.into());
        let mut translator = started.map_err(io::Error::other)?;
        while let Some(question) = translator.receive(Duration::MAX, &Cancel::default())? {
            translator.send(&self.answer(question))?;
        }
        Ok(())
    }

    fn answer(&self, question: Question) -> Answer {
        match question {
            Question::ListTools => {
                let own = self.servers.tools().filter(|(name, _)| **name == self.name);
                Answer::Tools(own.flat_map(|(_, tools)| tools.to_vec()).collect())
            }
            Question::Call { tool, arguments } => match self.servers.call(&self.name, &tool, arguments, self.seconds) {
                Ok(outcome) => Answer::Called(outcome),
                Err(error) => Answer::Broken(error.to_string()),
            },
        }
    }
}

/// Each program has its own way to name a toolbox's tool. This gives them the names that they have with any other agent.
pub fn use_common_names(trajectory: &mut Trajectory, servers: &Servers) {
    let letters = |name: &str| name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "");
    for call in trajectory.steps.iter_mut().flat_map(|step| step.tool_calls.iter_mut().flatten()) {
        for (toolbox, tools) in servers.tools() {
            for common in tools.iter().map(|tool| full_tool_name(toolbox, &tool.name)) {
                let used = letters(&call.function_name);
                if letters(&common) == used || letters(&common) == format!("mcp{used}") {
                    call.function_name = common;
                }
            }
        }
    }
}
