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
//!
//! With `default-features = false`, those are all that is built.

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "the higher layers use the rest"))]

// The layers, from the lowest to the highest. Each may import only those above it in this list, and
// `tests/layers.rs` reads the order from here. The blank lines keep rustfmt from sorting them.

mod util;

mod contract;

#[cfg(feature = "cli")]
mod process;

#[cfg(feature = "cli")]
mod grading;

#[cfg(feature = "cli")]
mod experiment;

#[cfg(feature = "cli")]
mod load;

#[cfg(feature = "cli")]
mod sandbox;

#[cfg(feature = "cli")]
mod workspace;

#[cfg(feature = "cli")]
mod record;

#[cfg(feature = "cli")]
mod agent;

#[cfg(feature = "cli")]
mod audit;

#[cfg(feature = "cli")]
mod trials;

#[cfg(feature = "cli")]
mod judge;

#[cfg(feature = "cli")]
mod merge;

#[cfg(feature = "cli")]
mod report;

#[cfg(feature = "cli")]
mod author;

pub use contract::grade::{Grade, grade};
pub use contract::{ContractError, ErrorCode, Operation, reference};

/// For this package's own programs, tests and benchmarks. It is not public API, and any release may change it.
#[cfg(feature = "cli")]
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
