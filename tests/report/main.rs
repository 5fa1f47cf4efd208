//! Tests of the statistics and the reports. Every run here is made up, and measures nothing.

#[allow(dead_code, reason = "it is shared with other test programs")]
#[path = "../cli/browser.rs"]
mod browser;
mod check_values;
mod compare;
mod conditions;
mod endings;
mod figures;
mod formats;
mod headline;
mod made_up;
mod objections;
mod page;
mod simulations;
mod small_suites;
#[allow(dead_code)]
#[path = "../cli/support.rs"]
mod support;
mod variants;
mod verdicts;
