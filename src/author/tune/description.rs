//! Puts another description into a SKILL.md, and leaves every other byte as it is.

use std::path::{Path, PathBuf};

use crate::experiment::skills::front_matter;
use crate::experiment::skills::markdown::split_front_matter;
use crate::load::skill_folder::skill_file;
use crate::util::diff::unified;
use crate::util::durable::write_with_mode;
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::File;

/// `page` with `description`, which is one line, in place of its own.
pub fn with_description(page: &str, description: &str) -> Result<String> {
    let fields = front_matter::fields(page);
    let position = fields.iter().rposition(|field| field.key == "description").unwrap_or(0);
    let lines: Vec<&str> = page.split_inclusive('\n').collect();
    let closing_line = 1 + split_front_matter(page).0.lines().count();

    // Lines are counted from 0 here, and from 1 in the fields.
    let start = fields.get(position).map_or(0, |field| field.line - 1);
    let mut end = fields.get(position + 1).map_or(closing_line, |next| next.line - 1);
    while end > start + 1 && (lines[end - 1].trim().is_empty() || lines[end - 1].starts_with('#')) {
        end -= 1;
    }
    let line_end = if lines[start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let indent = &lines[start][..lines[start].len() - lines[start].trim_start().len()];
    let others = |page: &str| {
        let fields = front_matter::fields(page).into_iter().filter(|field| field.key != "description");
        fields.map(|field| (field.text().map(str::to_owned), field.fault.is_some(), field.key))
    };

    // A string in JSON is one in YAML too.
    for written in [description.to_owned(), serde_json::json!(description).to_string()] {
        let edited = format!(
            "{}{indent}description: {written}{line_end}{}",
            lines[..start].concat(),
            lines[end.max(start)..].concat()
        );
        let is_yaml =
            front_matter::fields(&edited).iter().all(|field| field.key != "description" || field.fault.is_none());
        if is_yaml
            && front_matter::description(&edited).as_deref() == Ok(description)
            && others(&edited).eq(others(page))
        {
            return Ok(edited);
        }
    }
    Err(Error::input("the description in SKILL.md cannot be replaced; give it lines of its own, as `description: ...`"))
}

/// A change to the SKILL.md on the disk.
pub struct Edit {
    pub path: PathBuf,
    old: File,
    new: String,
}

impl Edit {
    /// It is an error if the file no longer has the description `original`.
    pub fn new(skill_folder: &Path, original: &str, description: &str) -> Result<Self> {
        let path = skill_file(skill_folder).unwrap_or_default();
        let old = File::read(&path)?;
        let Ok(page) = str::from_utf8(&old.bytes) else {
            return Err(Error::input(format!("{} is not UTF-8; save it as that", path.display())));
        };
        if front_matter::description(page).as_deref() != Ok(original) {
            return Err(Error::input(format!(
                "the description in {} has changed meanwhile; tune it again",
                path.display()
            )));
        }
        Ok(Self { new: with_description(page, description)?, path, old })
    }

    pub fn diff(&self) -> String {
        unified(&self.path.to_string_lossy(), &String::from_utf8_lossy(&self.old.bytes), &self.new)
    }

    /// If SKILL.md is a link, the file that it leads to is changed.
    pub fn write(&self) -> Result<()> {
        write_with_mode(&self.path.canonicalize().cannot("find", &self.path)?, self.new.as_bytes(), self.old.mode)
    }
}

#[cfg(test)]
mod tests {
    use super::with_description;

    #[test]
    fn only_the_description_changes_however_it_was_written() {
        for old in ["description: Old\n", "description: >-\n  Old\n\n  text\n", "description: Use when: asked\n"] {
            for after in ["", "\n# The licence.\nlicense: MIT\n"] {
                let page = |entry: &str| {
                    format!("\u{FEFF}---\nname: x\n{entry}{after}---\ndescription: Body\n").replace('\n', "\r\n")
                };
                assert_eq!(with_description(&page(old), "New").unwrap(), page("description: New\n"));
            }
        }
    }

    #[test]
    fn an_indent_is_kept_and_a_description_that_another_key_uses_is_refused() {
        let page = |text: &str| format!("---\n  name: x\n  description: {text}\n---\n");
        assert_eq!(with_description(&page("Old"), "New").unwrap(), page("New"));
        assert!(with_description("---\ndescription: &text Old\nsummary: *text\n---\n", "New").is_err());
    }

    #[test]
    fn what_yaml_would_misread_is_quoted() {
        for text in ["Use when: asked", "Tags #1", "[beta] Sorts", "\"Hi\" and bye", "null"] {
            let page = with_description("---\ndescription: Old\n---\n", text).unwrap();
            assert_eq!(page, format!("---\ndescription: {}\n---\n", serde_json::json!(text)));
        }
    }
}
