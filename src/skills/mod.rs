//! A skill as a set of files, wherever it came from.

pub mod built_in;
pub mod library;
pub mod markdown;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{IoContext, Result};
use crate::text::{digest, hex};

pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    /// Empty if its front matter gives none.
    pub description: String,
    /// By path within the skill's folder.
    pub files: BTreeMap<String, SkillFile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SkillFile {
    pub bytes: Cow<'static, [u8]>,
    pub executable: bool,
}

impl Skill {
    /// Reads the skill called `name` from a skills folder.
    pub fn read(skills_folder: &Path, name: &str) -> Result<Self> {
        let root = skills_folder.join(name);
        let mut files = BTreeMap::new();
        for entry in walkdir::WalkDir::new(&root).follow_links(true) {
            let entry = entry.cannot("read", &root)?;
            let path = entry.path();
            if entry.file_type().is_file() {
                let executable = entry.metadata().cannot("read", path)?.permissions().mode() & 0o100 != 0;
                let relative = path.strip_prefix(&root).unwrap_or(path).to_string_lossy().into_owned();
                files.insert(relative, SkillFile { bytes: fs::read(path).cannot("read", path)?.into(), executable });
            }
        }
        let mut skill = Self { name: name.to_owned(), description: String::new(), files };
        if !skill.files.contains_key(SKILL_FILE) {
            let lower_case = skill.files.remove("skill.md");
            skill.files.extend(lower_case.map(|file| (SKILL_FILE.to_owned(), file)));
        }
        skill.description = markdown::description(&skill.text()).unwrap_or_default();
        Ok(skill)
    }

    /// A skill that is one SKILL.md.
    pub fn from_prose(name: &str, description: &str, body: &str) -> Self {
        let text = format!("---\nname: {name}\ndescription: {description}\n---\n\n# {name}\n\n{body}\n");
        let files = [(SKILL_FILE.into(), SkillFile { bytes: text.into_bytes().into(), executable: false })].into();
        Self { name: name.into(), description: description.into(), files }
    }

    /// Writes the skill's folder into a skills folder.
    pub fn write(&self, skills_folder: &Path) -> Result<()> {
        for (relative, file) in &self.files {
            let path = skills_folder.join(&self.name).join(relative);
            let permissions = fs::Permissions::from_mode(if file.executable { 0o755 } else { 0o644 });
            fs::create_dir_all(path.parent().unwrap_or(skills_folder))
                .and_then(|()| fs::write(&path, &file.bytes))
                .and_then(|()| fs::set_permissions(&path, permissions))
                .cannot("write", &path)?;
        }
        Ok(())
    }

    /// The text of SKILL.md, which is empty if there is none.
    pub fn text(&self) -> Cow<'_, str> {
        self.files.get(SKILL_FILE).map(|file| String::from_utf8_lossy(&file.bytes)).unwrap_or_default()
    }

    pub fn size(&self) -> u64 {
        self.files.values().map(|file| file.bytes.len() as u64).sum()
    }

    pub fn hash(&self) -> String {
        let parts = self
            .files
            .iter()
            .flat_map(|(path, file)| [path.as_bytes(), if file.executable { b"x" } else { b"-" }, &file.bytes]);
        hex(&digest(parts))
    }
}
