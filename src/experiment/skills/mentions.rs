//! Finds the links and the code in a page of Markdown, which are where it may name a file.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::experiment::skills::markdown::split_front_matter;
use crate::util::text::line_after;

const SHELLS: [&str; 5] = ["sh", "bash", "shell", "zsh", "console"];

pub struct Mention {
    pub line: usize,
    pub kind: MentionKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MentionKind {
    /// The destination of a link or an image.
    Link,
    /// A code span, or a line of a block that names no language.
    Code,
    /// A line of a block that is marked as shell.
    Shell,
}

pub fn mentions(page: &str) -> Vec<Mention> {
    let (_, body) = split_front_matter(page);
    let first_line = line_after(&page[..page.len() - body.len()]);
    let line_breaks: Vec<_> = body.match_indices('\n').map(|(offset, _)| offset).collect();

    let mut found = Vec::new();
    let mut open_block = None;
    for (event, range) in Parser::new_ext(body, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES).into_offset_iter() {
        let line = first_line + line_breaks.partition_point(|offset| *offset < range.start);
        match event {
            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => {}
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                found.push(Mention { line, kind: MentionKind::Link, text: dest_url.to_string() });
            }
            Event::Code(text) => found.push(Mention { line, kind: MentionKind::Code, text: text.to_string() }),
            Event::Start(Tag::CodeBlock(block)) => open_block = kind_of_lines_in(&block),
            Event::End(TagEnd::CodeBlock) => open_block = None,
            Event::Text(text) => {
                let Some(kind) = open_block else { continue };
                for (line, text) in (line..).zip(text.lines()) {
                    found.push(Mention { line, kind, text: text.to_owned() });
                }
            }
            _ => {}
        }
    }
    found
}

/// A block in any language but shell holds no commands, so it is passed over.
fn kind_of_lines_in(block: &CodeBlockKind) -> Option<MentionKind> {
    match block {
        CodeBlockKind::Fenced(info) if !info.is_empty() => {
            let language = info.split(' ').next().unwrap_or_default();
            if SHELLS.contains(&language) { Some(MentionKind::Shell) } else { None }
        }
        CodeBlockKind::Fenced(_) | CodeBlockKind::Indented => Some(MentionKind::Code),
    }
}
