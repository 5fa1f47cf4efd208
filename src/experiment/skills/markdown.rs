//! The little that has to be read out of a SKILL.md, or of an agent's reply.

/// The YAML between the two `---` lines, which is empty if they are absent, and the body.
pub fn split_front_matter(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('\u{FEFF}');
    let mut offsets = text.split_inclusive('\n').scan(0, |offset, line| {
        *offset += line.len();
        Some((line.trim_end() == "---", *offset - line.len(), *offset))
    });
    match (offsets.next(), offsets.find(|(is_rule, ..)| *is_rule)) {
        (Some((true, _, start)), Some((_, end, body))) => (&text[start..end], &text[body..]),
        _ => ("", text),
    }
}

/// The contents of the fenced blocks that are marked as `language`, in order.
pub fn code_blocks(markdown: &str, language: &str) -> Vec<String> {
    fenced_blocks(markdown).into_iter().filter(|(marked, _)| *marked == language).map(|(_, block)| block).collect()
}

/// The blocks of a reply that could be answers: not those marked as another language.
pub fn answer_blocks(reply: &str) -> Vec<String> {
    let could_be = |language: &str| ["", "json", "text", "txt"].contains(&&*language.to_lowercase());
    fenced_blocks(reply).into_iter().filter(|(language, _)| could_be(language)).map(|(_, block)| block).collect()
}

/// Each fenced block's language and contents.
fn fenced_blocks(markdown: &str) -> Vec<(&str, String)> {
    let mut blocks = Vec::new();
    let mut lines = markdown.lines();
    while let Some(line) = lines.next() {
        let info = line.trim_start().trim_start_matches('`');
        let fence = &line.trim_start()[..line.trim_start().len() - info.len()];
        if fence.len() >= 3 && !info.contains('`') {
            let closes = |line: &&str| line.trim().starts_with(fence) && line.trim().trim_matches('`').is_empty();
            let block: String = lines.by_ref().take_while(|line| !closes(line)).flat_map(|line| [line, "\n"]).collect();
            blocks.push((info.trim(), block));
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fence_inside_another_block_is_text() {
        let markdown = "````md\n```python\nno\n```\n````\r\n```python\r\nyes\r\n```\r\n```json\n1\n```";
        assert_eq!(super::code_blocks(markdown, "python"), ["yes\n"]);
    }
}
