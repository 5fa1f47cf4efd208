//! What a case adds to the suite's environment: `prepare`, `variables`, `toolboxes`, `approve`, and who answers.

use std::path::Path;

use crate::experiment::environment::{CaseSetting, Script, User};
use crate::experiment::names::{DRAFT_FOLDER, PACKAGINGS_FOLDER, SUITE_FOLDER_VARIABLE};
use crate::load::commands::IN_SANDBOX;
use crate::load::environment::toolboxes::approved;
use crate::load::environment::{Written, command_in, in_sequence, variables};
use crate::load::fields::Fields;
use crate::load::files::{Origin, read_folder};
use crate::load::gather::Gatherer;
use crate::load::node::Node;
use crate::load::rows::Row;
use crate::util::error::Result;
use crate::util::tree::TreeId;

impl Gatherer<'_> {
    pub(super) fn case_setting(&mut self, row: &Row) -> Result<CaseSetting> {
        let mut setting =
            CaseSetting { prepare: self.prepare(row)?, user: user(&row.fields)?, ..CaseSetting::default() };
        let has_other_name = row.fields.get("prepare").is_some_and(|node| node.shown_key() != "prepare");
        setting.is_prepare_imported = has_other_name && !self.environment.has("prepare");
        if let Some(table) = row.fields.get("variables") {
            setting.variables = variables(table)?;
        }
        if let Some(node) = row.fields.get("toolboxes") {
            let table = Written { node: node.clone(), scope: row.scope.clone() };
            setting.toolboxes = self.environment_reader().toolboxes(&[table])?;
        }
        let store = &self.loaded.store;
        // A case must not lose the suite's confirmations by having a server of its own.
        for (name, own) in &mut setting.toolboxes {
            for tool in store.environment.toolboxes.get(name).iter().flat_map(|of_suite| &of_suite.confirm) {
                if own.server.is_some() || own.canned.iter().any(|canned| canned.tool.name == *tool) {
                    own.confirm.push(tool.clone());
                }
            }
        }
        let toolboxes = store.toolboxes().chain(&setting.toolboxes);
        setting.approve = approved(&row.fields.items("approve"), toolboxes)?;
        Ok(setting)
    }

    /// The suite's command, and then the case's.
    fn prepare(&mut self, row: &Row) -> Result<Option<Script>> {
        let of_suite = self.environment.all(&["prepare"], &self.author.scope).pop().map(|written| written.node);
        let mut commands = Vec::new();
        for node in of_suite.iter().chain(row.fields.get("prepare")) {
            let command = command_in(node)?;
            self.commands.mention(node, IN_SANDBOX, &command);
            commands.push(command);
        }
        if commands.is_empty() {
            return Ok(None);
        }
        let command = in_sequence(&commands);
        let mut files = None;
        if command.contains(SUITE_FOLDER_VARIABLE) {
            let folder = row.scope.cases_folder();
            files = Some(self.suite_files(folder).map_err(|error| error.placed(row.fields.place.clone()))?);
        }
        Ok(Some(Script { command, files }))
    }

    /// What lies with the cases in `folder`. Their own files are left out, or an edit to one would change all the others.
    fn suite_files(&mut self, folder: &Path) -> Result<TreeId> {
        if let Some(id) = self.suite_folders.get(folder) {
            return Ok(id.clone());
        }
        let mut files = read_folder(folder, Origin::Repository)?;
        let mut left_out = vec![folder.join(DRAFT_FOLDER), folder.join(PACKAGINGS_FOLDER)];
        left_out.extend(self.folders.case_files().map(Path::to_owned));
        left_out.extend(self.author.located.file.canonicalize().ok().filter(|suite| suite.is_file()));
        left_out.extend(
            self.author.skill_folders().into_iter().filter(|skill| !folder.starts_with(skill)).map(Path::to_owned),
        );
        files.retain_paths(|path| !left_out.iter().any(|other| folder.join(path).starts_with(other)));
        self.folders.mark_used(folder);
        let id = self.loaded.store.add(files);
        self.suite_folders.insert(folder.into(), id.clone());
        Ok(id)
    }
}

fn user(case: &Fields) -> Result<Option<User>> {
    let replies: Vec<_> = case.items("replies").iter().map(Node::text).collect::<Result<_>>()?;
    match case.get("user") {
        Some(node) if !replies.is_empty() => Err(node.error("cannot go with `replies`; keep one")),
        Some(node) => Ok(Some(User::Played(node.text()?))),
        None if replies.is_empty() => Ok(None),
        None => Ok(Some(User::Replies(replies))),
    }
}
