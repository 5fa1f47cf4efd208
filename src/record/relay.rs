//! What a running command and an orchestrator share in the `--out` folder, for trials on sub-agents.
//!
//! `relay.jsonl` is for anyone to read. Beside it, `.relay/` has a ticket for each of its rows, a lock that the running
//! command holds, and that command's exit status once it has one. No result depends on them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::EndingReport;
use super::journal::Journal;
use crate::util::durable::write_json;
use crate::util::encoding::read_text;
use crate::util::error::{Error, IoContext, Result, damaged_json};
use crate::util::tree::is_plain_path;

/// The name that `--agent` takes.
pub const RELAY_AGENT: &str = "relay";
pub const RELAY_FILE: &str = "relay.jsonl";
/// All that may be said of how a sub-agent was kept apart, since it still has tools of its own.
pub const NOT_ENFORCED: &str = "recorded, not enforced";

const STATE_FOLDER: &str = ".relay";
/// Whoever changes a ticket, or asks whether the command is running, holds this.
const LOCK_FILE: &str = "lock";
const RUNNING_FILE: &str = "running";
const STATUS_FILE: &str = "status";

/// Whether an entry of a folder is one of the relay's, which are there before the run is.
pub fn is_relay_file(name: &OsStr) -> bool {
    name == RELAY_FILE || name == STATE_FOLDER
}

/// A row of `relay.jsonl`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Offer {
    pub trial: String,
    pub command: String,
    pub prompt: String,
}

/// What has become of an offer. A trial that is tried again has a ticket for each attempt.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    #[serde(skip)]
    pub number: usize,
    pub offer: Offer,
    /// The folder of the trial's run, within the relay's. It is empty if they are the same.
    pub run: String,
    pub state: TicketState,
    pub is_handed_out: bool,
    pub report: Option<EndingReport>,
    /// Whether the report's figures have yet to go into the trial's row.
    pub has_news: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TicketState {
    Open,
    /// By a call, a limit, or the end of the command that offered it.
    Ended,
    EndedByReport,
}

/// What has become of the last command that offered trials.
#[derive(Clone, Copy, PartialEq)]
pub enum CommandState {
    Running,
    Exited(u8),
    Died,
}

pub struct Relay {
    pub folder: PathBuf,
    /// It is there while this process is the running command.
    serving: Mutex<Option<Serving>>,
}

struct Serving {
    offers: Journal,
    next_ticket: usize,
    _running: File,
}

/// The tickets, for as long as no other process or thread may change them.
pub struct Tickets<'a> {
    relay: &'a Relay,
    _lock: File,
}

