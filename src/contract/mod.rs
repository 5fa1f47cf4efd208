//! The plain implementation of `docs/internals/contract.md`, written to be checked against it by eye.

pub(crate) mod decode;
mod error;
pub mod grade;
pub(crate) mod id;
pub(crate) mod json;
pub(crate) mod normalize;
mod read;
pub(crate) mod toposort;

pub use error::{ContractError, ErrorCode};
pub use read::MAX_BYTES;
pub(crate) use read::read;

use crate::util::named::named_enum;
use json::Json;

named_enum! {
    /// An operation of the contract.
    #[non_exhaustive]
    pub enum Operation {
        /// Cleans task records and sorts them by id.
        Normalize,
        /// Lists task ids in dependency order.
        Toposort,
    }
}

/// The bytes that every packaging must write for `input`, with the final newline.
///
/// # Errors
///
/// The contract's error for input that it refuses.
pub fn reference(operation: Operation, input: &[u8]) -> Result<String, ContractError> {
    let Json::Array(records) = read(input)? else {
        return Err(ContractError::new(ErrorCode::NotAnArray, "the top level must be an array of records"));
    };
    let result = match operation {
        Operation::Normalize => normalize::normalize(records)?,
        Operation::Toposort => toposort::toposort(records)?,
    };
    Ok(format!("{result}\n"))
}
