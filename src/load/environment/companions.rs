//! Finds and reads the skills that the measured one needs.

use std::path::PathBuf;

use super::EnvironmentReader;
use crate::load::locate::repository_of;
use crate::load::node::Node;
use crate::load::plugin::add_shared_files;
use crate::load::scope::Scope;
use crate::load::skill_folder::{read_skill, skill_file};
use crate::util::error::Result;
use crate::util::tree::TreeId;

impl EnvironmentReader<'_, '_> {
    /// The name and the files of the skill that `node` names.
    pub(super) fn companion(&mut self, node: &Node, scope: &Scope) -> Result<(String, TreeId)> {
        let written = node.text()?;
        let Some(folder) = self.find_companion(&written, scope) else {
            return Err(node.error(format!(
                "has {written:?}, which is no skill beside this one or in its repository; give the name of a folder \
                 that has a SKILL.md, or its path"
            )));
        };
        let mut skill = read_skill(&folder).map_err(|error| error.placed(node.place.clone()))?;
        if self.store.definitions.values().any(|definition| definition.skill_name == skill.name) {
            return Err(node.error(format!("has {}, the measured skill, which the baseline must not have", skill.name)));
        }
        add_shared_files(&mut skill.files, &folder)?;
        self.folders.mark_used(&folder);
        self.commands.mention(node, "gives every arm this skill", &skill.name);
        Ok((skill.name, self.store.add(skill.files)))
    }

    /// A stranger's suite must not be able to give an agent just any of the user's skills.
    fn find_companion(&self, written: &str, scope: &Scope) -> Option<PathBuf> {
        let skill = &self.scope.root;
        let neighbourhood = repository_of(skill).into_iter().chain(skill.parent());
        let mut candidates = Vec::from_iter(scope.resolve(written).ok());
        for start in [scope.folder(), skill, skill.parent()?] {
            let found = start.join(written).canonicalize().ok();
            candidates.extend(found.filter(|found| neighbourhood.clone().any(|near| found.starts_with(near))));
        }
        candidates.into_iter().find(|folder| skill_file(folder).is_some())
    }
}
