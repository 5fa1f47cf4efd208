//! Measures which packaging of an Agent Skill works best: prose, inline code, a script, a compiled
//! binary or WASM.
//!
//! Experiments are run with the `skillgauge` command. The library offers the contract's reference
//! and the grader, for use in another harness:
//!
//! ```
//! use skillgauge::{ErrorCode, Grade, Operation, grade, reference};
//!
//! let expected = reference(Operation::Toposort, br#"[{"id":1,"deps":[2]},{"id":2}]"#)?;
//! assert_eq!(expected, "[\"2\",\"1\"]\n");
//! assert_eq!(grade(&expected, Some(br#"["2", "1"]"#)), Grade::Equivalent);
//!
//! let refused = reference(Operation::Toposort, br#"[{"id":1,"deps":[1]}]"#).unwrap_err();
//! assert_eq!(refused.code(), ErrorCode::Cycle);
//! # Ok::<(), skillgauge::ContractError>(())
//! ```

mod agent;
mod arm;
mod assess;
mod audit;
mod bench;
mod cancel;
mod cases;
mod check;
mod diff;
mod dispatch;
mod doctor;
mod draft;
mod error;
mod flow;
mod form;
mod grade;
mod import;
mod init;
mod json_rows;
mod judge;
mod lint;
mod merge;
mod mode;
mod named;
mod operation;
mod own;
mod pack;
mod plan;
mod process;
mod random;
mod record;
mod reference;
mod regrade;
mod report;
mod run;
mod sandbox;
mod shard;
mod skills;
mod stats;
mod suite;
mod template;
mod text;
mod tools;
mod trajectory;
mod transcript;
mod tree;
mod user_file;
mod workspace;

pub use grade::{Grade, grade};
pub use reference::{ContractError, ErrorCode, Operation, reference};

/// For this package's own programs, tests and benchmarks. It is not public API, and any release may change it.
#[doc(hidden)]
pub mod internal {
    macro_rules! expose {
        ($($module:ident),+) => { $(pub mod $module { pub use crate::$module::*; })+ };
    }
    expose!(
        agent, arm, audit, bench, cancel, cases, dispatch, doctor, draft, error, flow, import, init, judge, lint,
        merge, mode, operation, pack, plan, process, random, record, reference, regrade, report, run, sandbox, shard,
        skills, stats, suite, text, tools, trajectory, transcript, tree, workspace
    );
}
