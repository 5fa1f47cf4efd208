//! The section at the end of SKILL.md in which `inline-code` holds a skill's scripts, and how they are cut out of it.

use std::collections::BTreeMap;

use super::markdown::{fence_around, fenced_blocks};
use super::placeholders::may_be_filled_in;

const OPENING: &str = include_str!("../../../templates/skill/inlined-scripts.md");
/// A client takes a shell's `$1` for the skill's own argument.
const WARNING: &str = "Take them from the file SKILL.md in the skill's folder, since loading it may have changed their \
                       text here.";
/// In the first line of a block, this comes between the language and the script's path.
const PATH_MARK: &str = " file=";

/// Each script's text, by its path in the skill.
pub type Scripts = BTreeMap<String, String>;

/// `page` with the scripts after it. Each must end in a line end, unless it is empty.
pub fn page_with(page: &str, scripts: &Scripts) -> String {
    let mut text = format!("{}\n\n{OPENING}", page.trim_end());
    if scripts.values().any(|script| may_be_filled_in(script)) {
        text += &format!("\n{WARNING}\n");
    }
    for (path, script) in scripts {
        let fence = fence_around(script);
        text += &format!("\n{fence}{}{PATH_MARK}{path}\n{script}{fence}\n", language_of(path, script));
    }
    text
}

/// The scripts that `page_with` has put into `page`.
pub fn scripts_in(page: &str) -> Scripts {
    let page = page.replace("\r\n", "\n");
    let Some((_, section)) = page.split_once(OPENING) else { return Scripts::new() };
    let mut scripts = Scripts::new();
    for block in fenced_blocks(section) {
        if let Some((_, path)) = block.language.split_once(PATH_MARK) {
            scripts.insert(path.to_owned(), block.content);
        }
    }
    scripts
}

fn language_of(path: &str, script: &str) -> &'static str {
    match super::imports::interpreter_of(path, script) {
        Some("node") if path.ends_with(".ts") => "typescript",
        Some("node") => "javascript",
        Some("Rscript") => "r",
        Some(language) => language,
        None => "text",
    }
}
