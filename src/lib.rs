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
mod audit;
mod author;
mod contract;
mod experiment;
mod grading;
mod judge;
mod load;
mod merge;
mod process;
mod record;
mod report;
mod sandbox;
mod trials;
mod util;
mod workspace;

pub use contract::grade::{Grade, grade};
pub use contract::{ContractError, ErrorCode, Operation, reference};

/// For this package's own programs, tests and benchmarks. It is not public API, and any release may change it.
#[doc(hidden)]
pub mod internal {
    macro_rules! expose {
        ($($module:ident),+) => { $(pub mod $module { pub use crate::$module::*; })+ };
    }
    expose!(
        util, contract, process, grading, experiment, load, sandbox, workspace, record, agent, audit, trials, judge,
        merge, report, author
    );
}
