//! When a skill counts as loaded, and what a report makes of that.
