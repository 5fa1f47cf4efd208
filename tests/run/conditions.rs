//! What a run records of its conditions, and how reports name a difference.
