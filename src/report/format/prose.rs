//! The reports for the terminal and in Markdown, whole or as the answer alone.

use super::answer::Answer;
use super::opening::Opening;
use crate::report::Report;
use crate::report::sections::{Length, Section, answer_sections, sections};
use crate::report::table::escape_markdown;
use crate::report::warning::MISSING_DEPENDENCY;
use crate::util::text::visible;

/// The warnings whose matter the answer itself gives.
const IN_THE_ANSWER: [&str; 6] =
    [MISSING_DEPENDENCY, "not-loaded", "false-activation", "ungraded", "saturated", "load-unknown"];

pub fn text(report: &Report) -> String {
    let opening = Opening::of(report);
    let mut blocks = Vec::from_iter(opening.missing);
    blocks.extend(opening.answers.iter().map(answer_text));
    blocks.extend(answer_sections(report, Length::Whole).iter().map(Section::to_text));
    blocks.push(opening.summary);
    if !opening.differences.is_empty() {
        blocks.push(opening.differences.join("\n"));
    }
    for verdict in &opening.verdicts {
        blocks.push(format!("{}: {}", verdict.about, verdict.text));
    }
    blocks.extend(warnings_text(&opening.warnings));
    blocks.extend(sections(report).iter().map(Section::to_text));
    blocks.join("\n\n") + "\n"
}

pub fn markdown(report: &Report) -> String {
    let opening = Opening::of(report);
    let mut blocks = vec![format!("# {}", opening.title)];
    blocks.extend(opening.missing.as_deref().map(sentence_markdown));
    blocks.extend(opening.answers.iter().map(answer_markdown));
    blocks.extend(answer_sections(report, Length::Whole).iter().map(|section| section.to_markdown("##")));
    blocks.push(escape_markdown(&opening.summary));
    blocks.extend(opening.differences.iter().map(|sentence| format!("> {}", escape_markdown(sentence))));
    for verdict in &opening.verdicts {
        blocks.push(format!("**{}**: {}", escape_markdown(&verdict.about), escape_markdown(&verdict.text)));
    }
    if !opening.warnings.is_empty() {
        blocks.extend(["## Warnings".into(), list(&opening.warnings)]);
    }
    blocks.extend(sections(report).iter().map(|section| section.to_markdown("##")));
    blocks.join("\n\n") + "\n"
}

impl Report<'_> {
    /// The answer alone, for a terminal. `gates` are sentences that go with it.
    pub fn answer_as_text(&self, gates: &[String]) -> String {
        let mut blocks = Vec::from_iter(self.missing().map(|text| visible(&text)));
        blocks.extend(short_answers(self).iter().map(answer_text));
        for section in answer_sections(self, Length::Short) {
            blocks.push(format!("{}\n{}", section.table.to_text(), section.note));
        }
        blocks.extend(warnings_text(&short_warnings(self)));
        if !gates.is_empty() {
            blocks.push(gates.iter().map(|gate| visible(gate)).collect::<Vec<_>>().join("\n"));
        }
        blocks.join("\n\n") + "\n"
    }

    /// The same, for a comment on a pull request.
    pub fn answer_as_markdown(&self, gates: &[String]) -> String {
        let mut blocks = vec![format!("### {}", Opening::title(self))];
        blocks.extend(self.missing().map(|text| sentence_markdown(&visible(&text))));
        blocks.extend(short_answers(self).iter().map(answer_markdown));
        blocks.extend(gates.iter().map(|gate| format!("**{}**", escape_markdown(gate))));
        blocks.extend(answer_sections(self, Length::Short).iter().map(|section| section.to_markdown("####")));
        let warnings = short_warnings(self);
        if !warnings.is_empty() {
            blocks.extend(["#### Warnings".into(), list(&warnings)]);
        }
        blocks.join("\n\n") + "\n"
    }
}

/// Under a leading answer, a table stands for the answers of the arms.
fn short_answers(report: &Report) -> Vec<Answer> {
    let leading = Answer::leading(report);
    if leading.is_empty() { Answer::all(report) } else { leading }
}

fn short_warnings(report: &Report) -> Vec<String> {
    let warnings = report.warnings.iter().filter(|warning| !IN_THE_ANSWER.contains(&warning.code));
    report.condition_differences().into_iter().chain(warnings.map(|warning| visible(&warning.text))).collect()
}

fn answer_text(answer: &Answer) -> String {
    format!("{}: {}", answer.about, [&answer.findings[..], &answer.facts].concat().join("\n"))
}

fn answer_markdown(answer: &Answer) -> String {
    let findings: Vec<_> = answer.findings.iter().map(|finding| sentence_markdown(finding)).collect();
    let facts: Vec<_> = answer.facts.iter().map(|fact| format!("- {}", sentence_markdown(fact))).collect();
    format!("**{}**: {}\n\n{}", escape_markdown(&answer.about), findings.join("\n\n"), facts.join("\n"))
}

/// The backticks round a command would only be noise once they were escaped.
fn sentence_markdown(sentence: &str) -> String {
    escape_markdown(&sentence.replace('`', ""))
}

fn warnings_text(warnings: &[String]) -> Option<String> {
    let lines: Vec<_> = warnings.iter().map(|text| format!("warning: {text}")).collect();
    if lines.is_empty() { None } else { Some(lines.join("\n")) }
}

fn list(items: &[String]) -> String {
    items.iter().map(|text| format!("- {}", escape_markdown(text))).collect::<Vec<_>>().join("\n")
}
