//! Finds a skill's cases when they are not in its `evals/`.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::scan::{Found, Holds, is_named_as_cases, scan};
use crate::experiment::names::{EVALS_FOLDER, GIT_FOLDER};
use crate::load::dialect::document::Document;
use crate::load::dialect::owner::{Owner, TestedSkill};
use crate::load::files::policy::is_from_others;
use crate::load::skill_folder::{last_name, skill_file};
use crate::util::encoding::read_text;
use crate::util::error::Result;

/// Folders that hold nothing but cases and what they need.
pub const EVAL_FOLDERS: [&str; 5] = [EVALS_FOLDER, "eval", "evaluations", "evaluation", ".evals"];
/// Folders that may hold cases among tests of other kinds.
pub const TEST_FOLDERS: [&str; 5] = ["tests", "test", "testing", "benchmark", "benchmarks"];
const LISTED_FOLDERS: [&str; 2] = ["tasks", "cases"];
/// What lies at the top of a repository that was downloaded without its history.
const TOP_MARKS: [&str; 5] = [".github", ".gitignore", ".gitattributes", ".claude-plugin/marketplace.json", "LICENSE"];
/// How far above a skill the top of such a repository may be.
const MAX_HEIGHT: usize = 5;

/// Where the cases of a skill are.
#[derive(Default)]
pub struct Elsewhere {
    pub found: Vec<Found>,
    /// Those of them that serve several skills.
    pub shared: Vec<PathBuf>,
    /// Cases in the repository that do not say which skill they are for.
    pub unclaimed: Vec<PathBuf>,
    /// The folder that holds this skill's cases alone, if there is one.
    pub folder: Option<PathBuf>,
}

/// The top of the repository that holds `skill`, whose path has no links. A user's home is no project, even if Git
/// keeps it.
pub fn repository_of(skill: &Path) -> Option<&Path> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let temporary = std::env::temp_dir().canonicalize().ok();
    let is_project = |folder: &&Path| {
        folder.parent().is_some() && Some(*folder) != home.as_deref() && Some(*folder) != temporary.as_deref()
    };
    let folders: Vec<_> = skill.ancestors().take_while(is_project).collect();
    if let Some(top) = folders.iter().find(|folder| folder.join(GIT_FOLDER).exists()) {
        return Some(top);
    }
    if skill.join(".github").exists() {
        return Some(skill);
    }
    // Without history, only the layout shows that the folders above a skill belong with it.
    let near = folders.iter().copied().enumerate().take(MAX_HEIGHT + 1).skip(1);
    let is_container = |folder: &Path| ["skills", "skill", "plugins"].contains(&last_name(folder).as_str());
    let mut top = None;
    for (height, folder) in near {
        let child = folders[height - 1];
        let is_client_folder = last_name(child).starts_with('.') && top == Some(child);
        let is_plugin = folder.join(".claude-plugin").is_dir();
        if (height > 1 && is_container(child)) || is_client_folder || is_plugin {
            top = Some(folder);
        }
        if TOP_MARKS.iter().any(|mark| folder.join(mark).exists()) {
            let is_known_top = top.is_some() || height == 1;
            if is_known_top && (!is_plugin || !folder.parent().is_some_and(is_container)) {
                return Some(folder);
            }
        }
    }
    top
}

/// Looks in the rest of the skill, and then in each folder above it in its repository. The nearest cases are taken.
pub fn search(skill: &TestedSkill) -> Result<Elsewhere> {
    let mut elsewhere = in_skill(&skill.folder)?;
    let Some(top) = repository_of(&skill.folder) else { return Ok(elsewhere) };
    for holder in skill.folder.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
        if elsewhere.has_tasks() {
            break;
        }
        elsewhere.search_holder(holder, skill)?;
    }
    Ok(elsewhere)
}

