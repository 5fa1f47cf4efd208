//! What any layer needs and none owns: errors, files, text, hashes, templates and seeded choice.

// The contract needs these, so they are built without the `cli` feature too.
pub mod error;
pub mod named;
pub mod raw_json;
pub mod text;

#[cfg(feature = "cli")]
pub mod cancel;
#[cfg(feature = "cli")]
pub mod diff;
#[cfg(feature = "cli")]
pub mod durable;
#[cfg(feature = "cli")]
pub mod encoding;
#[cfg(feature = "cli")]
pub mod files;
#[cfg(feature = "cli")]
pub mod hash;
#[cfg(feature = "cli")]
pub mod json_rows;
#[cfg(feature = "cli")]
pub mod pattern;
#[cfg(feature = "cli")]
pub mod progress;
#[cfg(feature = "cli")]
pub mod random;
#[cfg(feature = "cli")]
pub mod secret;
#[cfg(feature = "cli")]
pub mod template;
#[cfg(feature = "cli")]
pub mod tree;
#[cfg(feature = "cli")]
pub mod user_file;
