//! `skillgauge merge`.

use std::path::PathBuf;

use crate::Status;
use crate::output;
use crate::trials::show_run;
use clap::Args;
use skillgauge::internal::merge::{Gap, Joined, merge};
use skillgauge::internal::util::error::Result;
use skillgauge::internal::util::text::{count, visible};

/// Join the shards of a plan into one run; repeat it as more of them finish
#[derive(Args)]
#[command(after_help = "\
If trials are missing, the run is still written and the exit status is 3.

Example:\n  skillgauge merge --out outputs/whole outputs/shard-1 outputs/shard-2")]
pub struct Merge {
    /// Runs that were made with --shard, or by an earlier merge. They are only read
    #[arg(value_name = "SHARD", required = true)]
    shards: Vec<PathBuf>,
    /// Folder for the merged run: a new one, or that of an earlier merge
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
}

impl Merge {
    pub fn run(self) -> Result<Status> {
        let Joined { run, updated, gaps, notes } = merge(&self.out, &self.shards)?;
        output::note(format!("Brought {} into {}.", count(updated, "trial"), self.out.display()));
        for note in &notes {
            output::note(visible(note));
        }
        let status = show_run(&run, "Finish these shards, and merge again:")?;
        for gap in &gaps {
            output::note(describe(gap));
        }
        Ok(if gaps.is_empty() { status } else { Status::Incomplete })
    }
}

fn describe(Gap { shard, seen, open }: &Gap) -> String {
    const NAMED: usize = 5;
    let trials = count(open.len(), "trial");
    if !seen {
        return format!("Shard {shard} is missing, with {trials}.");
    }
    let more = if open.len() > NAMED { ", ..." } else { "" };
    format!("Shard {shard} has {trials} still to end: {}{more}", open[..open.len().min(NAMED)].join(", "))
}
