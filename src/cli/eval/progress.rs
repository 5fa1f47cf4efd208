//! Shows an evaluation as it goes: a line for each round, a bar on a terminal, and any fault.

use indicatif::ProgressBar;
use skillgauge::internal::author::eval::Event;
use skillgauge::internal::judge::judging::Progress;
use skillgauge::internal::util::text::{count, visible};

use crate::judge::show_fault_or_count;
use crate::output;
use crate::run::show_sandbox_problems;

pub struct Display {
    skill: String,
    bar: ProgressBar,
}

impl Display {
    pub fn new(skill: &str) -> Self {
        Self { skill: visible(skill), bar: output::progress(0, "trials") }
    }

    pub fn show(&self, event: Event) {
        match event {
            Event::Opened { folder, runner } => {
                self.note(format!(
                    "Evaluating {} in {}; {}",
                    self.skill,
                    visible(&folder.to_string_lossy()),
                    runner.isolation()
                ));
                self.bar.suspend(|| show_sandbox_problems(runner.sandbox()));
            }
            Event::ModelChanged => {
                self.note(
                    "Another model answers than the one that made the saved trials, so all are run again.".into(),
                );
            }
            Event::RoundStarted { trials: 0, reused: 0, .. } => {}
            Event::RoundStarted { round, trials, reused } => {
                let reused = if reused > 0 { format!(", and {reused} reused") } else { String::new() };
                self.note(format!("Round {round}: {}{reused}", count(trials, "trial")));
                self.restart_bar(trials, "trials");
            }
            Event::Judging(Progress::RoundStarted { judgments, .. }) => self.restart_bar(judgments, "judgments"),
            Event::Recorded(row) | Event::Judging(Progress::Recorded(row)) => show_fault_or_count(&self.bar, row),
            Event::Judging(Progress::RoundEnded { .. }) => {}
        }
    }

    fn note(&self, text: String) {
        self.bar.suspend(|| output::note(text));
    }

    fn restart_bar(&self, total: usize, unit: &'static str) {
        self.bar.reset();
        self.bar.set_length(total as u64);
        self.bar.set_prefix(unit);
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
