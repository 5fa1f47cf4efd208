//! `skillgauge completions`.

use crate::Cli;
use crate::Status;
use crate::output;
use clap::{Args, CommandFactory};
use clap_complete::Shell;
use skillgauge::internal::util::error::Result;

/// Print a script that completes commands and flags in a shell
#[derive(Args)]
#[command(
    after_help = "Example:\n  skillgauge completions bash > ~/.local/share/bash-completion/completions/skillgauge"
)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<Status> {
        // Straight to standard output, it would panic when the reader has gone.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
        output::write(&String::from_utf8_lossy(&script))?;
        Ok(Status::Done)
    }
}
