//! The shape of `src/`: few entries, imports that point one way, and a library that is light without its programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The library's layers, lowest first.
fn layers() -> Vec<String> {
    captures(r"(?m)^mod (\w+);", &fs::read_to_string(src().join("lib.rs")).unwrap())
}

/// What `code` reaches for that its layer may not have. `depth` is how many `super`s lead from it to the crate's root.
/// A path whose layer cannot be read from its start is refused too, since it could hide any import.
fn forbidden_imports(code: &str, depth: usize, allowed: &[String]) -> Vec<String> {
    let code: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let (outside_tests, within_tests) = code.split_once("\nmod tests {").unwrap_or((&code, ""));
    let mut found = captures(r"\bcrate::\s*(\w+|\S)", &code);
    for (text, depth) in [(outside_tests, depth), (within_tests, depth + 1)] {
        found.extend(captures(&format!(r"\b(?:super::){{{depth}}}(\w+|\S)"), text));
    }
    found.retain(|name| !allowed.contains(name));
    found
}

#[test]
fn src_holds_only_the_layers_and_the_command() {
    let entries = fs::read_dir(src()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut entries: Vec<_> = entries.filter(|name| !name.starts_with('.')).collect();
    let mut expected = [layers(), vec!["cli".into(), "lib.rs".into()]].concat();
    entries.sort();
    expected.sort();
    assert_eq!(entries, expected);
    assert!(entries.len() <= 18, "{entries:?}");
}

#[test]
fn a_layer_imports_only_earlier_layers() {
    let layers = layers();
    let mut faults = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        for entry in walkdir::WalkDir::new(src().join(layer)) {
            let entry = entry.unwrap();
            if entry.path().extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            let depth = entry.depth() + usize::from(entry.file_name() != "mod.rs");
            let code = fs::read_to_string(entry.path()).unwrap();
            for name in forbidden_imports(&code, depth, &layers[..=index]) {
                faults.push(format!("{} imports `{name}`, which is not an earlier layer", entry.path().display()));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_import_that_points_back_is_found_however_it_is_written() {
    let allowed = ["util".to_owned()];
    for (code, found) in [
        ("use crate::util::text; use super::sibling;", ""),
        ("use crate::report::Report;", "report"),
        ("let table = crate::report::table();", "report"),
        ("use crate::{util, report};", "{"),
        ("use crate::internal::report;", "internal"),
        ("use super::super::report;", "report"),
        ("#[cfg(test)]\nmod tests {\n use super::super::sibling; use crate::report; }", "report"),
    ] {
        assert_eq!(forbidden_imports(code, 2, &allowed).join(" "), found, "{code}");
    }
}

#[test]
fn the_architecture_page_lists_the_layers_in_their_order() {
    let page = fs::read_to_string(src().join("../docs/internals/architecture.md")).unwrap();
    assert_eq!(captures(r"(?m)^\| `src/(\w+)/` \|", &page), [layers(), vec!["cli".into()]].concat());
    for path in captures(r"`((?:src|tests|runners|templates|docs)/[\w./-]+)`", &page) {
        assert!(src().join("..").join(&path).exists(), "the page names {path}, which does not exist");
    }
}

fn crates_built(flags: &[&str]) -> Vec<String> {
    let mut command = Command::new(env!("CARGO"));
    command.args(["tree", "--locked", "--offline", "--edges", "normal,build", "--prefix", "none"]).args(flags);
    let output = command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    captures(r"(?m)^(\S+)", &String::from_utf8_lossy(&output.stdout))
}

#[test]
fn without_default_features_no_heavy_crate_is_built() {
    let whole = crates_built(&[]);
    let light = crates_built(&["--no-default-features"]);
    for heavy in ["wasmtime", "reqwest", "tree-sitter", "tokio", "clap"].map(String::from) {
        assert!(whole.contains(&heavy) && !light.contains(&heavy), "{heavy}");
    }
}
