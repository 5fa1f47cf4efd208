//! Reads a suite's file: its text is parsed into a `WrittenSuite`, which is validated to give a `LoadedSuite`.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::DeTable;

use super::author_suite::AuthorSuite;
use super::dataset;
use super::environment::WrittenEnvironment;
use super::fields::Fields;
use super::files::read_cases_text;
use super::locate::{CaseSource, Located, locate};
use super::node::Node;
use super::scope::Scope;
use super::skill_folder::visible_entries;
use super::suite::LoadedSuite;
use super::suite_keys::{AUTHOR_KEYS, check_top_keys};
use crate::experiment::names::SUITE_FILE;
use crate::experiment::suite::Suite;
use crate::util::error::{Place, Result};
use crate::util::user_file::{parse_table, read_table};

/// A suite whose keys are known and whose settings have the right types. No other file has been looked at yet.
struct WrittenSuite {
    settings: Suite,
    /// The whole top table, which has the author's keys and the line of every setting.
    top: Fields,
}

pub fn read_suite(path: &Path, source: CaseSource) -> Result<LoadedSuite> {
    let located = locate(path, source)?;
    // Files of cases that stand alone are read as if an empty suite were beside them.
    let text = if located.is_toml { read_cases_text(&located.file)? } else { String::new() };
    // A checkout's line ends must not change a prompt or an answer.
    let text = text.replace("\r\n", "\n");
    let written = parse(&located.file.display().to_string(), text)?;
    validate(written, &located)
}

/// Reads a suite that is in no file yet, as if it were in `folder`. Its errors' messages name no place.
pub fn read_unsaved_suite(folder: &Path, text: &str) -> Result<LoadedSuite> {
    let located = Located { file: folder.join(SUITE_FILE), is_toml: true, folder: folder.into(), ..Located::default() };
    let written = parse("", text.into())?;
    validate(written, &located)
}

/// `file` is what messages call the text.
fn parse(file: &str, text: String) -> Result<WrittenSuite> {
    // The parsed values borrow from the text, and the suite's nodes point at them, so the text is kept for good.
    let text: &'static str = text.leak();
    let table = parse_table(file, text)?;
    let settings_table = without_author_keys(&table);
    let top = Node::from_toml(file, text, table.into_inner())?;
    check_top_keys(&top)?;
    Ok(WrittenSuite { settings: read_table(file, text, settings_table)?, top: Fields::of(&top)? })
}

fn without_author_keys<'a>(table: &Spanned<DeTable<'a>>) -> Spanned<DeTable<'a>> {
    let mut settings = DeTable::new();
    for (key, value) in table.get_ref() {
        if !AUTHOR_KEYS.contains(&key.get_ref().as_ref()) {
            settings.insert(key.clone(), value.clone());
        }
    }
    Spanned::new(table.span(), settings)
}

/// Finds what the suite names, fills in the settings that follow from it, and refuses any that cannot be used.
fn validate(written: WrittenSuite, located: &Located) -> Result<LoadedSuite> {
    let WrittenSuite { mut settings, top } = written;
    let folder = located.folder.clone();
    let scope = match &located.skill {
        Some(skill) if !located.is_toml => Scope::of_skill(skill)?,
        _ => Scope::of(&folder)?,
    };
    check_datasets(&top, &scope)?;
    if let Some(node) = top.get("library_folder") {
        settings.library_folder = Some(library_folder(node, &scope)?);
    }

    let mut author = None;
    if scope.in_skill || !located.is_toml || top.has_any(&AUTHOR_KEYS) {
        author = Some(Box::new(AuthorSuite::read(located, top.clone(), scope, &mut settings)?));
    } else if settings.name.is_empty() {
        settings.name = located.file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }

    let suite =
        LoadedSuite { settings, folder, author, harbor: None, environment: WrittenEnvironment::of_suite(&top)? };
    if let Some((key, problem)) = suite.problem() {
        return Err(place_of_setting(&top, key)?.error(format!("`{key}` {problem}")));
    }
    Ok(suite)
}

/// Refuses a dataset that is neither built in nor within the suite's folder.
fn check_datasets(top: &Fields, scope: &Scope) -> Result<()> {
    for item in top.items("datasets") {
        if !dataset::is_built_in(&item.text()?) {
            scope.find(&item)?;
        }
    }
    Ok(())
}

fn library_folder(node: &Node, scope: &Scope) -> Result<PathBuf> {
    let folder = scope.find_folder(node)?;
    for entry in visible_entries(&folder)? {
        if entry.canonicalize().is_ok_and(|target| !target.starts_with(&scope.root)) {
            return Err(node.error(format!("has {}, a link out of the suite's folder; copy it in", entry.display())));
        }
    }
    Ok(folder)
}

/// Where a setting is written, at the top or under `[limits]`. `key` may be a heading such as `[[steps]]`.
fn place_of_setting(top: &Fields, key: &str) -> Result<Place> {
    let limits = top.get("limits").map(Fields::of).transpose()?;
    if let Some(node) = top.get(key.trim_matches(['[', ']'])) {
        return Ok(node.place.clone());
    }
    if let Some(limits) = &limits
        && let Some(node) = limits.get(key)
    {
        return Ok(node.place.clone());
    }
    Ok(top.place.clone())
}
