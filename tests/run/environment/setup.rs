//! `setup`, and the cache of what it installs. Nothing here needs a registry.

use std::process::Stdio;

use super::greeter;
use crate::harness::{Harness, commands, in_background};
use crate::server::{Server, done};
use crate::support::{Ran, files_under, tool, wait_until};

/// Installs a Python package, an npm package and a program, as installers would leave them.
const SETUP: &str = r#"
[environment]
setup = '''
packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo 'WORD = "from python"' > $packages/salute.py
mkdir $packages/salute-1.0.dist-info node_modules/wave
echo 'exports.word = "from node"' > node_modules/wave/index.js
echo '{"name": "wave", "version": "2.0.0"}' > node_modules/wave/package.json
install tool.sh bin/bow
'''
"#;

fn prefixes(harness: &Harness) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(harness.scratch.path("cache/skillgauge/prefixes")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}

#[test]
fn it_runs_once_and_only_with_leave_and_trials_cannot_change_what_it_installed() {
    let Some(_) = tool("node") else { return };
    let uses = "python3 -c 'import salute; print(salute.WORD)'; node -p 'require(\"wave\").word'; bow";
    let spoils = "(echo spoilt > $(command -v bow)) 2>/dev/null || echo read-only";
    for sandbox in ["bubblewrap", "landlock"] {
        let harness = greeter(SETUP, commands(&[uses, spoils]));
        harness.scratch.write("greeter/evals/tool.sh", "#!/bin/sh\necho from a program\n");
        let run = |flags: &str| harness.go(&format!("run greeter --sandbox {sandbox} {flags}"));
        run("").exits(2).says("pass --allow-setup");
        assert!(prefixes(&harness).is_empty());
        harness.assert_nothing_spent();

        run("--allow-setup").exits(0).says("Running `setup` once");
        let expected = ["from python\nfrom node\nfrom a program\n", "read-only\n"];
        assert_eq!(harness.results_by_trial(), [expected, expected]);
        let recorded = &harness.scratch.json("run/run.json")["provisions"];
        assert_eq!([&recorded["installed pip:salute"], &recorded["installed npm:wave"]], ["1.0", "2.0.0"]);

        harness.scratch.write("greeter/SKILL.md", "---\nname: greeter\ndescription: Edited.\n---\nBow.\n");
        assert!(!run("--out again").exits(0).stderr.contains("Running `setup`"));
        harness.scratch.write("greeter/evals/tool.sh", "#!/bin/sh\necho changed\n");
        run("--out changed").exits(2).says("pass --allow-setup");
    }
}

#[test]
fn a_failure_stops_the_run_with_its_output_and_is_not_cached() {
    let harness = greeter("", |_| done());
    harness.greet("--allow-setup --setup 'echo no such package; false; echo later'").exits(2).says("no such package");
    harness.write_suite("[environment]\nsetup = ['cd absent && touch installed', 'true']");
    harness.greet("--allow-setup").exits(2).says("absent: No such file");
    assert!(prefixes(&harness).is_empty());
    harness.assert_nothing_spent();
}

