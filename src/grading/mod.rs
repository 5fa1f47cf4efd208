//! Graders, and the scores that they give.

pub mod diagnosis;
