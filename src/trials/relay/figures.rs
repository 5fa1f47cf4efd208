//! Puts what only the orchestrator knows into the rows: a sub-agent's model, its tokens and its account.
//!
//! They come when the sub-agent has returned, which is after its `reply` has ended the trial. So they wait in its ticket
//! until the run is free. The running command takes them after each round, and `collect` does once that has exited.

use std::collections::BTreeMap;
use std::path::Path;

use crate::record::Writer;
use crate::record::relay::{Relay, Ticket, Tickets, user_turn_in};
use crate::util::error::Result;

/// The running command is about to exit with `status`. No report can fall between its last look and its exit.
pub fn close(relay: &Relay, status: u8) -> Result<()> {
    if !relay.is_open() {
        return Ok(());
    }
    let tickets = relay.lock()?;
    record_figures(relay, &tickets)?;
    tickets.close(status)
}

/// Whether some sub-agent that has worked on the run in `folder` has yet to be reported.
pub fn awaits_reports(relay: &Relay, tickets: &Tickets, folder: &Path) -> Result<bool> {
    Ok(tickets.all()?.iter().any(|ticket| ticket.report.is_none() && relay.run_of(ticket) == folder))
}

/// The figures for a run that another process is changing wait for the next time.
pub fn record_figures(relay: &Relay, tickets: &Tickets) -> Result<()> {
    // Only a trial's last attempt can be the one that was scored.
    let mut last_attempts: BTreeMap<_, BTreeMap<String, Ticket>> = BTreeMap::new();
    for ticket in tickets.all()? {
        last_attempts.entry(relay.run_of(&ticket)).or_default().insert(ticket.offer.trial.clone(), ticket);
    }
    for (folder, by_trial) in last_attempts {
        let with_news: Vec<_> = by_trial.into_values().filter(|ticket| ticket.has_news).collect();
        if with_news.is_empty() || !folder.exists() {
            continue;
        }
        let Some(mut writer) = Writer::open_if_free(&folder)? else { continue };
        for ticket in with_news {
            add_to_row(&mut writer, &ticket)?;
            tickets.save(&Ticket { has_news: false, ..ticket })?;
        }
    }
    Ok(())
}

fn add_to_row(writer: &mut Writer, ticket: &Ticket) -> Result<()> {
    let user_turn = user_turn_in(&ticket.offer.trial);
    let id = user_turn.map_or(ticket.offer.trial.as_str(), |(trial, _)| trial);
    let scored = writer.run.trial(id).ok().and_then(|trial| writer.run.scored(trial));
    let (Some(old), Some(report)) = (scored, &ticket.report) else { return Ok(()) };
    let mut row = old.clone();
    match (user_turn, &mut row.user) {
        (None, _) => report.attach_own_knowledge(&mut row),
        (Some((_, turn)), Some(user)) if turn < user.turns.len() => {
            user.model = report.model.clone().or(user.model.take());
            user.turns[turn].total_tokens = report.tokens.or(user.turns[turn].total_tokens);
        }
        (Some(_), _) => {}
    }
    if row != *old && row.reused_from.is_none() {
        writer.append(row)?;
    }
    Ok(())
}