fn in_skill(skill: &Path) -> Result<Elsewhere> {
    let is_named_so = |path: &Path| {
        let name = last_name(path).to_lowercase();
        path.is_file() && is_named_as_cases(&name) && ["eval", "test", "trigger"].iter().any(|word| name.contains(word))
    };
    let mut elsewhere = Elsewhere { found: scan(skill, &is_named_so)?, ..Elsewhere::default() };
    // An eval.yaml at the top of a skill may only say how to run the cases in a folder beside it.
    let listed: &[&str] = if skill.join("eval.yaml").is_file() { &LISTED_FOLDERS } else { &[] };
    for name in EVAL_FOLDERS.iter().chain(listed).chain(&TEST_FOLDERS).filter(|name| **name != EVALS_FOLDER) {
        let folder = skill.join(name);
        if elsewhere.has_tasks() || folder.is_symlink() {
            continue;
        }
        let mut found = scan(&folder, &|_| true)?;
        found.retain(|found| !TEST_FOLDERS.contains(name) || is_marked_as_eval(found, &folder));
        if !found.is_empty() && EVAL_FOLDERS.contains(name) {
            elsewhere.folder = Some(folder);
        }
        elsewhere.found.extend(found);
    }
    Ok(elsewhere)
}

/// Whether cases in a folder of tests are for an agent. A program's tests can have an `input` and an `expected` too.
fn is_marked_as_eval(found: &Found, folder: &Path) -> bool {
    let path = found.path.strip_prefix(folder).unwrap_or(&found.path).to_string_lossy().to_lowercase();
    let asks_agent =
        |document: Document| document.tables().any(|row| row.has_any(&["prompt", "user_request", "should_trigger"]));
    path.contains("eval") || path.contains("trigger") || Document::read(&found.path).is_ok_and(asks_agent)
}

impl Elsewhere {
    fn has_tasks(&self) -> bool {
        self.found.iter().any(|found| found.holds == Holds::Tasks)
    }

    fn search_holder(&mut self, holder: &Path, skill: &TestedSkill) -> Result<()> {
        let is_only_skill = LazyCell::new(|| is_only_skill(&skill.folder, holder));
        for place in places(holder, skill) {
            let is_for_tests = !place.strip_prefix(holder).is_ok_and(|path| path.to_string_lossy().contains("eval"));
            let owner_by_path = |path: &Path| skill.owner_by_path(path.strip_prefix(holder).unwrap_or(path));
            let is_wanted = |path: &Path| match owner_by_path(path) {
                Owner::This => true,
                Owner::Another => false,
                // Tests may be many, so only what may lead to cases is opened.
                Owner::Unknown => !is_for_tests || may_lead_to_cases(path, &place, &skill.folder),
            };
            for found in scan(&place, &is_wanted)? {
                if is_for_tests && !is_marked_as_eval(&found, &place) {
                    continue;
                }
                if owner_by_path(&found.path) == Owner::This {
                    self.add_named(found, holder, skill);
                } else {
                    self.add_unnamed(found, holder, skill, || *is_only_skill);
                }
            }
            if self.has_tasks() {
                if self.folder.is_none() && !is_for_tests && *is_only_skill {
                    self.folder = Some(place);
                }
                break;
            }
        }
        Ok(())
    }

    /// Adds cases whose path has the skill's name, unless they are those of another plugin's skill of that name.
    fn add_named(&mut self, mut found: Found, holder: &Path, skill: &TestedSkill) {
        let mut within = found.path.ancestors().take_while(|path| *path != holder);
        let folder = within.find(|path| path.is_dir() && skill.is_named(&last_name(path)) && *path != found.path);
        if let Some(folder) = folder {
            if is_for_namesake(folder, holder, &skill.folder) {
                return;
            }
            let parent = found.path.parent().filter(|_| found.path.is_file());
            found.is_at_top = parent == Some(folder) || parent == Some(&folder.join(EVALS_FOLDER));
            self.folder = Some(folder.into());
        }
        self.found.push(found);
    }

    fn add_unnamed(&mut self, found: Found, holder: &Path, skill: &TestedSkill, is_only_skill: impl Fn() -> bool) {
        let document = Document::read(&found.path).ok();
        let stated = document.as_ref().map_or(Owner::Unknown, |document| skill.owner_of_wrapper(document));
        let owner = document.as_ref().map_or(Owner::Unknown, |document| skill.owner_of_document(document));
        let is_by_default = || is_only_skill() || (owner == Owner::Unknown && is_main_skill(skill, holder));
        if stated == Owner::This || (stated == Owner::Unknown && is_by_default()) {
            self.found.push(found);
        } else if owner == Owner::This {
            self.shared.push(found.path.clone());
            self.found.push(found);
        } else if owner == Owner::Unknown || is_only_skill() {
            self.unclaimed.push(found.path);
        }
    }
}

