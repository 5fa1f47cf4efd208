//! What skills take of a model's context, and how large prompts grew.

use super::Section;
use crate::report::Report;
use crate::report::table::{Table, known};
use crate::util::text::clip;

pub fn skills(report: &Report) -> Section {
    let mut table = Table::new(["operation", "mode", "text", "paid for", "estimated tokens"]);
    for package in &report.packages {
        let Some(cost) = &package.context else { continue };
        let mut add = |text: &str, when: &str, tokens: u64| {
            table.row([
                package.operation.to_string(),
                package.mode.to_string(),
                clip(text, 80),
                when.into(),
                tokens.to_string(),
            ]);
        };
        add("description", "always", cost.description);
        add("body", "once loaded", cost.body);
        for (path, &tokens) in &cost.references {
            add(path, "if read", tokens);
        }
    }
    let note = "These are estimates from the length of each text, since every model has its own tokens.";
    Section { id: "context", title: "Context", note, table }
}

pub fn peaks(report: &Report) -> Section {
    let labels = report.data.labels();
    let mut table =
        Table::new(labels.arm_header(["peak tokens", "trials that unloaded", "without unloading (estimate)"]));
    for peak in &report.peaks {
        let unloading = peak.unloading.as_ref();
        let figures = [
            format!("{:.0}", peak.median),
            known(unloading, |unloading| format!("{}/{}", unloading.trials, peak.trials)),
            known(unloading, |unloading| format!("{:.0}", unloading.estimated_median_without)),
        ];
        table.row_of(&peak.key, labels.arm_row(&peak.key, figures));
    }
    let note = "The median of each trial's largest prompt, as the server counted it.";
    Section { id: "peak-context", title: "Peak context", note, table }
}
