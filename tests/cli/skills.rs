use std::collections::BTreeSet;
use std::fs;

use crate::support::{Ran, Scratch, files_under, project, tool};

const MODES: [&str; 5] = ["doc-only", "inline-code", "script", "compiled-binary", "wasm"];
const OPERATIONS: [&str; 2] = ["normalize", "toposort"];

#[test]
fn the_committed_skills_are_not_stale() {
    let scratch = Scratch::new();
    scratch.run("export skills").exits(0);
    let contents = |root: std::path::PathBuf| {
        let files = files_under(&root)
            .into_iter()
            .map(|path| (path.strip_prefix(&root).unwrap().to_owned(), fs::read(&path).unwrap()));
        // The native kernel is built, not committed.
        files.filter(|(path, _)| !path.starts_with("compiled-binary") || path.ends_with("SKILL.md")).collect::<Vec<_>>()
    };
    assert!(contents(scratch.path("skills")) == contents(project("skills")), "skills/ is stale; run `make skills`");
}

#[test]
fn an_operations_skills_differ_only_in_how_to_run() {
    for operation in OPERATIONS {
        let (mut shared, mut own) = (BTreeSet::new(), BTreeSet::new());
        for mode in MODES {
            let text = fs::read_to_string(project(&format!("skills/{mode}/{operation}-tasks/SKILL.md"))).unwrap();
            let (before, rest) = text.split_once("\n## How to run\n").unwrap();
            let (how, after) = rest.split_once("\n## Input\n").unwrap();
            shared.insert([before, after].concat());
            own.insert(how.to_owned());
        }
        assert_eq!((shared.len(), own.len()), (1, 5));
    }
}

#[test]
fn all_skills_pass_the_official_validator() {
    let Some(validator) = tool("agentskills") else { return };
    let ten = MODES.iter().flat_map(|mode| OPERATIONS.map(|operation| format!("skills/{mode}/{operation}-tasks")));
    for folder in ten.chain(["runners/orchestrate-trials".into()]) {
        Ran::of(Scratch::new().program(&validator).arg("validate").arg(project(&folder))).exits(0);
    }
}

#[test]
fn export_keeps_a_file_that_was_edited() {
    let scratch = Scratch::new();
    scratch.run("export out").exits(0).says("10 skills");
    scratch.run("export out").exits(0);
    scratch.write("out/wasm/toposort-tasks/SKILL.md", "mine");
    scratch.run("export out").exits(2).says("--force");
    assert_eq!(scratch.read("out/wasm/toposort-tasks/SKILL.md"), "mine");
    scratch.run("export out --force").exits(0);
    assert_ne!(scratch.read("out/wasm/toposort-tasks/SKILL.md"), "mine");
}

#[test]
fn the_modules_run_unchanged_under_node() {
    const HOST: &str = "
        const wasi = new (require('node:wasi').WASI)({ version: 'preview1', returnOnExit: true });
        const module = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[1]));
        process.exitCode = wasi.start(new WebAssembly.Instance(module, wasi.getImportObject()));";
    let Some(node) = tool("node") else { return };
    for line in fs::read_to_string(project("datasets/vectors.jsonl")).unwrap().lines() {
        let vector: serde_json::Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| vector[key].as_str().unwrap_or_default();
        let module = project(&format!("skills/wasm/{0}-tasks/bin/{0}.wasm", text("operation")));
        let ran = Ran::of(
            Scratch::new().program(&node).args(["--no-warnings", "-e", HOST]).arg(module).write_stdin(text("stdin")),
        );
        assert_eq!(ran.stdout, text("stdout"), "{line}");
        ran.exits(i32::from(!text("error").is_empty())).says(text("error"));
    }
}

/// `build-wasm` puts the hash of these same files into each module.
#[test]
fn the_committed_modules_are_not_stale_and_hold_no_build_path() {
    use sha2::Digest;
    let kernel = project("runners/kernel");
    let mut sources = files_under(&kernel);
    sources
        .retain(|path| path.parent() == Some(&kernel) && path.extension().is_some_and(|extension| extension == "rs"));
    sources.extend([kernel.join("bin/wasm.rs"), kernel.join("build-wasm")]);
    let digest = format!(
        "{:x}",
        sha2::Sha256::digest(sources.iter().flat_map(|path| fs::read(path).unwrap()).collect::<Vec<_>>())
    );
    for operation in OPERATIONS {
        let module = fs::read(project(&format!("skills/wasm/{operation}-tasks/bin/{operation}.wasm"))).unwrap();
        let text = String::from_utf8_lossy(&module);
        assert!(text.contains(&digest), "{operation}.wasm is stale; run `make wasm`");
        for path in ["/runners/kernel", "/lib/rustlib", "/.cargo/"] {
            assert!(!text.contains(path), "{operation}.wasm holds {path}");
        }
    }
}
