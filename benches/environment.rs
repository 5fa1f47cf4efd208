//! What a warm environment adds to the harness's time for a trial, against a server that answers at once.
//!
//! Images are measured too if `PERF_IMAGE` names one, with bash, that your container engine has.

#[allow(dead_code)]
#[path = "../tests/run/server.rs"]
mod server;
#[allow(dead_code)]
mod support;
#[path = "../tests/run/wire.rs"]
mod wire;

use std::fs;
use std::path::Path;

use serde_json::json;
use server::{Server, call, done};
use skillgauge::internal::process::{End, Job};
use skillgauge::internal::record::Run;
use skillgauge::internal::report::table::Table;

const TRIALS: usize = 200;
const JOBS: usize = 16;
const ROUNDS: usize = 11;
const FEW_FILES: usize = 10;
const MANY_FILES: usize = 50_000;

struct Setting {
    name: String,
    /// The lines of its `[environment]`.
    lines: String,
    dockerfile: String,
    /// A trial reads this, which shows that it had the environment.
    last_file: String,
}

/// A command that makes this many files of 4 kB in `folder`, with a last one that a trial can read.
fn make_files(files: usize, folder: &str) -> String {
    format!(
        "mkdir -p {folder} && cd {folder} && head -c {} /dev/zero | split -a 4 -b 4000 && echo there > last",
        files * 4000
    )
}

fn settings() -> Vec<Setting> {
    let none =
        Setting { name: "none".into(), lines: String::new(), dockerfile: String::new(), last_file: "last".into() };
    let mut settings = vec![none];
    for files in [FEW_FILES, MANY_FILES] {
        settings.push(Setting {
            name: format!("setup, {files} files"),
            lines: format!("setup = '{}'", make_files(files, "data")),
            dockerfile: String::new(),
            last_file: "$VIRTUAL_ENV/../data/last".into(),
        });
    }
    if let Ok(image) = std::env::var("PERF_IMAGE") {
        settings.extend([FEW_FILES, MANY_FILES].map(|files| Setting {
            name: format!("image, {files} more files"),
            lines: "dockerfile = 'Dockerfile'".into(),
            dockerfile: format!("FROM {image}\nRUN {}\n", make_files(files, "/data")),
            last_file: "/data/last".into(),
        }));
    }
    settings
}

impl Setting {
    /// The seconds that the whole program takes. It panics unless every trial passed.
    fn run(&self, sandbox: &str, cache: &Path) -> f64 {
        let commands = [format!("cat {} > said", self.last_file), "echo written".to_owned()];
        let server = Server::start(move |request| {
            commands.get(request.results.len()).map_or_else(done, |command| call("bash", json!({"command": command})))
        });
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let case =
            "prompt = 'Go.'\nfiles = ['last']\nassertions = [{ type = 'contains', path = 'said', value = 'there' }]";
        fs::create_dir_all(folder.path().join("skill/evals")).expect("the folder is writable");
        for (name, text) in [
            ("SKILL.md", "---\nname: skill\ndescription: Goes.\n---\nGo.\n"),
            ("evals/last", "there"),
            ("evals/Dockerfile", &self.dockerfile),
            ("evals/suite.toml", &format!("[environment]\n{}\n[[case]]\n{case}", self.lines)),
        ] {
            fs::write(folder.path().join("skill").join(name), text).expect("the folder is writable");
        }

        let line = format!(
            "run skill --agent openai:scripted --base-url {} --mode skill --trials {TRIALS} --jobs {JOBS} \
             --sandbox {sandbox} --allow-setup --out run",
            server.url
        );
        let mut job = line.split(' ').fold(Job::new(env!("CARGO_BIN_EXE_skillgauge")), Job::arg);
        job.request.environment = [
            ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
            ("SKILLGAUGE_CACHE".into(), cache.display().to_string()),
        ]
        .into();
        job.request
            .environment
            .extend(std::env::var("SKILLGAUGE_ENGINE").map(|engine| ("SKILLGAUGE_ENGINE".into(), engine)));
        job.request.folder = folder.path().into();
        job.request.max_seconds = 1800.0;
        let finished = support::programs().run(&job, b"").expect("the program starts");
        assert_eq!(finished.end, End::Exit(0), "{}", String::from_utf8_lossy(&finished.stderr));

        let run = Run::open(&folder.path().join("run")).expect("the run was saved");
        assert_eq!(run.scored_rows().filter(|row| row.cases[0].grade().is_pass()).count(), TRIALS, "{}", self.name);
        finished.seconds
    }
}

fn in_order(figures: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut all = Vec::from_iter(figures);
    all.sort_by(f64::total_cmp);
    all
}

fn main() {
    let cache = tempfile::tempdir().expect("there is a temporary folder");
    let mut table = Table::new(["sandbox", "environment", "ms a trial", "against none in its round", "middle half"]);
    for sandbox in ["bubblewrap", "landlock"] {
        let mut settings = settings();
        settings.retain(|setting| sandbox == "bubblewrap" || setting.dockerfile.is_empty());
        let round = || Vec::from_iter(settings.iter().map(|setting| setting.run(sandbox, cache.path())));
        // This one makes the environments.
        round();
        let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
        for (index, setting) in settings.iter().enumerate() {
            let milliseconds = in_order(rounds.iter().map(|round| round[index] * 1000.0 / TRIALS as f64));
            let ratios = in_order(rounds.iter().map(|round| round[index] / round[0]));
            table.row([
                sandbox.to_owned(),
                setting.name.clone(),
                format!("{:.2}", milliseconds[ROUNDS / 2]),
                format!("{:.2}x", ratios[ROUNDS / 2]),
                format!("{:.2}-{:.2}", ratios[ROUNDS / 4], ratios[ROUNDS * 3 / 4]),
            ]);
        }
    }
    println!(
        "{}\n\nThe whole program's time for {TRIALS} trials, {JOBS} at a time; the median of {ROUNDS} rounds, taken in turns.",
        table.to_text()
    );
}
