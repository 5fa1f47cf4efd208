//! The parts into which ablation cuts a skill: the sections of SKILL.md, and then its other files.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use pulldown_cmark::HeadingLevel;
use serde::{Deserialize, Serialize};

use super::context::{estimate_tokens, tokens_to_read};
use super::markdown::{Heading, headings, split_front_matter};
use crate::experiment::names::{SHARED_FOLDER, SKILL_FILE};
use crate::experiment::variant::Variant;
use crate::util::named::named_enum;
use crate::util::tree::Tree;

const OPENING: &str = "(the opening text)";

named_enum! {
    pub enum PartKind {
        Section,
        File,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub kind: PartKind,
    /// A section's heading, or a file's path.
    pub name: String,
    /// An estimate of what it adds to the context. A program has none, and nor has a file that is not text.
    pub tokens: Option<u64>,
}

pub fn parts(files: &Tree) -> Vec<Part> {
    let page = files.text_of(SKILL_FILE);
    let mut parts = Vec::new();
    for (name, bytes) in sections(&page) {
        parts.push(Part { kind: PartKind::Section, name: name.into(), tokens: Some(estimate_tokens(&page[bytes])) });
    }
    for (path, file) in files.iter() {
        if path != SKILL_FILE && !Path::new(path).starts_with(SHARED_FOLDER) {
            parts.push(Part { kind: PartKind::File, name: path.clone(), tokens: tokens_to_read(path, file) });
        }
    }
    parts
}

/// The skill's `files` less the parts that `variant` lacks.
pub fn kept_in(variant: Variant, files: &Tree) -> Cow<'_, Tree> {
    if !variant.is_ablated() {
        return Cow::Borrowed(files);
    }
    let parts = parts(files);
    let whole_page = files.text_of(SKILL_FILE);
    let sections = sections(&whole_page);
    let mut page = whole_page.to_string();
    let mut kept = files.clone();
    // The last goes first, so that the others stay where they are.
    for number in variant.removed_parts(parts.len()).into_iter().rev() {
        match parts[number].kind {
            PartKind::Section => page.replace_range(sections[number].1.clone(), ""),
            PartKind::File => drop(kept.remove(&parts[number].name)),
        }
    }
    if let Some(file) = kept.get_mut(SKILL_FILE) {
        file.bytes = page.into_bytes().into();
    }
    kept.remove_broken_links();
    Cow::Owned(kept)
}

/// Each one's name, and where it is in `page`. The front matter and the title are in none.
fn sections(page: &str) -> Vec<(&str, Range<usize>)> {
    let (_, body) = split_front_matter(page);
    let mut headings = headings(body);
    let mut text_start = 0;
    if has_title(body, &headings) {
        text_start = headings.remove(0).bytes.end;
    }

    let level = level_to_cut_at(&headings);
    let cuts = headings.iter().filter(|heading| Some(heading.level) <= level);
    let mut starts = vec![(OPENING, text_start)];
    starts.extend(cuts.map(|heading| (heading.text, heading.bytes.start)));

    let body_start = page.len() - body.len();
    let mut sections = Vec::new();
    for (index, &(name, start)) in starts.iter().enumerate() {
        let end = starts.get(index + 1).map_or(body.len(), |next| next.1);
        if !body[start..end].trim().is_empty() {
            sections.push((name, body_start + start..body_start + end));
        }
    }
    sections
}

fn has_title(body: &str, headings: &[Heading]) -> bool {
    let Some((first, rest)) = headings.split_first() else { return false };
    let is_top = |heading: &Heading| heading.level == HeadingLevel::H1;
    is_top(first) && body[..first.bytes.start].trim().is_empty() && !rest.iter().any(is_top)
}

/// The highest level that gives more than one section.
fn level_to_cut_at(headings: &[Heading]) -> Option<HeadingLevel> {
    let mut levels: Vec<_> = headings.iter().map(|heading| heading.level).collect();
    levels.sort();
    levels.get(1).or(levels.first()).copied()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::util::tree::File;

    fn skill(body: &str) -> Tree {
        let page = File::plain(format!("---\ndescription: x\n---\n{body}"));
        Tree::from_iter([(SKILL_FILE.into(), page), ("run.py".into(), File::plain("pass"))])
    }

    #[test]
    fn a_section_has_its_subsections_and_a_comment_in_code_starts_none() {
        let files = skill("# Title\r\nHello.\r\n## A\r\n```sh\r\n# no\r\n```\r\n### A1\r\nx\r\n## B\r\ny");
        let names: Vec<_> = parts(&files).into_iter().map(|part| part.name).collect();
        assert_eq!(names, [OPENING, "A", "B", "run.py"]);

        let kept = kept_in(Variant::without(&BTreeSet::from([1, 3])), &files);
        assert_eq!(kept.text_of(SKILL_FILE), "---\ndescription: x\n---\n# Title\r\nHello.\r\n## B\r\ny");
        assert_eq!(kept.len(), 1);
    }

    #[test]
    fn a_skill_that_is_one_section_is_cut_a_level_lower() {
        let names: Vec<_> =
            parts(&skill("## All\nx\n### A\nx\n### B\nx\n")).into_iter().map(|part| part.name).collect();
        assert_eq!(names, ["All", "A", "B", "run.py"]);
    }
}
