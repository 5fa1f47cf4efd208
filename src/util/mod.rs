//! What any layer needs and none owns: errors, files, text, hashes, templates and seeded choice.

pub mod cancel;
pub mod diff;
pub mod durable;
pub mod error;
pub mod json_rows;
pub mod named;
pub mod random;
pub mod raw_json;
pub mod template;
pub mod text;
pub mod tree;
pub mod user_file;
