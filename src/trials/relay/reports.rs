//! Takes the orchestrator's word that sub-agents have returned or failed.

use std::path::Path;
use std::time::Instant;

use super::{POLL, record_figures};
use crate::agent::relay::remove_command;
use crate::record::EndingReport;
use crate::record::relay::{CommandState, RELAY_FILE, Relay, Ticket, TicketState};
use crate::util::error::{Error, Result};

/// Whether `name` is the `trial` or the `command` of one of its rows.
pub fn is_about_the_relay(relay: &Relay, name: &str) -> Result<bool> {
    Ok(relay.lock()?.all()?.iter().any(|ticket| ticket.offer.trial == name || ticket.offer.command == name))
}

/// Saves the reports, and waits until `deadline` for their trials to end. A bad report is refused before anything
/// changes. Returns a sentence on each part of a report that changes nothing, or replaces an earlier figure.
pub fn take_reports(relay: &Relay, reports: &[EndingReport], deadline: Instant) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let tickets = relay.lock()?;
    let all = tickets.all()?;
    let mut reported: Vec<(&Ticket, &EndingReport)> = Vec::new();
    for report in reports {
        report.check_alone()?;
        let ticket = ticket_for(report, &all, relay)?;
        if reported.iter().any(|(other, _)| other.number == ticket.number) {
            return Err(Error::input(format!("trial {} is reported twice; report it once", ticket.offer.trial)));
        }
        reported.push((ticket, report));
    }
    for (ticket, report) in &reported {
        if report.seconds.is_some() || report.tool_calls.is_some() {
            let trial = &ticket.offer.trial;
            warnings.push(format!("trial {trial}: the relay measures seconds and tool calls, so yours are not used"));
        }
        let report = with_earlier_report(ticket, report, &mut warnings);
        tickets.save(&Ticket { report: Some(report), has_news: true, ..(*ticket).clone() })?;
    }
    if tickets.command_state()? != CommandState::Running {
        record_figures(relay, &tickets)?;
    }
    drop(tickets);

    for (ticket, report) in reported {
        let state = wait_for_end(relay, ticket.number, deadline)?;
        if state == TicketState::Open {
            continue;
        }
        remove_command(Path::new(&ticket.offer.command));
        let came_too_late = state == TicketState::Ended || ticket.report.is_some();
        if came_too_late && (report.endings() > 0 || report.reply.is_some()) {
            let trial = &ticket.offer.trial;
            warnings.push(format!("trial {trial} had already ended, so your ending or reply changes nothing"));
        }
    }
    Ok(warnings)
}

/// A command names one attempt. A trial's id can name several, and a report on one must never end another.
fn ticket_for<'a>(report: &EndingReport, all: &'a [Ticket], relay: &Relay) -> Result<&'a Ticket> {
    let name = &report.trial;
    if let Some(ticket) = all.iter().find(|ticket| ticket.offer.command == *name) {
        return Ok(ticket);
    }
    let mut attempts: Vec<_> = all.iter().filter(|ticket| ticket.offer.trial == *name).collect();
    if attempts.iter().any(|ticket| ticket.is_handed_out) {
        attempts.retain(|ticket| ticket.is_handed_out);
    }
    let Some(last) = attempts.last() else {
        let file = relay.folder.join(RELAY_FILE);
        return Err(Error::input(format!("no row of {} has the trial or the command {name:?}", file.display())));
    };
    let unreported: Vec<_> = attempts.iter().filter(|ticket| ticket.report.is_none()).collect();
    match unreported[..] {
        [] => Ok(last),
        [only] if attempts.len() == 1 || only.state != TicketState::Open => Ok(only),
        _ => {
            let commands: Vec<_> = attempts.iter().map(|ticket| ticket.offer.command.as_str()).collect();
            Err(Error::input(format!(
                "trial {name} has been offered more than once; in place of its id, give the command of the sub-agent \
                 that you mean: {}",
                commands.join(" or ")
            )))
        }
    }
}

/// A second report can add or correct figures. The ending is the first one's.
fn with_earlier_report(ticket: &Ticket, report: &EndingReport, warnings: &mut Vec<String>) -> EndingReport {
    let Some(earlier) = ticket.report.clone() else { return report.clone() };
    warnings.extend(report.corrections(&EndingReport { seconds: None, tool_calls: None, ..earlier.clone() }));
    EndingReport {
        model: report.model.clone().or(earlier.model),
        tokens: report.tokens.or(earlier.tokens),
        account: report.account.clone().or(earlier.account),
        ..earlier
    }
}

/// The ticket's state, which is still open only at the deadline.
fn wait_for_end(relay: &Relay, number: usize, deadline: Instant) -> Result<TicketState> {
    loop {
        let is_running = relay.lock()?.command_state()? == CommandState::Running;
        match relay.ticket(number)?.state {
            TicketState::Open if !is_running => return Ok(TicketState::Ended),
            TicketState::Open if Instant::now() < deadline => std::thread::sleep(POLL),
            state => return Ok(state),
        }
    }
}
