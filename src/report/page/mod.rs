//! What the report's page and the review's share: the file around them, and how they carry an agent's work.

pub mod gallery;
pub mod tasks;
pub mod work;

use minijinja::context;
use serde::Serialize;

use crate::util::template;
use crate::util::text::visible;

/// The text of these files in `templates/page/`, each followed by a line break.
macro_rules! files {
    ($($name:literal),+) => { concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/page/", $name)), "\n"),+) };
}
pub(crate) use files;

/// One file that needs no network.
pub struct Page<'a> {
    pub title: &'a str,
    /// It is HTML already.
    pub body: &'a str,
    /// These follow the styles and the scripts that every page has.
    pub styles: &'static str,
    pub scripts: &'static str,
}

impl Page<'_> {
    /// The scripts find `data` under that name.
    pub fn render(&self, data: &impl Serialize) -> String {
        // With no `<` in it, the data cannot end its script element.
        let data = serde_json::to_string(data).expect("the data is JSON").replace('<', "\\u003c");
        let styles = [files!("page.css", "work.css"), self.styles].concat();
        let scripts = [files!("dom.js", "router.js", "work.js"), self.scripts].concat();
        let values = context! { title => self.title, body => self.body, data, styles, scripts };
        template::render(files!("page.html"), values) + "\n"
    }
}

/// About how many bytes `part` adds to a page's data.
pub fn json_length(part: &impl Serialize) -> usize {
    serde_json::to_string(part).expect("it is JSON").len()
}

/// At most about `limit` characters of `text`, with all that could hide from a reader spelt out. A longer text loses its
/// middle, since the end is where programs and agents give their results.
pub fn excerpt(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    let mut shown = text.to_owned();
    if length > limit {
        let offset = |characters| text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset);
        let gap = format!("\n[{} characters are left out here, for size]\n", length - limit);
        shown.replace_range(offset(limit * 3 / 4)..offset(length - limit / 4), &gap);
    }
    let keep_tabs = |line: &str| Vec::from_iter(line.split('\t').map(visible)).join("\t");
    Vec::from_iter(shown.lines().map(keep_tabs)).join("\n")
}