impl Relay {
    /// Nothing is written until `open`.
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), serving: Mutex::default() }
    }

    pub fn exists(&self) -> bool {
        self.state_file(RUNNING_FILE).exists()
    }

    fn state_file(&self, name: &str) -> PathBuf {
        self.folder.join(STATE_FOLDER).join(name)
    }

    fn ticket_file(&self, number: usize) -> PathBuf {
        self.state_file(&format!("{number}.json"))
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.state_file(name);
        fs::create_dir_all(self.folder.join(STATE_FOLDER)).cannot("write to", &self.folder)?;
        File::options().create(true).append(true).open(&path).cannot("write", &path)
    }

    fn serving(&self) -> MutexGuard<'_, Option<Serving>> {
        self.serving.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_open(&self) -> bool {
        self.serving().is_some()
    }

    pub fn lock(&self) -> Result<Tickets<'_>> {
        let lock = self.lock_file(LOCK_FILE)?;
        lock.lock().cannot("lock", &self.folder)?;
        Ok(Tickets { relay: self, _lock: lock })
    }

    /// Makes this process the running command, unless it already is. What an earlier one left open has ended.
    pub fn open(&self) -> Result<()> {
        let tickets = self.lock()?;
        if self.is_open() {
            return Ok(());
        }
        let running = self.lock_file(RUNNING_FILE)?;
        if running.try_lock().is_err() {
            let folder = self.folder.display();
            return Err(Error::input(format!("another process is offering trials in {folder}; wait for it")));
        }
        let _ = fs::remove_file(self.state_file(STATUS_FILE));
        let mut next_ticket = 1;
        for ticket in tickets.all()? {
            next_ticket = ticket.number + 1;
            if ticket.state == TicketState::Open {
                tickets.save(&Ticket { state: TicketState::Ended, ..ticket })?;
            }
        }
        let offers = Journal::open(&self.folder.join(RELAY_FILE))?;
        *self.serving() = Some(Serving { offers, next_ticket, _running: running });
        Ok(())
    }

    /// Adds a row for a trial of the run in `run`, and returns the number of its ticket.
    pub fn offer(&self, offer: Offer, run: &Path) -> Result<usize> {
        let tickets = self.lock()?;
        let mut serving = self.serving();
        let serving = serving.as_mut().expect("the runner opens the relay before any trial");
        let run = run.strip_prefix(&self.folder).expect("a command's runs are in its folder");
        let ticket = Ticket {
            number: serving.next_ticket,
            offer,
            run: run.to_string_lossy().into_owned(),
            state: TicketState::Open,
            is_handed_out: false,
            report: None,
            has_news: false,
        };
        serving.next_ticket += 1;
        tickets.save(&ticket)?;
        serving.offers.append(&ticket.offer)?;
        Ok(ticket.number)
    }

    /// A ticket is always whole, so reading one needs no lock.
    pub fn ticket(&self, number: usize) -> Result<Ticket> {
        let path = self.ticket_file(number);
        let ticket: Ticket = serde_json::from_str(&read_text(&path)?).map_err(|error| damaged_json(&path, &error))?;
        if !ticket.run.is_empty() && !is_plain_path(&ticket.run) {
            return Err(Error::damaged_run(format!("{} names a run outside its folder; remove it", path.display())));
        }
        Ok(Ticket { number, ..ticket })
    }

    pub fn end_ticket(&self, number: usize, state: TicketState) -> Result<()> {
        let tickets = self.lock()?;
        tickets.save(&Ticket { state, ..self.ticket(number)? })
    }

    pub fn run_of(&self, ticket: &Ticket) -> PathBuf {
        self.folder.join(&ticket.run)
    }
}

impl Tickets<'_> {
    /// In the order in which they were offered.
    pub fn all(&self) -> Result<Vec<Ticket>> {
        let folder = self.relay.folder.join(STATE_FOLDER);
        let mut numbers: Vec<usize> = Vec::new();
        for entry in fs::read_dir(&folder).cannot("read", &folder)?.flatten() {
            if let Some(name) = entry.file_name().to_str().and_then(|name| name.strip_suffix(".json"))
                && let Ok(number) = name.parse()
            {
                numbers.push(number);
            }
        }
        numbers.sort_unstable();
        numbers.into_iter().map(|number| self.relay.ticket(number)).collect()
    }

    pub fn save(&self, ticket: &Ticket) -> Result<()> {
        write_json(&self.relay.ticket_file(ticket.number), ticket)
    }

    pub fn command_state(&self) -> Result<CommandState> {
        if self.relay.lock_file(RUNNING_FILE)?.try_lock().is_err() {
            return Ok(CommandState::Running);
        }
        let status = fs::read_to_string(self.relay.state_file(STATUS_FILE)).unwrap_or_default();
        Ok(status.trim().parse().map_or(CommandState::Died, CommandState::Exited))
    }

    /// This process is the running command no more, and is about to exit with `status`.
    pub fn close(self, status: u8) -> Result<()> {
        write_json(&self.relay.state_file(STATUS_FILE), &status)?;
        *self.relay.serving() = None;
        Ok(())
    }
}

/// What an offer calls one turn of the played user in `trial`. Turns count from 0.
pub fn user_turn_name(trial: &str, turn: usize) -> String {
    format!("{trial}-{turn}")
}

/// The trial and the turn, if `name` is of that form. A trial's own id has only letters and digits.
pub fn user_turn_in(name: &str) -> Option<(&str, usize)> {
    let (trial, turn) = name.split_once('-')?;
    Some((trial, turn.parse().ok()?))
}
