//! What `skillgauge run` itself costs, beside Inspect AI, against a server that answers at once.
//!
//! `INSPECT_PYTHON` names an interpreter that has `inspect-ai`; `make perf-runner` sets one up.

#[allow(dead_code)]
#[path = "../tests/run/server.rs"]
mod server;
#[allow(dead_code)]
mod support;
#[path = "../tests/run/wire.rs"]
mod wire;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use server::{Server, call, done};
use skillgauge::Grade;
use skillgauge::internal::process::{End, Finished, Job};
use skillgauge::internal::record::{Ending, Run};
use skillgauge::internal::report::table::Table;
use skillgauge::internal::sandbox::{Sandbox, SandboxKind};

const JOBS: usize = 16;
const FEW: usize = 200;
const MANY: usize = 2000;
const ROUNDS: usize = 3;
const GRAPH: &str = r#"[{"id":1,"deps":[2]},{"id":2}]"#;
const ANSWER: &str = r#"["2","1"]"#;

const LEGEND: &str = "\
seconds: the whole program, start-up included. At 200 trials, the median and range of 3 rounds, taken in turns.
one MB:  the peak resident size of the largest single process, from the kernel; the most of any round.
all MB:  the program and all its descendants (launchers, bwrap, shells): the largest sum of their proportional
         set sizes, sampled in a further, untimed round. Sampling can miss a peak. The server is in neither.";

#[derive(Clone, Copy)]
enum Tool {
    /// `defaults` or `tuned`.
    Inspect(&'static str),
    Skillgauge(SandboxKind),
}

impl Tool {
    fn name(self) -> String {
        match self {
            Self::Inspect(settings) => format!("Inspect AI, {settings}"),
            Self::Skillgauge(kind) => format!("skillgauge, {kind}"),
        }
    }

