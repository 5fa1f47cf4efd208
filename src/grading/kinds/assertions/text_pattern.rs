//! What an assertion looks for in a text: some exact words, or a regular expression.

use std::fmt;
use std::sync::Arc;

use fancy_regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// Only look-around and back-references backtrack. A search that would take more steps than this is given up.
const BACKTRACK_LIMIT: usize = 2_000_000;
/// `[\w\s]{0,500}` comes to many states once it covers all of Unicode.
const COMPILED_SIZE_LIMIT: usize = 100 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct TextPattern {
    written: Written,
    /// `None` for exact words.
    regex: Option<Arc<Regex>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Written {
    Words { text: String, ignore_case: bool },
    Regex { regex: String, flags: String },
}

/// The search was given up, so whether the pattern matches is unknown.
#[derive(Debug, PartialEq)]
pub(super) struct GaveUp;

impl fmt::Display for GaveUp {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("the pattern backtracks too much; simplify it")
    }
}

impl TextPattern {
    /// Exact words. The error has the remedy, and follows a key's name in a sentence.
    pub fn literal(text: &str, ignore_case: bool) -> Result<Self, String> {
        if text.is_empty() {
            return Err("is empty, and so is in every text; give the words to look for".into());
        }
        Ok(Self { written: Written::Words { text: text.into(), ignore_case }, regex: None })
    }

    /// A regular expression as JavaScript, Python or .NET would have it. `flags` are JavaScript's letters, such as `i`
    /// to ignore case. The error has the remedy, and follows a key's name in a sentence.
    pub fn regex(source: &str, flags: &str) -> Result<Self, String> {
        if source.is_empty() {
            return Err("is empty, and so matches every text; give a pattern".into());
        }
        let mut builder = RegexBuilder::new(&in_engine_syntax(source));
        builder.backtrack_limit(BACKTRACK_LIMIT).delegate_size_limit(COMPILED_SIZE_LIMIT).crlf(true);
        for flag in flags.chars() {
            match flag {
                'i' => builder.case_insensitive(true),
                'm' => builder.multi_line(true),
                's' => builder.dot_matches_new_line(true),
                // Every search covers the whole text, and knows Unicode.
                'g' | 'u' | 'd' => continue,
                other => return Err(format!("has the flag {other:?}; use `i`, `m` or `s`")),
            };
        }
        let regex = builder.build().map_err(|error| format!("is not a regular expression ({error}); mend it"))?;
        Ok(Self { written: Written::Regex { regex: source.into(), flags: flags.into() }, regex: Some(regex.into()) })
    }

    pub(super) fn is_regex(&self) -> bool {
        self.regex.is_some()
    }

    /// The words or the expression, as the author wrote them.
    pub fn source(&self) -> &str {
        match &self.written {
            Written::Words { text, .. } => text,
            Written::Regex { regex, .. } => regex,
        }
    }

    /// How many times it is in `text`, without overlaps. Counting stops at `most`.
    pub(super) fn count_in(&self, text: &str, most: usize) -> Result<usize, GaveUp> {
        let Some(regex) = &self.regex else {
            if let Written::Words { ignore_case: true, .. } = self.written {
                return Ok(text.to_lowercase().matches(&self.source().to_lowercase()).take(most).count());
            }
            return Ok(text.matches(self.source()).take(most).count());
        };
        let count_in = |text: &str| {
            let mut found = 0;
            for result in regex.find_iter(text).take(most) {
                result.map_err(|_| GaveUp)?;
                found += 1;
            }
            Ok(found)
        };
        // In Python and .NET, `$` also matches before the line break that ends a text.
        match (count_in(text)?, text.strip_suffix('\n')) {
            (0, Some(without_break)) if self.source().contains('$') => count_in(without_break),
            (found, _) => Ok(found),
        }
    }
}

/// Escapes what is plain in JavaScript, Python and .NET but means something to this engine.
fn in_engine_syntax(source: &str) -> String {
    let is_class_escape = |text: &str| ["\\w", "\\d", "\\s", "\\W", "\\D", "\\S"].contains(&text);
    let mut converted = String::new();
    let mut in_class = false;
    let mut previous = "";
    let mut rest = source;
    while !rest.is_empty() {
        let token = first_token(rest, in_class);
        rest = &rest[token.len()..];
        match token {
            "\\<" | "\\>" => converted += &token[1..],
            "[^]" if !in_class => converted += r"[\s\S]",
            "[" | "&" | "~" if in_class => converted += &format!("\\{token}"),
            "-" if in_class && (is_class_escape(previous) || is_class_escape(first_token(rest, true))) => {
                converted += r"\-";
            }
            _ => {
                converted += token;
                in_class = if in_class { token != "]" } else { token.starts_with('[') };
            }
        }
        previous = token;
    }
    converted
}

