//! Finds the code that a model has left in a page that was to be prose alone.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::experiment::skills::markdown::fenced_blocks;
use crate::load::packagings::first_named_in;
use crate::util::pattern::pattern;
use crate::util::text::clip;

static LANGUAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(python3?|py|(ba|z)?sh|shell|powershell|ps1|javascript|js|typescript|ts|ruby|perl|php|r|lua|awk|jq)$")
});
/// How a line starts that is code, whatever its block is called.
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(#!/|import \w|from [\w.]+ import |def \w+\(|print\(|console\.log\(|(const|let) \w+ =|function \w*\()")
});
/// A shorter line, or one or two such lines, could be in the prose by chance.
const SHORTEST_TELLING_LINE: usize = 20;
const MOST_SHARED_LINES: usize = 2;

/// What is wrong with `page`, in words that follow its name. Each of `scripts` is a path and a text. Code that the
/// `original` page had itself may stay, unless it names a script.
pub fn leftover_code(page: &str, original: &str, scripts: &[(&str, String)]) -> Option<String> {
    let paths: Vec<_> = scripts.iter().map(|(path, _)| *path).collect();
    if let Some(path) = first_named_in(page, &paths) {
        return Some(format!("still names {path}"));
    }

    let is_new = |line: &&str| !original.contains(line);
    for block in fenced_blocks(page) {
        let language = block.language.split_whitespace().next().unwrap_or_default().to_lowercase();
        let mut new_lines = block.content.lines().map(str::trim).filter(is_new);
        if let Some(line) = new_lines.find(|line| LANGUAGE.is_match(&language) || STATEMENT.is_match(line)) {
            return Some(format!("has new code: {}", clip(line, 80)));
        }
    }

    let lines = scripts.iter().flat_map(|(_, text)| text.lines().map(str::trim));
    let copied: BTreeSet<_> = lines.filter(|line| is_code(line) && is_new(line) && page.contains(line)).collect();
    let example = copied.first().filter(|_| copied.len() > MOST_SHARED_LINES)?;
    Some(format!("has {} lines of the scripts' code, such as: {}", copied.len(), clip(example, 80)))
}

/// A comment, a message or a line of a template is the script's prose, which the page may well need.
fn is_code(line: &str) -> bool {
    let starts_as_code = line.starts_with(|first: char| first.is_ascii_lowercase() || first == '_');
    line.len() >= SHORTEST_TELLING_LINE && starts_as_code && line.contains(['=', '(', ';', '$'])
}

#[cfg(test)]
mod tests {
    use super::leftover_code;

    #[test]
    fn code_is_found_with_or_without_a_fence_and_the_pages_own_may_stay() {
        let code = "total = sum(map(int, words))\nmean = total / len(words)\nprint(round(mean, 2), total)\n";
        let scripts = [("scripts/mean.py", format!("# Prints the mean (and the total).\n{code}"))];
        let original = "```sh\ngit status\npython scripts/mean.py\n```\n";
        let found = |page: &str| leftover_code(page, original, &scripts).unwrap_or_default();

        assert_eq!(found("Prints the mean (and the total).\n```sh\ngit status\n```\n```text\n2.5 5\n```"), "");
        assert_eq!(found("Then run `mean.py`."), "still names scripts/mean.py");
        assert_eq!(found("```Python\nprint(1)\n```"), "has new code: print(1)");
        assert_eq!(found("```\nx = 1\nimport sys\n```"), "has new code: import sys");
        assert!(found(code).starts_with("has 3 lines of the scripts' code"));
    }
}
