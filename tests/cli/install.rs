use assert_cmd::Command;
use walkdir::WalkDir;

use crate::support::{Ran, project};

/// `cargo install --git URL` looks at every package in the repository, and refuses to choose between two.
#[test]
fn only_one_package_has_programs() {
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target")
    };
    let mut with_programs = Vec::new();
    for entry in WalkDir::new(project("")).into_iter().filter_entry(is_source).flatten() {
        if entry.file_name() != "Cargo.toml" {
            continue;
        }
        let mut command = Command::new(env!("CARGO"));
        command.args(["metadata", "--offline", "--no-deps", "--format-version=1", "--manifest-path"]).arg(entry.path());
        let package = Ran::of(&mut command).exits(0).json()["packages"][0].take();
        if package["targets"].as_array().unwrap().iter().any(|target| target["kind"][0] == "bin") {
            with_programs.push(package["name"].clone());
        }
    }
    assert_eq!(with_programs, ["skillgauge"]);
}
