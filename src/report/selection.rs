//! The trials that a figure is made from, to which the page leads from it.

use super::data::Data;
use super::key::{Agent, Key, Requests, Series, Setting};
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::util::named::named_enum;

named_enum! {
    /// What became of one case of a trial. Lists have them in this order.
    pub enum Outcome {
        Failed,
        /// It has been scored, but a part of the score could not be told or is still to come.
        Unknown,
        Passed,
        /// Only a judge can score it, and the run has had none.
        Unjudged,
        /// It has nothing to be scored by.
        Ungraded,
        Pending,
        Skipped,
    }
}

#[derive(Clone, Default)]
pub struct Selection {
    /// The baselines that are held against this setting are in it.
    pub setting: Option<Setting>,
    pub mode: Option<Variant>,
    /// If there is one, it takes the place of the setting's request and prompting.
    pub role: Option<Role>,
    /// Only this agent's arms that have a skill.
    pub agent: Option<Agent>,
    /// One arm, which leaves nothing for the two above to say.
    pub key: Option<Key>,
    /// The case's id.
    pub case: Option<String>,
    pub outcome: Option<Outcome>,
    pub cause: Option<String>,
    /// The number of one trial's entry, which leaves nothing for the rest to say.
    pub entry: Option<usize>,
}

/// How one column of a table narrows the trials of each row.
#[derive(Clone)]
pub enum Narrowing {
    Mode(Variant),
    Outcome(Outcome),
    Cause(String),
}

impl From<&Key> for Selection {
    fn from(key: &Key) -> Self {
        Self { key: Some(key.clone()), ..Self::default() }
    }
}

impl From<&Setting> for Selection {
    fn from(setting: &Setting) -> Self {
        Self { setting: Some(setting.clone()), ..Self::default() }
    }
}

impl From<&Series> for Selection {
    fn from(series: &Series) -> Self {
        Self::from(&series.setting).narrowed(&Narrowing::Mode(series.mode))
    }
}

impl Selection {
    pub fn of_trial(entry: usize) -> Self {
        Self { entry: Some(entry), ..Self::default() }
    }

    pub fn narrowed(mut self, narrowing: &Narrowing) -> Self {
        match narrowing {
            Narrowing::Mode(mode) => self.mode = Some(*mode),
            Narrowing::Outcome(outcome) => self.outcome = Some(*outcome),
            Narrowing::Cause(cause) => self.cause = Some(cause.clone()),
        }
        self
    }

    pub fn with_cause(self, cause: impl ToString) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    pub fn has_arm(&self, key: &Key, data: &Data) -> bool {
        if let Some(only) = &self.key {
            return key == only;
        }
        if self.mode.is_some_and(|mode| mode != key.mode) {
            return false;
        }
        if self.agent.as_ref().is_some_and(|agent| *agent != key.setting.agent || !key.mode.has_skill())
            || self.role.is_some_and(|role| !key.setting.request.has_role(role))
        {
            return false;
        }
        let Some(setting) = &self.setting else { return true };
        if setting.operation != key.setting.operation {
            return false;
        }
        let mut wanted = setting.clone();
        if wanted.request == Requests::Any || self.role.is_some() {
            wanted.request = key.setting.request.clone();
        }
        if self.role.is_some() {
            wanted.prompting = key.setting.prompting;
        }
        let is_wanted =
            |own: &Setting| *own == wanted || (!key.mode.has_skill() && wanted.of_baselines().contains(own));
        is_wanted(&key.setting) || is_wanted(&data.whole_arm(key).setting)
    }
}
