//! The names of files and folders that several layers must agree on.

pub const GIT_FOLDER: &str = ".git";

// In a skill's folder.

pub const SKILL_FILE: &str = "SKILL.md";
/// Where an author keeps cases and answers. It is never part of what an agent gets.
pub const EVALS_FOLDER: &str = "evals";

/// Among a stored skill's files, this holds what the skill uses of its plugin. It is staged above the skills.
pub const SHARED_FOLDER: &str = ".plugin-root";
/// Holds the path of the folder in which those files are staged.
pub const PLUGIN_ROOT_VARIABLE: &str = "CLAUDE_PLUGIN_ROOT";

// In a skill's `evals/`.

pub const SUITE_FILE: &str = "suite.toml";
pub const EVALS_FILE: &str = "evals.json";
/// Where `pack` writes by default.
pub const PACKAGINGS_FOLDER: &str = "packagings";
/// Where `draft` writes by default.
pub const DRAFT_FOLDER: &str = "draft";

// In a run's folder.

/// Says that the folder is a run, which holds answers and so is never given to an agent.
pub const RUN_MARKER: &str = ".skillgauge-run";
pub const MANIFEST_FILE: &str = "run.json";
pub const OPERATIONS_FILE: &str = "operations.json";
pub const CASES_FILE: &str = "cases.jsonl";
/// In each trial's folder, for what its agent left.
pub const KEPT_FOLDER: &str = "files";

// In a trial's workspace, or beside it.

/// Holds what a workspace has beyond its case.
pub const HARNESS_FOLDER: &str = ".agents";
pub const SKILLS_FOLDER: &str = ".agents/skills";
/// First on every trial's path. It holds `python3`, and `wasi-run` in the wasm arm.
pub const BIN_FOLDER: &str = ".agents/bin";
/// Beside the workspaces, for the one copy of `wasi-run`.
pub const RUNTIME_FOLDER: &str = ".runtime";
/// A dispatched sub-agent creates this file first, which dates its start.
pub const START_MARKER: &str = "started";
/// Where it describes its own method, which spares the orchestrator copying that.
pub const ACCOUNT_FILE: &str = "account.txt";
/// Where it saves its reply, if a judge may need that.
pub const REPLY_FILE: &str = "final-reply.txt";
/// Names in a workspace that are not a case's to use.
pub const RESERVED_IN_WORKSPACE: [&str; 4] = [HARNESS_FOLDER, START_MARKER, ACCOUNT_FILE, REPLY_FILE];

/// For a case's `prepare`, this holds the path of a copy of the folder in which the cases are.
pub const SUITE_FOLDER_VARIABLE: &str = "SUITE_DIR";

// In a Harbor task's container.

pub const TESTS_FOLDER: &str = "/tests";
pub const SOLUTION_FOLDER: &str = "/solution";
/// Among a solution's files, the script that runs it with its variables.
pub const SOLUTION_START: &str = ".start";
