//! `skillgauge install-skill`.

use std::path::PathBuf;

use clap::Args;
use skillgauge::internal::author::orchestrator::{SKILLS_FOLDERS, install};
use skillgauge::internal::util::error::Result;

use crate::Status;
use crate::output;

/// Teach your coding agent to measure skills on its own sub-agents, with no API key
#[derive(Args)]
#[command(after_help = "Examples:\n  skillgauge install-skill\n  skillgauge install-skill ~/.claude/skills")]
pub struct InstallSkill {
    /// Folders of skills [default: .agents/skills and .claude/skills, here]
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Replace a copy that differs
    #[arg(long)]
    force: bool,
}

impl InstallSkill {
    pub fn run(self) -> Result<Status> {
        let folders = if self.folders.is_empty() { SKILLS_FOLDERS.map(PathBuf::from).into() } else { self.folders };
        for skill in install(&folders, self.force)? {
            output::line(skill.display())?;
        }
        output::note("Start your coding agent again, and tell it: measure the skill in PATH");
        Ok(Status::Done)
    }
}
