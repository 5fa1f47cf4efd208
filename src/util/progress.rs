//! Lets long work on files be watched and stopped.

use std::sync::Arc;

use super::cancel::Cancel;
use super::error::{Error, Result};

/// How far one piece of work has come. It starts with none done, and ends with all.
pub struct FilesDone {
    /// What is being done, as the start of a sentence.
    pub work: &'static str,
    pub done: usize,
    pub total: usize,
}

/// By default nobody watches, and nothing stops the work.
#[derive(Clone, Default)]
pub struct Progress {
    cancel: Cancel,
    watcher: Option<Arc<dyn Fn(FilesDone) + Send + Sync>>,
}

impl Progress {
    pub fn new(cancel: Cancel, watcher: impl Fn(FilesDone) + Send + Sync + 'static) -> Self {
        Self { cancel, watcher: Some(Arc::new(watcher)) }
    }

    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    pub fn check_not_stopped(&self) -> Result<()> {
        if self.cancel.is_set() {
            return Err(Error::stopped());
        }
        Ok(())
    }

    /// Tells the watcher, and fails if the work is to stop.
    pub fn report(&self, work: &'static str, done: usize, total: usize) -> Result<()> {
        if let Some(watcher) = &self.watcher {
            watcher(FilesDone { work, done, total });
        }
        self.check_not_stopped()
    }
}
