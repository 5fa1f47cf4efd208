//! `skillgauge report` and `skillgauge compare`.

use std::path::PathBuf;

use crate::Status;
use crate::factors::one_of;
use crate::output;
use clap::Args;
use skillgauge::internal::record::Run;
use skillgauge::internal::record::history::{run_meant_by, runs_meant_by};
use skillgauge::internal::report::{self, Format, Options, regression};
use skillgauge::internal::util::error::{IoContext, Result};
use skillgauge::internal::util::text::count;

/// Say whether a skill helps and which packaging to ship, with the figures behind it
#[derive(Args)]
#[command(after_help = "\
If trials are pending, the report is still written and the exit status is 3.

Example:\n  skillgauge report outputs/first --format html --out first.html")]
pub struct Report {
    /// Runs to pool. A folder of `eval` stands for its latest version
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, default_value = "text", value_parser = one_of(Format::ALL))]
    format: Format,
    /// File to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The pass rate that a packaging's lower bound must reach
    #[arg(long, value_name = "P", default_value_t = Options::default().min_pass, value_parser = min_pass)]
    min_pass: f64,
    /// Costs within this share of the cheapest are a tie, which the more portable packaging wins
    #[arg(long, value_name = "SHARE", default_value_t = Options::default().margin, value_parser = margin)]
    margin: f64,
    /// A lift within this many points of zero is not worth having [default: the one given to `eval`, or 15]
    #[arg(long, value_name = "POINTS", value_parser = lift_margin)]
    lift_margin: Option<f64>,
    /// Let a judge's scores pass and fail JUnit tests, as they always do for a run of `eval`
    #[arg(long)]
    judged: bool,
}

/// Reads a share from 0 to 1, which may be given in percent.
pub fn share(text: &str) -> std::result::Result<f64, &'static str> {
    let number: Option<f64> = text.trim_end_matches('%').parse().ok();
    let share = number.map(|number| if number > 1.0 || text.ends_with('%') { number / 100.0 } else { number });
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("give a fraction such as 0.8, or a percentage such as 80")
}

pub fn lift_margin(text: &str) -> std::result::Result<f64, &'static str> {
    // A bare 1 could be one point or all hundred.
    let margin = share(text).ok().filter(|_| text.parse() != Ok(1.0));
    margin.ok_or("give points from 2 to 100 such as 15, a fraction such as 0.15, or a percentage such as 1%")
}

fn min_pass(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|rate| 0.0 < *rate && *rate < 1.0)
        .ok_or("give a fraction above 0 and below 1, such as 0.9")
}

fn margin(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a fraction from 0 to 1, such as 0.1")
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let mut runs = Vec::new();
        for given in &self.runs {
            for folder in runs_meant_by(given)? {
                runs.push(Run::open(&folder)?);
            }
        }
        let Self { min_pass, margin, lift_margin, judged: counts_judged, .. } = self;
        let report = report::Report::new(&runs, Options { min_pass, margin, lift_margin, counts_judged })?;
        let text = report.render(self.format)?;
        // Whoever hands a report to a program should see these too.
        if matches!(self.format, Format::Json | Format::Csv | Format::Junit) {
            for sentence in report.condition_differences() {
                output::note(sentence);
            }
        }
        match &self.out {
            Some(path) => std::fs::write(path, text).cannot("write", path)?,
            None => output::write(&text)?,
        }
        let mut status = Status::Done;
        if let Some(only_part) = report.part() {
            output::note(only_part);
            status = Status::Incomplete;
        }
        if report.pending() > 0 {
            output::note(format!("The report is partial: {} pending.", count(report.pending(), "trial")));
            status = Status::Incomplete;
        }
        Ok(status)
    }
}

/// Fail if a new run passes significantly fewer of the same cases than an old one
#[derive(Args)]
#[command(after_help = "\
Exit status: 0 no regression found; 1 a regression; 3 the runs cannot tell.

Example:\n  skillgauge compare outputs/before outputs/after")]
pub struct Compare {
    /// The run to hold to
    old: PathBuf,
    /// The run to judge, of the same suite and seed
    new: PathBuf,
    /// Count a judge's scores too, by an exact test on these cases, as is always done for two runs of `eval`
    #[arg(long)]
    judged: bool,
}

impl Compare {
    pub fn run(self) -> Result<Status> {
        let check = regression::compare(
            &[Run::open(&run_meant_by(&self.old)?)?, Run::open(&run_meant_by(&self.new)?)?],
            self.judged,
        )?;
        let (status, finding) = match (check.regressions, check.gaps.is_empty()) {
            (0, true) => (Status::Done, "No significant regression. The intervals show what could be missed.".into()),
            (0, false) => (Status::Incomplete, "These runs cannot show that nothing regressed.".into()),
            (found, _) => (Status::CheckFailed, format!("Found {}.", count(found, "significant regression"))),
        };
        if !check.preface.is_empty() {
            output::line(check.preface.join("\n") + "\n")?;
        }
        if !check.table.is_empty() || check.scores.is_none() {
            output::line(check.table.to_text() + "\n")?;
        }
        if let Some((heading, table)) = &check.scores {
            output::line(format!("{heading}\n{}\n", table.to_text()))?;
        }
        output::line(finding)?;
        for gap in &check.gaps {
            output::line(format!("- {gap}"))?;
        }
        if check.ungraded > 0 {
            output::line(format!("- {} had no grade, and went uncompared", count(check.ungraded, "trial")))?;
        }
        Ok(status)
    }
}
