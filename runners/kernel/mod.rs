//! The tuned implementation of the contract, behind the `compiled-binary` and `wasm` skills.
//!
//! It uses the standard library alone and shares no code with the reference, so that agreement
//! between the two is evidence. Offsets are `u32` because the contract caps the input at 256 MiB.

pub mod command;
mod decode;
mod error;
mod graph;
mod ids;
mod memory;
mod normalize;
mod reader;
mod table;
mod toposort;
mod writer;

pub use error::Error;
pub use normalize::normalize;
pub use toposort::toposort;

/// One of the contract's operations. It writes nothing unless the whole input is good.
pub type Operation = fn(&[u8], &mut dyn std::io::Write) -> Result<(), Error>;
