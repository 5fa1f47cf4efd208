use std::fs;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

pub const SKILLGAUGE: &str = env!("CARGO_BIN_EXE_skillgauge");

/// The program that a test runs: `SKILLGAUGE`, or a copy of it for a user who cannot reach this checkout.
pub fn skillgauge() -> PathBuf {
    std::env::var_os("SKILLGAUGE_COPY").map_or(SKILLGAUGE.into(), PathBuf::from)
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A scratch folder outside the checkout, which is also the commands' working and temporary folder.
pub struct Scratch(tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// What it printed, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}", self.stderr))
    }

    pub fn of(command: &mut Command) -> Self {
        let output = command.timeout(std::time::Duration::from_secs(600)).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// With a space for each HTML tag in what it printed.
    pub fn without_tags(self) -> Self {
        let stdout = regex_lite::Regex::new("<[^<>]*>").unwrap().replace_all(&self.stdout, " ").into_owned();
        Self { stdout, ..self }
    }

    /// Each line that a page of the manual shows under `$ skillgauge COMMAND` is one that was printed, in that order.
    /// Spacing does not count, and nor does what `varying` matches.
    #[track_caller]
    pub fn prints_what_is_shown(self, page: &str, command: &str, varying: &str) -> Self {
        let ignored = regex_lite::Regex::new(&format!(r"{varying}|\s")).unwrap();
        let text = fs::read_to_string(project(page)).unwrap();
        let (_, rest) = text.split_once(&format!("```console\n$ skillgauge {command}\n")).expect(command);
        let mut printed = self.stdout.lines().map(|line| ignored.replace_all(line, ""));
        for line in rest.split_once("```").unwrap().0.lines().filter(|line| !line.is_empty()) {
            let shown = ignored.replace_all(line, "");
            assert!(printed.any(|line| line == shown), "{page} shows\n{line}\nwhich is not in\n{}", self.stdout);
        }
        self
    }

    /// Either stream holds `text`, whatever the spacing. A score such as `1/1` must be in the result, since the lines of
    /// progress count trials in the same way.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_score =
            text.split_once('/').is_some_and(|(passed, all)| passed.parse::<u32>().and(all.parse::<u32>()).is_ok());
        let all = if is_score { self.stdout.clone() } else { format!("{}\n{}", self.stdout, self.stderr) };
        assert!(squeeze(&all).contains(&squeeze(text)), "no {text:?} in\n{all}");
        self
    }
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        fs::create_dir(scratch.path("tmp")).unwrap();
        // Each test would otherwise spend seconds on compiling the same two modules.
        let modules = Path::new(env!("CARGO_TARGET_TMPDIR")).join("wasi-run");
        let _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(&modules);
        fs::create_dir(scratch.path("cache")).unwrap();
        symlink(modules, scratch.path("cache/wasi-run")).unwrap();
        scratch
    }

    /// A scratch folder that starts with the contents of one of the project's folders.
    pub fn copy_of(folder: &str) -> Self {
        let scratch = Self::new();
        Ran::of(scratch.program("cp").arg("-R").arg(project(folder).join(".")).arg(".")).exits(0);
        scratch
    }

    /// The relative path of every folder that has a manifest. There must be at least one.
    pub fn runs(&self) -> Vec<String> {
        let manifests = files_under(self.0.path()).into_iter().filter(|file| file.ends_with("run.json"));
        let folder = |file: PathBuf| file.parent().unwrap().strip_prefix(self.0.path()).unwrap().display().to_string();
        let runs: Vec<_> = manifests.map(folder).collect();
        assert!(!runs.is_empty());
        runs
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn rows(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        // A key, a proxy or a base URL from the developer's shell could lead a test to a real service.
        command.env_clear();
        for name in ["PATH", "HOME", "LD_LIBRARY_PATH"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.current_dir(self.0.path()).env("TMPDIR", self.path("tmp")).env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(skillgauge());
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Stands in for the sub-agent that was given a row of `dispatch.jsonl`.
    #[track_caller]
    pub fn act(&self, handout: &Value, script: &str) {
        Ran::of(self.program("sh").args(["-c", script]).current_dir(handout["workspace"].as_str().unwrap())).exits(0);
    }
}

/// Finds an outside tool. Without it a test skips and says so, except in CI.
pub fn tool(name: &str) -> Option<PathBuf> {
    let found = skillgauge::internal::process::programs::on_path(name);
    if found.is_none() {
        skip(&format!("{name} is not installed"));
    }
    found
}

/// Fails in CI. Elsewhere it writes past the test harness, which would hide the output of a test that passes.
pub fn skip(reason: &str) {
    use std::io::Write;
    assert!(std::env::var_os("CI").is_none(), "no test may skip in CI, but {reason}");
    let _ = writeln!(std::io::stderr(), "skipped {}: {reason}", std::thread::current().name().unwrap_or_default());
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// A `PATH` on which a script finds `skillgauge` by its name.
pub fn path_with_skillgauge() -> String {
    format!("{}:{}", Path::new(SKILLGAUGE).parent().unwrap().display(), std::env::var("PATH").unwrap())
}

/// What is staged in a workspace. Its `python3` is left out, being a file only if Python is in a virtual environment.
pub fn staged_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = files_under(folder);
    files.retain(|file| !file.ends_with(".agents/bin/python3"));
    files
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn wait_until(mut done: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if done() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("it did not happen");
}