    fn job(self, folder: &Path, url: &str, trials: usize) -> Job {
        let mut job = match self {
            Self::Inspect(settings) => Job::new(std::env::var("INSPECT_PYTHON").expect("INSPECT_PYTHON is set"))
                .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/inspect_task.py"))
                .arg(url)
                .arg(trials.to_string())
                .arg(JOBS.to_string())
                .arg(GRAPH)
                .arg(ANSWER)
                .arg(settings),
            Self::Skillgauge(kind) => {
                let case = format!(r#"{{"id":"pair","operation":"toposort","input":{GRAPH},"expected":{ANSWER}}}"#);
                fs::write(folder.join("cases.jsonl"), case).expect("the folder is writable");
                let line = format!(
                    "run --agent openai:scripted --base-url {url} --operation toposort --mode doc-only \
                    --dataset cases.jsonl --trials {trials} --jobs {JOBS} --sandbox {kind} --out run"
                );
                line.split(' ').fold(Job::new(env!("CARGO_BIN_EXE_skillgauge")), Job::arg)
            }
        };
        let own = |name: &str| {
            fs::create_dir(folder.join(name)).expect("the folder is writable");
            (name.into(), folder.join(name).display().to_string())
        };
        job.request.environment =
            [("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()), own("HOME"), own("TMPDIR")].into();
        (job.request.folder, job.request.max_seconds) = (folder.into(), 1800.0);
        job
    }

    /// How many trials the tool graded as right.
    fn passes(self, folder: &Path, finished: &Finished) -> usize {
        if let Self::Inspect(_) = self {
            return String::from_utf8_lossy(&finished.stdout).trim().parse().expect("the task prints a count");
        }
        let run = Run::open(&folder.join("run")).expect("the run was saved");
        let kept = run.trials().iter().filter(|trial| run.trial_folder(trial).trajectory_path().exists());
        let rows = kept.filter_map(|trial| run.scored(trial));
        rows.filter(|row| row.ending == Ending::Finished && row.cases[0].grade() == Grade::Exact).count()
    }

    /// Runs the trials, and panics unless the server and the tool both say that all the work was done.
    fn run(self, trials: usize) -> Finished {
        let commands = ["cat input.json".to_owned(), format!("echo '{ANSWER}' > answer.json; echo written")];
        let server = Server::start(move |request| {
            commands.get(request.results.len()).map_or_else(done, |command| call("bash", json!({"command": command})))
        });
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let job = self.job(folder.path(), &server.url, trials);
        let finished = support::programs().run(&job, b"").expect("the program starts");
        assert_eq!(finished.end, End::Exit(0), "{}", String::from_utf8_lossy(&finished.stderr));

        let name = self.name();
        let requests = server.requests();
        let expected = [GRAPH, "written"].map(String::from);
        let bare = |text: &String| text.split_whitespace().collect::<String>();
        let complete = requests.iter().filter(|request| request.results.iter().map(bare).eq(expected.clone()));
        assert_eq!(requests.len(), 3 * trials, "{name}: model calls");
        assert_eq!(complete.count(), trials, "{name}: trials that returned both commands' output");
        assert_eq!(self.passes(folder.path(), &finished), trials, "{name}: right answers");
        finished
    }

    /// Sampling takes processor time, so this round is not timed.
    fn peak_of_all(self, trials: usize) -> u64 {
        let running = std::thread::spawn(move || self.run(trials));
        let mut peak = 0;
        while !running.is_finished() {
            // The child of this process is only the launcher that times the tool.
            let programs = children("self").into_iter().flat_map(|launcher| children(&launcher));
            peak = peak.max(programs.map(|tool| tree_bytes(&tool)).sum());
            std::thread::sleep(Duration::from_millis(10));
        }
        running.join().expect("the round passed its checks");
        assert!(peak > 0, "/proc does not show children or their memory");
        peak
    }
}

fn children(process: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().map(Into::into).collect()
}

/// The proportional set size of a process and its descendants.
fn tree_bytes(process: &str) -> u64 {
    let rollup = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap_or_default();
    let kib = rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse().ok());
    let below = children(process).into_iter().filter(|child| !is_borrower(child));
    kib.unwrap_or(0u64) * 1024 + below.map(|child| tree_bytes(&child)).sum::<u64>()
}

/// Between `vfork` and `exec`, a child reports its parent's memory as its own. Of the processes here,
/// only bwrap forks and stays what it was.
fn is_borrower(process: &str) -> bool {
    const FORKED_WITHOUT_EXEC: u64 = 0x40;
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    let flags = stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(6)?.parse::<u64>().ok());
    flags.is_some_and(|flags| flags & FORKED_WITHOUT_EXEC != 0) && !stat.contains("(bwrap)")
}

struct Cost {
    /// In order.
    seconds: Vec<f64>,
    one_mb: f64,
    all_mb: f64,
}

impl Cost {
    fn median(&self) -> f64 {
        self.seconds[self.seconds.len() / 2]
    }
}

fn measure(programs: &[Tool], trials: usize, rounds: usize) -> Vec<Cost> {
    let round = |_| programs.iter().map(|tool| tool.run(trials)).collect();
    let rounds: Vec<Vec<_>> = (0..rounds).map(round).collect();
    let cost = |(index, tool): (usize, &Tool)| {
        let mut seconds: Vec<_> = rounds.iter().map(|round| round[index].seconds).collect();
        seconds.sort_by(f64::total_cmp);
        let one = rounds.iter().map(|round| round[index].peak_bytes).max().expect("there was a round");
        Cost { seconds, one_mb: one as f64 / 1e6, all_mb: tool.peak_of_all(trials) as f64 / 1e6 }
    };
    programs.iter().enumerate().map(cost).collect()
}

fn main() -> ExitCode {
    let mut programs = vec![Tool::Inspect("defaults"), Tool::Inspect("tuned")];
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        match Sandbox::try_kind(kind, None, &[], &support::programs()) {
            Ok(_) => programs.push(Tool::Skillgauge(kind)),
            Err(error) => println!("{kind} is left out: {error}"),
        }
    }
    if programs.len() == 2 {
        return ExitCode::FAILURE;
    }
    // One trial fills the page cache, and a second shows how much of the time is start-up.
    let start_up = |tool: &Tool| [tool.run(1), tool.run(1)][1].seconds;
    let start_ups: Vec<_> = programs.iter().map(start_up).collect();

    let few = measure(&programs, FEW, ROUNDS);
    let mut table = Table::new([
        &format!("{FEW} trials"),
        "seconds",
        "range",
        "defaults / this",
        "tuned / this",
        "one MB",
        "all MB",
        "1 trial, s",
    ]);
    for ((tool, cost), start_up) in programs.iter().zip(&few).zip(start_ups) {
        table.row([
            tool.name(),
            format!("{:.2}", cost.median()),
            format!("{:.2}-{:.2}", cost.seconds[0], cost.seconds[ROUNDS - 1]),
            format!("{:.1}x", few[0].median() / cost.median()),
            format!("{:.1}x", few[1].median() / cost.median()),
            format!("{:.1}", cost.one_mb),
            format!("{:.1}", cost.all_mb),
            format!("{start_up:.2}"),
        ]);
    }
    println!("{}\n", table.to_text());

    let many = measure(&programs[2..], MANY, 1);
    let mut table = Table::new([&format!("{MANY} trials (growth)"), "seconds", "one MB", "all MB"]);
    for ((tool, few), many) in programs[2..].iter().zip(&few[2..]).zip(&many) {
        let figures = [(few.median(), many.median()), (few.one_mb, many.one_mb), (few.all_mb, many.all_mb)];
        table
            .row([tool.name()].into_iter().chain(figures.map(|(few, many)| format!("{many:.1} ({:.2}x)", many / few))));
    }
    println!("{}\n\n{LEGEND}", table.to_text());
    ExitCode::SUCCESS
}
