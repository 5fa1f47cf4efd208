//! Parts an author's SKILL.md into what every packaging keeps and what each has of its own.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::experiment::skills::Skill;
use crate::experiment::skills::markdown::split_front_matter;
use crate::experiment::skills::packaging::{HOW_TO_RUN, Prose};
use crate::util::text::line_after;

pub struct Parted {
    pub prose: Prose,
    /// The author's own section on how to run, which is empty if there is none.
    pub how_to_run: String,
    /// The lines of SKILL.md that it takes up.
    pub lines: Range<usize>,
}

pub fn part(skill: &Skill) -> Parted {
    let text = skill.text().replace("\r\n", "\n");
    let (front_matter, body) = split_front_matter(&text);
    let headings: Vec<_> = Parser::new(body)
        .into_offset_iter()
        .filter_map(|(event, range)| match event {
            Event::Start(Tag::Heading { level, .. }) => Some((level, range)),
            _ => None,
        })
        .collect();
    let words = |range: &Range<usize>| {
        let line = body[range.clone()].lines().next().unwrap_or_default();
        line.trim_start_matches('#').trim()
    };

    let is_own = |heading: &str| {
        let words: Vec<_> = heading.split(|one: char| !one.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        words.join(" ").eq_ignore_ascii_case(HOW_TO_RUN)
    };
    let own = headings.iter().position(|(_, range)| is_own(words(range)));
    let section = own.map_or(body.len()..body.len(), |index| {
        let (level, heading) = &headings[index];
        let next = headings[index + 1..].iter().find(|(other, _)| other <= level);
        heading.start..next.map_or(body.len(), |(_, range)| range.start)
    });
    let title = headings.first().filter(|(level, range)| {
        *level == HeadingLevel::H1 && body[..range.start].trim().is_empty() && range.end <= section.start
    });
    let start = title.map_or(0, |(_, range)| range.end);
    let rules = [&body[start..section.start], &body[section.end..]].concat().trim().to_owned();
    // Without a heading of their own, they would read as part of the section on how to run.
    let is_headed = rules.is_empty() || rules.starts_with("# ") || rules.starts_with("## ");
    let line = |offset| line_after(&text[..text.len() - body.len() + offset]);
    Parted {
        prose: Prose {
            front_matter: front_matter.trim_end().to_owned(),
            title: title.map_or(&*skill.name, |(_, range)| words(range)).to_owned(),
            rules: if is_headed { rules } else { format!("## Overview\n\n{rules}") },
        },
        how_to_run: body[section.clone()].to_owned(),
        lines: line(section.start)..line(section.end) + usize::from(own.is_some() && section.end == body.len()),
    }
}
