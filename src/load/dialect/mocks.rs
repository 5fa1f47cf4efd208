//! Makes toolboxes of the mocks that `claude plugin eval` keeps in `mocks/SERVER/TOOL.md`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use crate::load::environment::is_played_by_model;
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::remarks::{Remark, Remarks};
use crate::load::scope::Scope;
use crate::load::skill_folder::{last_name, visible_entries};
use crate::load::skipped::Obstacle;
use crate::util::error::Result;

const FOLDER: &str = "mocks";

/// Gives a `native` case the mocks that its flattened `row` names, and those around it if it is a folder. Returns what
/// keeps it from being run, if anything does.
pub fn translate(
    row: &mut Fields,
    native: &mut Fields,
    scope: &Scope,
    is_folder: bool,
    remarks: &mut Remarks,
) -> Result<Option<Obstacle>> {
    // Each is a path from the case, and a nearer one takes the place of one further up.
    let mut folders = Vec::new();
    if is_folder {
        let levels = scope.folder().ancestors().take_while(|above| above.starts_with(scope.cases_folder())).count();
        folders.extend((1..levels.max(2)).rev().map(|level| format!("{}{FOLDER}", "../".repeat(level))));
    }
    let is_folder_of_servers =
        |node: &Node| scope.find_folder(node).is_ok_and(|folder| !servers_in(&folder).is_empty());
    for node in row.take_if(|node| node.key == FOLDER && is_folder_of_servers(node)) {
        folders.push(node.text()?);
    }

    let mut servers: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for folder in folders.iter().filter(|folder| scope.folder().join(folder).is_dir() || !folder.starts_with("..")) {
        for server in scope.resolve(folder).map(|found| servers_in(&found)).unwrap_or_default() {
            let name = last_name(&server);
            servers.entry(name.clone()).or_default().push(format!("{folder}/{name}"));
        }
    }

    let mut toolboxes = Map::new();
    for (name, results) in servers {
        if !needs_model(&results, scope)? {
            toolboxes.insert(name, json!({ "results": results }));
        } else if row
            .iter()
            .any(|node| node.json().contains(&format!("{name}__")) || node.json().contains("mock_calls"))
        {
            return Ok(Some(Obstacle::PlayedMocks));
        } else {
            remarks.add(Remark::PlayedMocks, name);
        }
    }
    if !toolboxes.is_empty() {
        native.put(Node::made(&row.place, "toolboxes", &toolboxes.into()));
    }
    Ok(None)
}

fn servers_in(folder: &Path) -> Vec<PathBuf> {
    let has_pages =
        |server: &PathBuf| visible_entries(server).is_ok_and(|paths| paths.iter().any(|path| is_page(path)));
    visible_entries(folder).unwrap_or_default().into_iter().filter(has_pages).collect()
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// Whether a model is to play any of a server's tools, once nearer files have taken the place of the others.
fn needs_model(folders: &[String], scope: &Scope) -> Result<bool> {
    let mut pages = BTreeMap::new();
    for folder in folders.iter().filter_map(|folder| scope.resolve(folder).ok()) {
        pages.extend(
            visible_entries(&folder)?.into_iter().filter(|path| is_page(path)).map(|path| (last_name(&path), path)),
        );
    }
    Ok(pages.values().any(|page| is_played_by_model(page)))
}
