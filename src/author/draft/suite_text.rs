//! Writes drafted cases as TOML. The keys are ours, and a model's text is only ever inside a string.

use std::fmt::Write;

use super::answers::Drafted;
use crate::util::text::visible;

pub struct Kept {
    pub id: String,
    pub artifact: Option<String>,
    pub case: Drafted,
}

pub fn suite(kept: &[Kept]) -> String {
    let start = "# A model wrote these cases, and a model reviewed them. Read them before you trust a score.\n\
        model_written = true\n";
    kept.iter().fold(start.into(), |text, one| text + "\n" + &table(one))
}

fn table(Kept { id, artifact, case }: &Kept) -> String {
    let mut text = String::new();
    let mut line = |line: String| _ = writeln!(text, "{line}");
    artifact.iter().for_each(|name| line(format!("# Worked back from {}.", visible(name))));
    line(format!("[[case]]\nid = {}\nprompt = {}", quoted(id), string(&case.prompt)));
    if case.is_negative {
        line("should_trigger = false".into());
    }
    let criteria = &case.criteria;
    criteria.expected_output.iter().for_each(|text| line(format!("expected_output = {}", string(text))));
    if !criteria.assertions.is_empty() {
        let items: Vec<_> = criteria.assertions.iter().map(|text| format!("  {},", quoted(text))).collect();
        line(format!("assertions = [\n{}\n]", items.join("\n")));
    }
    for rubric in &criteria.rubric {
        line(format!("\n[[case.rubric]]\nname = {}\nquestion = {}", quoted(&rubric.name), string(&rubric.question)));
        for (score, meaning) in &rubric.levels {
            let key = score.parse::<u8>().map_or_else(|_| quoted(score), |score| score.to_string());
            line(format!("levels.{key} = {}", quoted(meaning)));
        }
    }
    for (path, content) in &case.files {
        line(format!("\n[[case.files]]\npath = {}\ncontent = {}", quoted(path), string(content)));
    }
    text
}

/// What would steer a terminal or hide from the author. Tags, which models read and people cannot see, count too.
fn is_hidden(character: char) -> bool {
    let alone = character.to_string();
    visible(&alone) != alone || matches!(character, '\u{E0000}'..='\u{E007F}')
}

/// Several lines stay as they are where TOML allows it.
fn string(text: &str) -> String {
    let is_plain = !text.contains("'''") && !text.ends_with('\'');
    match is_plain && text.contains('\n') && text.chars().all(|one| "\n\t".contains(one) || !is_hidden(one)) {
        true => format!("'''\n{text}'''"),
        false => quoted(text),
    }
}

fn quoted(text: &str) -> String {
    let spell = |character: char| match character {
        '"' | '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
        '\u{10000}'.. if is_hidden(character) => format!("\\U{:08X}", u32::from(character)),
        _ if is_hidden(character) => format!("\\u{:04X}", u32::from(character)),
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    proptest::proptest! {
        #[test]
        fn any_text_is_one_string(text in "(?s)(.|['\"\\\\\n\r\t\u{7F}\u{202E}\u{E0041}]|'''|\n[a-z]+ = 1\n){0,12}") {
            let table: BTreeMap<String, String> = toml::from_str(&format!("a = {}\n", super::string(&text))).unwrap();
            proptest::prop_assert_eq!(table, BTreeMap::from([("a".to_owned(), text)]));
        }
    }
}
