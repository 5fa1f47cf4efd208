//! The walls that need no install: Landlock for files and signals, and seccomp for what Landlock leaves open.
//!
//! Both confine one thread and all that it starts. So a single confined thread starts every command, which lets a
//! command signal an earlier one's server, while the rest of the launcher stays outside to watch them.

mod broker;
mod filters;
mod notification;

use std::error::Error;
use std::io;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use skillgauge::internal::process::protocol::Walls;

use crate::Spawn;
use broker::Broker;
use notification::Listener;

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub fn spawner(walls: Walls) -> std::result::Result<Spawn, String> {
    start_threads(walls).map_err(|error| error.to_string())
}

fn start_threads(walls: Walls) -> Result<Spawn> {
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    let broker = Broker::new(&walls)?;

    let (send_confined, confined) = mpsc::channel();
    let (send_command, commands) = mpsc::channel::<Command>();
    let (send_child, children) = mpsc::channel();
    thread::spawn(move || {
        let _ = send_confined.send(confine_this_thread(&walls));
        for mut command in commands {
            let child = command.spawn();
            // It holds the command's pipes, which must close when the command does.
            drop(command);
            let _ = send_child.send(child);
        }
    });
    if let Some(listener) = confined.recv()?? {
        thread::spawn(move || broker.serve(&listener));
    }

    Ok(Box::new(move |command| {
        send_command.send(command).map_err(|error| io::Error::other(error.to_string()))?;
        children.recv().map_err(io::Error::other)?
    }))
}

/// Returns the listener for the calls that the broker is to answer, if this machine allows one.
fn confine_this_thread(walls: &Walls) -> Result<Option<Listener>> {
    let abi = ABI::V9;
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(&walls.list, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&walls.read, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(walls.devices.iter().chain(&walls.own), AccessFs::from_all(abi)))?
        .restrict_self()?;
    if status.ruleset == RulesetStatus::NotEnforced {
        return Err("this kernel has no Landlock".into());
    }
    filters::install(walls)
}