/// One character, or several that belong together.
fn first_token(text: &str, in_class: bool) -> &str {
    // POSIX's names for classes, as in `[[:space:]]`, keep their meaning.
    if in_class
        && let Some((name, _)) = text.strip_prefix("[:").and_then(|rest| rest.split_once(":]"))
        && !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_lowercase())
    {
        return &text[..name.len() + "[::]".len()];
    }
    // Python's `[^]]` is anything but a bracket, and JavaScript's `[^]` is anything at all.
    let openings: &[&str] = if in_class { &[] } else { &["[^]]", "[^]", "[]"] };
    if let Some(opening) = openings.iter().find(|opening| text.starts_with(**opening)) {
        let length = if *opening == "[^]]" { "[^".len() } else { opening.len() };
        return &text[..length];
    }
    let characters = if text.starts_with('\\') { 2 } else { 1 };
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}

impl PartialEq for TextPattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl fmt::Display for TextPattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.written {
            Written::Words { text, ignore_case: false } => write!(out, "{text:?}"),
            Written::Words { text, ignore_case: true } => write!(out, "{text:?} (in any case)"),
            Written::Regex { regex, flags } => write!(out, "/{regex}/{flags}"),
        }
    }
}

impl From<TextPattern> for Written {
    fn from(pattern: TextPattern) -> Self {
        pattern.written
    }
}

impl TryFrom<Written> for TextPattern {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Words { text, ignore_case } => Self::literal(&text, ignore_case),
            Written::Regex { regex, flags } => Self::regex(&regex, &flags),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_the_languages_that_authors_write() {
        for (source, flags, text, matches) in [
            (r"(?i)ÉCOLE|pin", "", "école", 1),
            (r"^(?=.*b)(?!.*c).*a", "", "b a", 1),
            (r"^(?=.*b)(?!.*c).*a", "", "b a c", 0),
            (r"(?<!not )done", "", "not done, done", 1),
            (r"(?<q>['x])a\k<q>", "", "'a' 'ax", 1),
            (r"图\s*1", "", "见图　1", 1),
            (r"a[^]b", "", "a\nb", 1),
            (r"\[[^]]+\]", "", "[a] [b]", 2),
            (r"[\w-.]+@", "", "a-b.c@", 1),
            (r"[[(]x", "", "[x (x", 2),
            (r"[a&&b]", "", "&", 1),
            (r"[[:digit:]]x", "", "1x :]x", 1),
            (r"\<b\>", "", "b <b>", 1),
            (r"a\/b {", "", "a/b {", 1),
            (r"^b$", "", "a\nb\nc", 0),
            (r"^b$", "gm", "a\r\nb\r\nb", 2),
            (r"b$", "", "ab\n", 1),
            (r"a.b", "s", "a\nb", 1),
            (r"a[\w\s]{0,300}b", "i", "A and B", 1),
        ] {
            let pattern = TextPattern::regex(source, flags).unwrap_or_else(|error| panic!("{source} {error}"));
            assert_eq!(pattern.count_in(text, usize::MAX), Ok(matches), "{pattern} in {text:?}");
        }
    }

    #[test]
    fn exact_words_have_no_special_characters() {
        let count = |words, ignore_case| TextPattern::literal(words, ignore_case).unwrap().count_in("É.* éa", 9);
        assert_eq!([count("é.*", false), count("é.*", true), count("é", true)], [Ok(0), Ok(1), Ok(2)]);
    }

    #[test]
    fn a_search_that_would_never_end_is_given_up() {
        let pattern = TextPattern::regex(r"^(a|aa|(?=a)a)+\1$", "").unwrap();
        assert_eq!(pattern.count_in(&format!("{}b", "a".repeat(60)), 1), Err(GaveUp));
    }

    #[test]
    fn a_pattern_that_cannot_be_used_is_refused() {
        for (source, flags) in [("(", ""), ("", ""), ("a", "y"), ("[a", ""), ("a\\", "")] {
            assert!(TextPattern::regex(source, flags).is_err(), "{source}");
        }
        assert!(TextPattern::literal("", false).is_err());
    }
}
