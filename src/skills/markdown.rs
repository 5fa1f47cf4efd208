//! The little that has to be read out of a SKILL.md.

/// The contents of the fenced blocks that are marked as `language`, in order.
pub fn code_blocks(markdown: &str, language: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut lines = markdown.lines();
    while let Some(line) = lines.next() {
        let info = line.trim_start().trim_start_matches('`');
        let fence = &line.trim_start()[..line.trim_start().len() - info.len()];
        if fence.len() >= 3 {
            let closes = |line: &&str| line.trim().starts_with(fence) && line.trim().trim_matches('`').is_empty();
            let block: String = lines.by_ref().take_while(|line| !closes(line)).flat_map(|line| [line, "\n"]).collect();
            if info.trim() == language {
                blocks.push(block);
            }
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
