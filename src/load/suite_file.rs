//! Reads a suite from disk, and parts an author's keys from the settings that any suite has.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::DeValue;

use super::locate::{Located, locate};
use super::node::{Fields, Node};
use super::scope::Scope;
use super::skills::entries;
use super::{AuthorSuite, KEYS};
use crate::experiment::names::SUITE_FILE;
use crate::experiment::suite::Suite;
use crate::load::LoadedSuite;
use crate::load::dataset::BUILT_IN;
use crate::util::encoding::read_text;
use crate::util::error::{Place, Result};
use crate::util::named::nearest;
use crate::util::user_file::{parse_table, read_table};

/// Every key that the top of a suite may have.
pub fn keys() -> Vec<String> {
    let settings = serde_json::json!(Suite { model_written: true, ..Suite::default() });
    let settings = settings.as_object().into_iter().flat_map(|settings| settings.keys().cloned());
    settings.chain(KEYS.map(String::from)).collect()
}

pub fn read_suite(path: &Path) -> Result<LoadedSuite> {
    let located = locate(path)?;
    let file = located.file.display().to_string();
    // A checkout's line ends must not change a prompt or an answer.
    let text = if located.is_toml { read_text(&located.file)?.replace("\r\n", "\n") } else { String::new() };
    parse_suite(&located, &file, &text)
}

/// Reads a suite that is in no file yet, as if it were in `folder`. Its errors' messages name no place.
pub fn read_unsaved_suite(folder: &Path, text: &str) -> Result<LoadedSuite> {
    let located =
        Located { file: folder.join(SUITE_FILE), is_toml: true, datasets: Vec::new(), passed_over: Vec::new() };
    parse_suite(&located, "", text)
}

/// `file` is what messages call the text.
fn parse_suite(located: &Located, file: &str, text: &str) -> Result<LoadedSuite> {
    let mut table = parse_table(file, text)?;
    let line_ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let whole = Spanned::new(0..0, DeValue::Table(table.get_ref().clone()));
    let node = Node::from_toml(&Place::new(file, 1), &line_ends, "suite", &whole)?;
    check_keys(&node)?;
    KEYS.iter().for_each(|key| drop(table.get_mut().remove(*key)));
    let mut suite: Suite = read_table(file, text, table)?;

    let folder = located.file.parent().map(Path::to_owned).unwrap_or_default();
    let (scope, top) = (Scope::of(&folder)?, Fields::of(&node)?);
    let is_built_in = |item: &Node| BUILT_IN.iter().any(|(name, _)| item.text().is_ok_and(|text| text == *name));
    top.items("datasets").iter().filter(|item| !is_built_in(item)).try_for_each(|item| scope.find(item).map(drop))?;
    if let Some(node) = top.get("library_folder") {
        let folder = scope.find_folder(node)?;
        let leaves = |entry: &&PathBuf| entry.canonicalize().is_ok_and(|target| !target.starts_with(&scope.root));
        if let Some(link) = entries(&folder)?.iter().find(leaves) {
            return Err(node.error(format!("has {}, a link out of the suite's folder; copy it in", link.display())));
        }
        suite.library_folder = Some(folder);
    }
    let mut author = None;
    if scope.in_skill || !located.is_toml || top.first_of(&KEYS).is_some() {
        author = Some(AuthorSuite::read(located, top.clone(), scope, &mut suite)?.into());
    } else if suite.name.is_empty() {
        suite.name = located.file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    let suite = LoadedSuite { settings: suite, folder, author };
    let Some((key, problem)) = suite.problem() else { return Ok(suite) };
    let limits = top.get("limits").map(Fields::of).transpose()?;
    let setting = top.get(key.trim_matches(['[', ']'])).or(limits.as_ref().and_then(|limits| limits.get(key)));
    Err(setting.map_or(&top.place, |node| &node.place).error(format!("`{key}` {problem}")))
}

fn check_keys(top: &Node) -> Result<()> {
    let keys = keys();
    let known: Vec<_> = keys.iter().map(String::as_str).collect();
    for member in top.members()? {
        let key = member.key.as_str();
        let problem = match nearest(key, &known) {
            _ if key == "cases" && member.is_list() => "`cases` is a number; start each case with [[case]]".into(),
            _ if key == "steps" && member.json().contains("\"prompt\":") => {
                "[[steps]] are for the audit; start each step of a flow with [[flow]]".into()
            }
            _ if known.contains(&key) => continue,
            _ if super::rows::keys().contains(&key) => {
                format!("`{key}` is a key of a case; put a line [[case]] above it")
            }
            Some(near) => format!("unknown key `{key}`; did you mean `{near}`?"),
            None => format!("unknown key `{key}`; use one of: {}", known.join(", ")),
        };
        return Err(member.place.error(problem));
    }
    Ok(())
}
