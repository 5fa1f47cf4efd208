//! Reads the name of a type of assertion, or of a list such as `must_not_include`, word by word.

use crate::load::dialect::keys::snake_case;

/// What a program is to test.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Phrase,
    Pattern,
    File,
    Tool,
    ToolOrder,
    Turns,
    Ending,
}

/// The names that a type of assertion or a list in a row can have, once the words in `FILLERS` and `DENIALS` are gone.
const SUBJECTS: [(Subject, &[&str]); 7] = [
    (
        Subject::Phrase,
        &[
            "contains",
            "contain",
            "icontains",
            "includes",
            "include",
            "contains_phrase",
            "contains_text",
            "phrases",
            "keywords",
            "strings",
            "substrings",
            "file_contains",
        ],
    ),
    (
        Subject::Pattern,
        &[
            "regex",
            "matches",
            "match",
            "have",
            "pattern",
            "patterns",
            "contains_pattern",
            "contains_regex",
            "regex_match",
            "matches_regex",
            "file_matches",
            "file_regex",
        ],
    ),
    (Subject::File, &["file_exists", "files_exist", "file_exist", "file_created", "files_created", "file"]),
    (Subject::Tool, &["tool_used", "tool_called", "tools_used", "tools_called", "tools"]),
    (Subject::ToolOrder, &["tool_order"]),
    (Subject::Turns, &["max_turns"]),
    (Subject::Ending, &["exit_success", "finished"]),
];
/// Words that say only that it is wanted, or where to look.
const FILLERS: [&str; 11] =
    ["must", "should", "expected", "expect", "required", "does", "output", "response", "content", "all", "any"];
const DENIALS: [&str; 5] = ["not", "no", "forbidden", "reject", "absent"];
/// What the name of a type or of a list says.
#[derive(Clone, Copy)]
pub struct TestName {
    pub subject: Subject,
    pub is_denied: bool,
    /// Whether one of its values is enough.
    pub is_any: bool,
    pub ignores_case: bool,
    /// Whether it says that it is about the reply.
    pub is_about_reply: bool,
}

impl TestName {
    pub fn of(name: &str) -> Option<Self> {
        let name = snake_case(name.trim_end_matches('.'))
            .replace("excludes", "not_contains")
            .replace("exclude", "not_contains");
        let words: Vec<_> = name.split('_').collect();
        let core: Vec<_> =
            words.iter().copied().filter(|word| !FILLERS.contains(word) && !DENIALS.contains(word)).collect();
        let (subject, _) = SUBJECTS.iter().find(|(_, names)| names.contains(&core.join("_").as_str()))?;
        Some(Self {
            subject: *subject,
            is_denied: words.iter().any(|word| DENIALS.contains(word)),
            is_any: words.contains(&"any"),
            ignores_case: words.contains(&"icontains") || words.contains(&"keywords"),
            is_about_reply: words.iter().any(|word| ["output", "response"].contains(word)),
        })
    }
}

/// Whether a row's key lists things for a program to look for. A lone word such as `tools` or `keywords` may mean
/// anything there, and `max_turns` is a limit.
pub fn is_named_as_test(key: &str) -> bool {
    let is_clear = key.contains('_') || ["contains", "excludes"].contains(&key);
    // These may say what a case needs, or where a harness saves its result.
    let has_other_meaning = key.ends_with("_file") || key == "required_tools";
    is_clear
        && !has_other_meaning
        && TestName::of(key).is_some_and(|name| !matches!(name.subject, Subject::Turns | Subject::Ending))
}
