//! Every way in which a provider or a CLI can end a turn, and who is blamed for it.
