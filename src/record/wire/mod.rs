//! The files of a run as version 1 stores them, and how they become the types that the rest of the code uses.
//!
//! A stored run must open in every later release. Hashes are taken over some of this JSON, so the order of the
//! fields is part of the format, and a new field must be left out wherever it has its default.

pub mod cases;
pub(super) mod manifest;
pub mod operations;
pub(super) mod row;
