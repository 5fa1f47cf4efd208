//! What `eval --dry-run` shows.

use std::collections::BTreeMap;

use skillgauge::internal::author::eval::{Estimate, Subject};
use skillgauge::internal::experiment::arm::agent_label;
use skillgauge::internal::record::AgentSettings;
use skillgauge::internal::report::table::{Table, known};
use skillgauge::internal::util::error::Result;
use skillgauge::internal::util::text::{some_of, visible};

use super::Eval;
use super::subjects::Loaded;
use crate::Status;
use crate::output;

impl Eval {
    pub(super) fn show_estimates(&self, loaded: Loaded) -> Result<Status> {
        self.environment.list_grants()?;
        let mut table = Table::new(["skill", "scored cases", "trials", "judgments", "reused trials", "USD"]);
        let mut estimates = Vec::new();
        let mut undecidable = Vec::new();
        for subject in &loaded.subjects {
            let estimate = self.estimate(subject)?;
            table.row([
                subject.name().to_owned(),
                estimate.scored_cases.to_string(),
                range(estimate.trials),
                range(estimate.judgments),
                range(estimate.reused),
                known(estimate.dollars, |[least, most]| format!("{least:.4} to {most:.4}")),
            ]);
            if estimate.fewest_rounds.is_none() {
                undecidable.push(visible(subject.name()));
            }
            estimates.push(estimate);
        }

        let total =
            |of: fn(&Estimate) -> [usize; 2]| [0, 1].map(|end| estimates.iter().map(|one| of(one)[end]).sum::<usize>());
        let [least, most] = total(|estimate| estimate.trials);
        let mut lines = vec![table.without_unknown_columns().to_text(), String::new()];
        lines.push(format!(
            "At least {least} and at most {most} trials, and {} judgments.",
            range(total(|one| one.judgments))
        ));
        let dollars = |end: usize| estimates.iter().map(|estimate| Some(estimate.dollars?[end])).sum::<Option<f64>>();
        lines.push(match (dollars(0), dollars(1)) {
            _ if most == 0 => "There is nothing left to run.".into(),
            (Some(least), Some(most)) => format!("Going by earlier runs, that costs about ${least:.4} to ${most:.4}."),
            _ => "The cost is unknown; that takes --price, and an earlier run in the same --out.".into(),
        });
        if total(|estimate| estimate.reused)[1] > 0 {
            lines.push("Trials are reused only if the machine and the agent's program are as they were.".into());
        }
        if self.ablate {
            lines.push(
                "The fewer parts matter, the nearer it is to the least; the most takes every group to mislead.".into(),
            );
        }
        if !undecidable.is_empty() {
            lines.push(format!(
                "warning: too few cases can be scored to decide in these rounds ({}); add cases with assertions, or raise --trials.",
                some_of(&undecidable)
            ));
        }
        output::line(lines.join("\n"))?;
        Ok(Status::Done)
    }

    fn estimate(&self, subject: &Subject) -> Result<Estimate> {
        let suite = subject.suite();
        let all = self.all_agents(suite);
        let mut agents = BTreeMap::new();
        for name in &suite.settings.agents {
            agents.insert(agent_label(name), self.agents.settings(name, &all)?);
        }
        let judge = match self.judge_suite(suite).settings.agents.first() {
            Some(name) => self.agents.settings(name, &all)?,
            None => AgentSettings::default(),
        };
        subject.estimate(&agents, &judge)
    }
}

fn range([least, most]: [usize; 2]) -> String {
    if least == most { least.to_string() } else { format!("{least} to {most}") }
}
