//! The packages that a skill declares: in a list of requirements, a pyproject.toml, a package.json or a script's head.

use serde_json::Value;

use super::{Kind, Need};
use crate::experiment::skills::imports::is_for_tests;
use crate::util::encoding::decode;
use crate::util::tree::Tree;

/// A manifest that cannot be read declares nothing. Its installer will say what is wrong with it.
pub(super) fn declared(files: &Tree) -> Vec<Need> {
    let mut needs = Vec::new();
    for (path, file) in files.iter().filter(|(path, _)| !is_for_tests(path)) {
        let name = path.rsplit('/').next().unwrap_or_default();
        let text = || decode(&file.bytes).unwrap_or_default();
        let requirements = match name {
            "requirements.txt" => {
                text().replace("\\\r\n", " ").replace("\\\n", " ").split(['\r', '\n']).map(String::from).collect()
            }
            "pyproject.toml" => strings_at(&text(), "/project/dependencies"),
            "package.json" => {
                needs.extend(node_packages(&text(), path));
                continue;
            }
            _ if name.ends_with(".py") => strings_at(&script_metadata(&text()), "/dependencies"),
            _ => continue,
        };
        needs.extend(requirements.iter().filter_map(|line| python_package(line, path)));
    }
    needs
}

/// The strings of the list at `pointer` in a TOML text.
fn strings_at(text: &str, pointer: &str) -> Vec<String> {
    let document: Value = toml::from_str(text).unwrap_or_default();
    let items = document.pointer(pointer).and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str).map(String::from).collect()
}

/// The TOML in a script's `# /// script` block.
fn script_metadata(script: &str) -> String {
    let lines = script.lines().map(str::trim_end).skip_while(|line| *line != "# /// script").skip(1);
    let block = lines.take_while(|line| *line != "# ///").map_while(|line| line.strip_prefix('#'));
    block.collect::<Vec<_>>().join("\n")
}

/// Options, paths and addresses are passed over, and so is what only another system or Python needs.
fn python_package(line: &str, file: &str) -> Option<Need> {
    let requirement = line.split(" #").next()?.split(" --").next()?.trim();
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let (name, rest) =
        requirement.split_at(requirement.find(|letter| !is_in_name(letter)).unwrap_or(requirement.len()));
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphanumeric()) && !rest.contains([';', '/', ':']);
    is_plain.then(|| Need { requirement: requirement.replace(' ', ""), ..Need::new(Kind::Python, name, file) })
}

fn node_packages(text: &str, file: &str) -> Vec<Need> {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let mut needs = Vec::new();
    for (name, version) in manifest["dependencies"].as_object().into_iter().flatten() {
        if let Some(version) = version.as_str().filter(|version| !version.contains([':', '/']))
            && !name.starts_with('-')
        {
            needs.push(Need { requirement: format!("{name}@{version}"), ..Need::new(Kind::Node, name, file) });
        }
    }
    needs
}
