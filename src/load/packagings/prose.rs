//! Splits an author's SKILL.md into the prose that every packaging keeps and the section that each one replaces.

use std::ops::Range;
use std::path::Path;

use pulldown_cmark::HeadingLevel;

use super::OrWhyNot;
use super::template::{code_paths, is_code};
use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::Skill;
use crate::experiment::skills::markdown::{Heading, headings, split_front_matter};
use crate::experiment::skills::packaging::{HOW_TO_RUN, Prose};
use crate::util::text::line_after;

/// The two parts of an author's SKILL.md.
pub struct Sections {
    pub prose: Prose,
    /// The author's section on how to run, which is empty if there is none.
    pub how_to_run: String,
    /// The lines of SKILL.md that `how_to_run` takes up.
    how_to_run_lines: Range<usize>,
}

impl Sections {
    pub fn of(skill: &Skill) -> Self {
        let text = skill.text().replace("\r\n", "\n");
        let (front_matter, body) = split_front_matter(&text);
        let headings = headings(body);
        let section = how_to_run_section(body, &headings).unwrap_or(body.len()..body.len());

        let title = headings.first().filter(|heading| {
            heading.level == HeadingLevel::H1
                && body[..heading.bytes.start].trim().is_empty()
                && heading.bytes.end <= section.start
        });
        let after_title = title.map_or(0, |heading| heading.bytes.end);
        let rules = [&body[after_title..section.start], &body[section.end..]].concat();

        let body_start = text.len() - body.len();
        let first_line = line_after(&text[..body_start + section.start]);
        let mut end_line = line_after(&text[..body_start + section.end]);
        // A section that ends the file takes up the last line too, which may have no line break.
        if !section.is_empty() && section.end == body.len() {
            end_line += 1;
        }

        Self {
            prose: Prose {
                front_matter: front_matter.trim_end().to_owned(),
                title: title.map_or(skill.name.as_str(), |heading| heading.text).to_owned(),
                rules: with_heading(rules.trim()),
            },
            how_to_run: body[section].to_owned(),
            how_to_run_lines: first_line..end_line,
        }
    }

    /// The template cannot be used on prose that would leave some packaging with no rules, or send an agent to a
    /// program that is not there.
    pub fn check(&self, skill: &Skill) -> OrWhyNot<()> {
        if self.prose.rules.is_empty() {
            return Err(format!("{SKILL_FILE} has no rules outside \"{HOW_TO_RUN}\""));
        }
        let code_paths: Vec<_> = code_paths(skill).collect();
        for (page, file) in skill.files.iter().filter(|(path, _)| path.ends_with(".md") && !is_code(path)) {
            for (line, text) in (1..).zip(String::from_utf8_lossy(&file.bytes).lines()) {
                let is_replaced = page == SKILL_FILE && self.how_to_run_lines.contains(&line);
                if !is_replaced && let Some(path) = first_named_in(text, &code_paths) {
                    return Err(format!("{page}:{line} names {path} outside \"{HOW_TO_RUN}\""));
                }
            }
        }
        Ok(())
    }
}

/// Case, numbering and punctuation are ignored.
fn is_how_to_run(heading: &Heading) -> bool {
    let words = heading.text.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").eq_ignore_ascii_case(HOW_TO_RUN)
}

/// Where the section is in `body`. It runs up to the next heading that is not one of its subheadings.
fn how_to_run_section(body: &str, headings: &[Heading]) -> Option<Range<usize>> {
    let index = headings.iter().position(is_how_to_run)?;
    let heading = &headings[index];
    let next = headings[index + 1..].iter().find(|later| later.level <= heading.level);
    Some(heading.bytes.start..next.map_or(body.len(), |next| next.bytes.start))
}

/// Rules that start with no heading would read as part of the section on how to run.
fn with_heading(rules: &str) -> String {
    if rules.is_empty() || rules.starts_with("# ") || rules.starts_with("## ") {
        rules.to_owned()
    } else {
        format!("## Overview\n\n{rules}")
    }
}

/// The first of `paths` that `prose` names.
pub fn first_named_in<'a>(prose: &str, paths: &[&'a str]) -> Option<&'a str> {
    for word in prose.split(|character: char| !character.is_alphanumeric() && !"/._-".contains(character)) {
        let word = Path::new(word.trim_end_matches('.'));
        for &path in paths {
            // A bare name with no extension may be the operation's, as well as the binary's.
            if word.ends_with(path) || (word.extension().is_some() && Path::new(path).ends_with(word)) {
                return Some(path);
            }
        }
    }
    None
}
