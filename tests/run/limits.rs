//! The largest plan, case and fixture, and the refusal of larger ones.