/// The folders in `holder` in which cases are kept.
fn places(holder: &Path, skill: &TestedSkill) -> Vec<PathBuf> {
    let name = last_name(&skill.folder);
    let mut places =
        vec![holder.join(format!("{name}-evals")), holder.join(format!("{name}-workspace/{EVALS_FOLDER}"))];
    places.extend(EVAL_FOLDERS.iter().chain(&TEST_FOLDERS).map(|name| holder.join(name)));
    // A skill may be called `testing`.
    places.retain(|place| place.is_dir() && !place.is_symlink() && skill_file(place).is_none());
    // One that lies among cases is a fixture, or a packaging of the skill whose cases they are.
    places.retain(|place| !skill.folder.starts_with(place));
    places
}

/// Whether something in a folder of tests is named as cases are, is in such a folder, or is named as the skill's plugin.
fn may_lead_to_cases(path: &Path, tests: &Path, skill: &Path) -> bool {
    let within = path.strip_prefix(tests).unwrap_or(path).to_string_lossy().to_lowercase();
    let name = path.file_name().unwrap_or_default();
    is_named_as_cases(&within) || name == "skills" || skill.iter().any(|part| part == name)
}

/// Whether `folder`, such as `tests/PLUGIN/NAME`, is for a skill of the same name in another plugin.
fn is_for_namesake(folder: &Path, holder: &Path, skill: &Path) -> bool {
    let Some(plugin) = folder.parent().and_then(Path::file_name) else { return false };
    let parts: Vec<_> = skill.strip_prefix(holder).unwrap_or(skill).iter().collect();
    (0..parts.len().saturating_sub(1)).any(|index| {
        let mut other = parts.clone();
        other[index] = plugin;
        other != parts && skill_file(&holder.join(PathBuf::from_iter(other))).is_some()
    })
}

fn is_for_tools(folder_name: &str) -> bool {
    folder_name.starts_with('.') || is_from_others(folder_name)
}

/// Whether the skill is a tool for working on `holder`. A project's cases are not those of such a skill.
fn is_installed_in(skill: &Path, holder: &Path) -> bool {
    skill.strip_prefix(holder).unwrap_or(skill).iter().any(|name| is_for_tools(&name.to_string_lossy()))
}

/// Whether `holder`, or the plugin that it is, has the skill's name.
fn is_main_skill(skill: &TestedSkill, holder: &Path) -> bool {
    let plugin_name = || {
        let text = read_text(&holder.join(".claude-plugin/plugin.json")).ok()?;
        let manifest: serde_json::Value = serde_json::from_str(&text).ok()?;
        Some(manifest["name"].as_str()?.to_owned())
    };
    let has_name = skill.is_named(&last_name(holder)) || plugin_name().is_some_and(|name| skill.is_named(&name));
    has_name && !is_installed_in(&skill.folder, holder)
}

/// Whether `holder` has no skill of another name. Those in its tests are fixtures, and those in hidden folders are
/// tools for working on it.
fn is_only_skill(skill: &Path, holder: &Path) -> bool {
    if is_installed_in(skill, holder) {
        return false;
    }
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = last_name(entry.path());
        let is_for_tests = EVAL_FOLDERS.contains(&name.as_str()) || TEST_FOLDERS.contains(&name.as_str());
        let is_aside = (is_for_tests && skill_file(entry.path()).is_none()) || is_for_tools(&name);
        entry.file_type().is_dir() && (!is_aside || skill.starts_with(entry.path())) && entry.path() != skill
    };
    let mut names = BTreeSet::from([last_name(skill)]);
    for entry in WalkDir::new(holder).max_depth(MAX_HEIGHT).into_iter().filter_entry(is_searched).flatten() {
        if skill_file(entry.path()).is_some() && names.insert(last_name(entry.path())) {
            return false;
        }
    }
    true
}
