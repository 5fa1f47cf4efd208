//! The orchestrator's side of the relay: it is handed prompts, and reports on its sub-agents.
//!
//! The trials themselves are run by `Runner`, like any agent's.

mod figures;
mod reports;

use std::time::{Duration, Instant};

use crate::record::relay::{CommandState, Offer, Relay, TicketState, user_turn_in};
use crate::util::error::Result;
pub use figures::{awaits_reports, close, record_figures};
pub use reports::{is_about_the_relay, take_reports};

/// How often the tickets are read while there is something to wait for.
pub const POLL: Duration = Duration::from_millis(100);

/// How things stand after a request for prompts.
pub struct HandedOut {
    pub offers: Vec<Offer>,
    /// Those of earlier requests whose trials have not ended.
    pub still_out: Vec<Offer>,
    pub command: CommandState,
}

/// The next prompts, as many as bring the trials that are out up to `most`. While the command is running and there is
/// no prompt to give, it waits for one until `deadline`.
pub fn hand_out(relay: &Relay, most: usize, deadline: Instant) -> Result<HandedOut> {
    loop {
        let handed = hand_out_now(relay, most)?;
        if !handed.offers.is_empty() || handed.command != CommandState::Running || Instant::now() >= deadline {
            return Ok(handed);
        }
        std::thread::sleep(POLL);
    }
}

fn hand_out_now(relay: &Relay, most: usize) -> Result<HandedOut> {
    let tickets = relay.lock()?;
    let mut handed = HandedOut { offers: Vec::new(), still_out: Vec::new(), command: tickets.command_state()? };
    if handed.command != CommandState::Running {
        return Ok(handed);
    }
    let mut ready = Vec::new();
    for ticket in tickets.all()? {
        if ticket.state != TicketState::Open || ticket.report.is_some() {
            continue;
        }
        if ticket.is_handed_out {
            handed.still_out.push(ticket.offer);
        } else {
            ready.push(ticket);
        }
    }
    for mut ticket in ready {
        // A trial that is out waits for its played user, so to hold that back could stop the run for good.
        if handed.still_out.len() + handed.offers.len() >= most && user_turn_in(&ticket.offer.trial).is_none() {
            continue;
        }
        ticket.is_handed_out = true;
        tickets.save(&ticket)?;
        handed.offers.push(ticket.offer);
    }
    Ok(handed)
}

/// Gives a command that has only just been started until `deadline` to open the relay.
pub fn wait_for_command(relay: &Relay, deadline: Instant) -> Result<()> {
    while Instant::now() < deadline {
        if relay.exists() && relay.lock()?.command_state()? == CommandState::Running {
            break;
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}
