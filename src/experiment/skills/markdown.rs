//! The little that has to be read out of a SKILL.md, or of an agent's reply.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

const SHORTEST_FENCE: &str = "```";
/// The marks of a block that could be an answer, in lower case.
const ANSWER_LANGUAGES: [&str; 4] = ["", "json", "text", "txt"];

/// The YAML between the two `---` lines, which is empty if they are absent, and the body.
pub fn split_front_matter(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('\u{FEFF}');
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    if opening.trim_end() != "---" {
        return ("", text);
    }
    let mut line_start = opening.len();
    for line in lines {
        let line_end = line_start + line.len();
        if line.trim_end() == "---" {
            return (&text[opening.len()..line_start], &text[line_end..]);
        }
        line_start = line_end;
    }
    ("", text)
}

/// A fence that a run of so many backticks cannot close.
pub fn fence_longer_than(backticks: usize) -> String {
    "`".repeat(SHORTEST_FENCE.len().max(backticks + 1))
}

/// A fence that nothing in `text` can close.
pub fn fence_around(text: &str) -> String {
    let runs_of_backticks = text.split(|character| character != '`');
    fence_longer_than(runs_of_backticks.map(str::len).max().unwrap_or(0))
}

pub struct Heading<'a> {
    pub level: HeadingLevel,
    /// Its first line, without the leading `#`s.
    pub text: &'a str,
    /// Where it is in the body of SKILL.md.
    pub bytes: Range<usize>,
}

pub fn headings(body: &str) -> Vec<Heading<'_>> {
    let mut headings = Vec::new();
    for (event, bytes) in Parser::new(body).into_offset_iter() {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            let first_line = body[bytes.clone()].lines().next().unwrap_or_default();
            headings.push(Heading { level, text: first_line.trim_start_matches('#').trim(), bytes });
        }
    }
    headings
}

/// The contents of the fenced blocks that are marked as `language`, in order.
pub fn code_blocks(markdown: &str, language: &str) -> Vec<String> {
    let blocks = fenced_blocks(markdown).into_iter();
    blocks.filter(|block| block.language == language).map(|block| block.content).collect()
}

/// The blocks of a reply that could be answers: not those marked as another language.
pub fn answer_blocks(reply: &str) -> Vec<String> {
    let blocks = fenced_blocks(reply).into_iter();
    blocks.filter(FencedBlock::could_be_answer).map(|block| block.content).collect()
}

pub struct FencedBlock<'a> {
    /// All that follows the opening backticks, as it was written.
    pub language: &'a str,
    /// Each line keeps its indentation, and ends in LF.
    pub content: String,
}

impl FencedBlock<'_> {
    fn could_be_answer(&self) -> bool {
        ANSWER_LANGUAGES.contains(&self.language.to_lowercase().as_str())
    }
}

/// The parser finds the blocks in a skeleton of the text, and their lines are then taken from the text itself.
pub fn fenced_blocks(markdown: &str) -> Vec<FencedBlock<'_>> {
    let lines: Vec<&str> = markdown.lines().collect();
    let skeleton = Skeleton::of(&lines);
    let mut blocks = Vec::new();
    let mut open_block = None;
    for (event, span) in Parser::new(&skeleton.text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => {
                let opening = lines[skeleton.lines_before(span.start)];
                let language = opening.trim_start().trim_start_matches('`').trim();
                open_block = Some(FencedBlock { language, content: String::new() });
            }
            Event::Text(_) => {
                let Some(block) = &mut open_block else { continue };
                for line in &lines[skeleton.lines_before(span.start)..skeleton.lines_before(span.end)] {
                    block.content.push_str(line);
                    block.content.push('\n');
                }
            }
            Event::End(TagEnd::CodeBlock) => blocks.extend(open_block.take()),
            _ => {}
        }
    }
    blocks
}

/// A text's lines with no markup left in them but backtick fences, which stand at the margin.
///
/// Answers are graded from the blocks, so what is round a block must not hide it or change its bytes. CommonMark
/// would see no fence that is indented far or is within HTML such as `<answer>`, and would take indentation off the
/// content. It would also find blocks that do not count here: after `~~~`, `>` or a list marker.
struct Skeleton {
    text: String,
    line_starts: Vec<usize>,
}

impl Skeleton {
    fn of(lines: &[&str]) -> Self {
        let mut text = String::new();
        let mut line_starts = Vec::new();
        for line in lines {
            line_starts.push(text.len());
            let line = line.trim();
            if line.starts_with(SHORTEST_FENCE) {
                // The parser would take a CR for the end of the line.
                text.push_str(&line.replace('\r', " "));
            } else {
                text.push_str("text");
            }
            text.push('\n');
        }
        Self { text, line_starts }
    }

    /// How many lines start before `offset`. At the start of a line, that is the line's index.
    fn lines_before(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start < offset)
    }
}

#[cfg(test)]
mod tests {
    use super::{answer_blocks, code_blocks};

    #[test]
    fn a_fence_inside_another_block_is_text() {
        let markdown = "````md\n```python\nno\n```\n````\r\n```python\r\nyes\r\n```\r\n```json\n1\n```";
        assert_eq!(code_blocks(markdown, "python"), ["yes\n"]);
    }

    #[test]
    fn an_answer_is_found_wherever_its_fence_starts_a_line_and_keeps_its_bytes() {
        let cases: &[(&str, &[&str])] = &[
            ("1. The result:\n\n        ```json\n        [1]\n        ```", &["        [1]\n"]),
            ("\u{A0}```\n\t[1]\n\n```\t", &["\t[1]\n\n"]),
            ("<answer>\n```json\n[1]\n```\n</answer>", &["[1]\n"]),
            ("<!--\n``` JSON \n[1]\n```\n-->", &["[1]\n"]),
            ("```json\r\n[1,\r\n2]\r\n```\r\n", &["[1,\n2]\n"]),
            ("```\na\rb\n```\rc\n```", &["a\rb\n```\rc\n"]),
            ("```\n```\n```\n[1]\n`````", &["", "[1]\n"]),
            ("````\n```\n````json\n````", &["```\n````json\n"]),
            ("```json\n[1]\n\nThat is all.", &["[1]\n\nThat is all.\n"]),
            ("```json", &[""]),
            ("~~~json\n[1]\n~~~", &[]),
            ("~~~\n```\n[1]\n```\n~~~", &["[1]\n"]),
            ("> ```json\n> [1]\n> ```", &[]),
            ("- ```json\n  [1]", &[]),
            ("```[1]```\n\n    [2]", &[]),
            ("```json title\n[1]\n```\n```&#106;son\n[2]\n```", &[]),
        ];
        for (reply, blocks) in cases {
            assert_eq!(answer_blocks(reply), *blocks, "{reply:?}");
        }
    }
}
