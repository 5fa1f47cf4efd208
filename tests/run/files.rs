//! What is staged for an agent, and what is kept of its work.