#[test]
fn a_local_npm_package_outlasts_the_files_that_it_came_from() {
    let Some(_) = tool("npm") else { return };
    let setup = "[environment]\nsetup = 'npm install --offline --no-audit ./wave'";
    let harness = greeter(setup, commands(&["node -p 'require(\"wave\").word'"]));
    harness.scratch.write("greeter/evals/wave/package.json", r#"{"name": "wave", "version": "1.0.0"}"#);
    harness.scratch.write("greeter/evals/wave/index.js", "exports.word = 'hi'");
    harness.greet("--allow-setup").exits(0);
    assert_eq!(harness.results(), ["hi\n"]);
}

#[test]
fn a_library_stops_for_its_last_skills_setup_before_its_first_skills_trials() {
    let harness = greeter("", |_| done());
    for (name, suite) in [("first", ""), ("last", "[environment]\nsetup = 'echo broken; false'\n")] {
        harness
            .scratch
            .write(&format!("skills/{name}/SKILL.md"), format!("---\nname: {name}\ndescription: A.\n---\nB.\n"));
        harness.scratch.write(&format!("skills/{name}/evals/suite.toml"), format!("{suite}{}", super::CASE));
    }
    harness.go("eval skills --allow-setup").exits(2).says("broken");
    harness.assert_nothing_spent();
}

#[test]
fn it_has_the_users_package_settings_and_no_other_file_and_no_trial_gets_those() {
    const TOKEN: &str = "made-up-token-0123456789";
    let harness = greeter("", commands(&["cat ~/.npmrc ~/.config/pip/pip.conf; env"]));
    harness.scratch.write("home/.npmrc", format!("//registry.example/:_authToken={TOKEN}\n"));
    harness.scratch.write("home/diary", "private");
    let run = |setup: &str| {
        let mut command = harness.with_agent("run greeter --mode skill --allow-setup");
        let index = format!("https://me:{TOKEN}@registry.example/simple");
        Ran::of(command.args(["--setup", setup]).env("PIP_INDEX_URL", index).env("OTHER_KEY", "private"))
    };
    let failed = run("cat ~/.npmrc; echo $PIP_INDEX_URL; false").exits(2).says("registry.example/simple");
    assert!(!failed.stderr.contains(TOKEN));
    run("cp ~/.npmrc copy").exits(2).says("left a credential from your package settings in copy");
    assert!(prefixes(&harness).is_empty());

    let diary = harness.scratch.path("home/diary");
    run(&format!("grep -q _authToken ~/.npmrc; test -z \"$OTHER_KEY\"; test ! -e {}", diary.display())).exits(0);
    assert!(!harness.results()[0].contains(TOKEN));
    harness.assert_not_saved("run", TOKEN);
    harness.assert_not_saved("cache", TOKEN);
}

/// A `setup` that asks `registry`, which stands for one, for the version that it is to install.
fn setup_from(registry: &Server) -> String {
    let ask = format!("import urllib.request as u; print(u.urlopen(\"{}\", b\"{{}}\").read().decode())", registry.url);
    format!(
        "[environment]\nsetup = '''\nv=$(python3 -c '{ask}')\ncd .venv/lib/*/site-packages\nmkdir salute-$v.dist-info\n'''"
    )
}

#[test]
fn runs_at_once_share_one_setup_and_a_killed_one_leaves_nothing_that_is_used() {
    let registry = Server::start(|request| match request.number {
        0 => crate::server::Reply::Hang,
        _ => crate::server::Reply::Http(200, "", "1.0".into()),
    });
    let harness = greeter(&setup_from(&registry), |_| done());
    let start = |out: &str| {
        let line = format!("run greeter --allow-setup --out {out} --agent openai:m --base-url {}", harness.server.url);
        let mut command = in_background(&harness.scratch, &line);
        command
            .env("XDG_CACHE_HOME", harness.scratch.path("cache"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut killed = start("killed");
    wait_until(|| registry.requests().len() == 1);
    let waiting = ["a", "b", "c"].map(start);
    killed.kill().unwrap();
    killed.wait().unwrap();

    for mut run in waiting {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!((registry.requests().len(), prefixes(&harness).len()), (2, 1));
    for out in ["a", "b", "c"] {
        assert_eq!(harness.scratch.json(&format!("{out}/run.json"))["provisions"]["installed pip:salute"], "1.0");
    }
    assert!(files_under(&prefixes(&harness)[0]).iter().any(|file| file.ends_with("pyvenv.cfg")));
}

#[test]
fn drift_is_refused_on_resuming_and_named_by_compare() {
    let registry = Server::start(|request| crate::server::Reply::Http(200, "", format!("1.{}", request.number)));
    let harness = greeter(&setup_from(&registry), |_| done());
    let stop_early = "--jobs 1 --max-tokens 1";
    harness.go(&format!("run greeter --allow-setup {stop_early}")).exits(3);
    harness.go(&format!("eval greeter --out versions {stop_early}")).exits(3);
    harness.go("run greeter --out old").exits(0);

    std::fs::remove_dir_all(harness.scratch.path("cache/skillgauge")).unwrap();
    harness.go("run greeter --allow-setup").exits(2).says("has drifted").says("pip:salute was 1.0 and is now 1.1");
    harness.go("eval greeter --out versions").exits(2).says("has drifted").says("pass --fresh");
    harness.go("eval greeter --out versions --fresh --trials 1").exits(0);
    harness.go("run greeter --out new").exits(0);
    harness.scratch.run("compare old new").says("pip:salute").says("1.1");
}
