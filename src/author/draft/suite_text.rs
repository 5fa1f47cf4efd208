//! Writes drafted cases as TOML. A model's text is only ever inside quotes.
//!
//! A repeated `draft` command compares this text with the file that it wrote before, perhaps in an earlier release,
//! so the layout and the spelling of strings must not change.

use std::fmt::{self, Write};

use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder, TomlWrite};

use super::case::DraftedCase;
use crate::grading::kinds::criteria::Rubric;
use crate::util::text::visible;

/// A drafted case as it goes into the suite.
pub struct KeptCase {
    pub id: String,
    /// The name of the artifact from which it was worked back.
    pub artifact: Option<String>,
    pub case: DraftedCase,
}

pub fn suite_text(cases: &[KeptCase]) -> String {
    let mut text = String::new();
    write_suite(&mut text, cases).expect("writing to a string cannot fail");
    text
}

fn write_suite(out: &mut String, cases: &[KeptCase]) -> fmt::Result {
    writeln!(out, "# A model wrote these cases, and a model reviewed them. Read them before you trust a score.")?;
    write_pair(out, "model_written", &true.to_toml_value())?;
    for kept in cases {
        write_case(out, kept)?;
    }
    Ok(())
}

fn write_case(out: &mut String, KeptCase { id, artifact, case }: &KeptCase) -> fmt::Result {
    out.newline()?;
    if let Some(name) = artifact {
        writeln!(out, "# Worked back from {}.", visible(name))?;
    }
    write_header(out, &["case"])?;
    write_pair(out, "id", &quoted(id))?;
    write_pair(out, "prompt", &lines_or_quoted(&case.prompt))?;
    if case.is_negative {
        write_pair(out, "should_trigger", &false.to_toml_value())?;
    }
    if let Some(text) = &case.criteria.expected_output {
        write_pair(out, "expected_output", &lines_or_quoted(text))?;
    }
    if !case.criteria.assertions.is_empty() {
        let texts: Vec<_> = case.criteria.assertion_texts().cloned().collect();
        write_pair(out, "assertions", &array_with_an_item_a_line(&texts)?)?;
    }
    for rubric in &case.criteria.rubric {
        write_rubric(out, rubric)?;
    }
    for (path, content) in &case.files {
        out.newline()?;
        write_header(out, &["case", "files"])?;
        write_pair(out, "path", &quoted(path))?;
        write_pair(out, "content", &lines_or_quoted(content))?;
    }
    Ok(())
}

fn write_rubric(out: &mut String, rubric: &Rubric) -> fmt::Result {
    out.newline()?;
    write_header(out, &["case", "rubric"])?;
    write_pair(out, "name", &quoted(&rubric.name))?;
    write_pair(out, "question", &lines_or_quoted(&rubric.question))?;
    for (score, meaning) in &rubric.levels {
        writeln!(out, "levels.{} = {}", level_key(score), quoted(meaning))?;
    }
    Ok(())
}

/// Starts the next table in the array that the dotted `keys` name.
fn write_header(out: &mut String, keys: &[&str]) -> fmt::Result {
    out.open_array_of_tables_header()?;
    for (index, key) in keys.iter().enumerate() {
        if index > 0 {
            out.key_sep()?;
        }
        out.key(key)?;
    }
    out.close_array_of_tables_header()?;
    out.newline()
}

fn write_pair(out: &mut String, key: &str, toml_value: &str) -> fmt::Result {
    writeln!(out, "{} = {toml_value}", key.to_toml_key())
}

fn array_with_an_item_a_line(items: &[String]) -> Result<String, fmt::Error> {
    let mut array = String::new();
    array.open_array()?;
    array.newline()?;
    for item in items {
        writeln!(array, "  {},", quoted(item))?;
    }
    array.close_array()?;
    Ok(array)
}

/// A number is a bare key. Anything else is quoted, and left for the loader to refuse.
fn level_key(score: &str) -> String {
    match score.parse::<u8>() {
        Ok(number) => number.to_string().to_toml_key(),
        Err(_) => escape_hidden(&TomlKeyBuilder::new(score).as_basic().to_toml_key()),
    }
}

/// Text of several lines stays as it is, if TOML allows that and nothing in it has to be escaped.
fn lines_or_quoted(text: &str) -> String {
    let hides_something = text.chars().any(|character| is_hidden(character) && !matches!(character, '\n' | '\t'));
    if text.contains('\n')
        && !text.ends_with('\'')
        && !hides_something
        && let Some(literal) = TomlStringBuilder::new(text).as_ml_literal()
    {
        return literal.to_toml_value();
    }
    quoted(text)
}

/// The text on one line, in double quotes.
fn quoted(text: &str) -> String {
    escape_hidden(&TomlStringBuilder::new(text).as_basic().to_toml_value())
}

/// Spells each hidden character in a double-quoted TOML string by its code point.
fn escape_hidden(toml_string: &str) -> String {
    // A backspace and a form feed come as short escapes. The split keeps an escaped backslash from starting one.
    let pieces = toml_string.split(r"\\").map(|piece| piece.replace(r"\b", r"\u0008").replace(r"\f", r"\u000C"));
    let mut escaped = String::new();
    for character in pieces.collect::<Vec<_>>().join(r"\\").chars() {
        let code_point = u32::from(character);
        if !is_hidden(character) {
            escaped.push(character);
        } else if code_point <= 0xFFFF {
            escaped += &format!(r"\u{code_point:04X}");
        } else {
            escaped += &format!(r"\U{code_point:08X}");
        }
    }
    escaped
}

/// Whether it would steer a terminal or hide from the author. Tags, which models read and people cannot see, count too.
fn is_hidden(character: char) -> bool {
    let alone = character.to_string();
    visible(&alone) != alone || matches!(character, '\u{E0000}'..='\u{E007F}')
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    proptest::proptest! {
        #[test]
        fn any_text_is_one_string(text in "(?s)(.|['\"\\\\\n\r\t\u{7F}\u{202E}\u{E0041}]|'''|\n[a-z]+ = 1\n){0,12}") {
            let table: BTreeMap<String, String> = toml::from_str(&format!("a = {}\n", super::lines_or_quoted(&text))).unwrap();
            proptest::prop_assert_eq!(table, BTreeMap::from([("a".to_owned(), text)]));
        }
    }

    #[test]
    fn hidden_characters_are_spelt_by_their_code_points() {
        assert_eq!(super::quoted("\u{8}\u{C}\u{202E}\u{E0041}"), r#""\u0008\u000C\u202E\U000E0041""#);
        assert_eq!(super::quoted("\\b\\\u{8}\t\n"), r#""\\b\\\u0008\t\n""#);
    }
}
