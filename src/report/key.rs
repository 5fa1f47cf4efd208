//! What tells one arm's figures from another's.

use serde::Serialize;

use crate::experiment::arm::{Arm, Delivery, Library, Prompting, Shell};
use crate::experiment::operation::OperationName;
use crate::experiment::variant::Variant;

/// Every factor but mode and size: the conditions under which packagings compete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Setting {
    pub agent: Option<String>,
    pub model: Option<String>,
    /// How many steps of a flow come before it, so that tables list them in their order.
    #[serde(skip)]
    pub step: usize,
    pub operation: OperationName,
    pub prompting: Prompting,
    pub library: Library,
    pub request: String,
    pub delivery: Delivery,
    pub batch: usize,
    pub shell: Shell,
}

/// An arm at all of its sizes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Series {
    #[serde(flatten)]
    pub setting: Setting,
    pub mode: Variant,
}

impl Series {
    /// What sets it apart from an arm that differs from it in `factor` alone.
    pub fn level_of(&self, factor: &str) -> String {
        match FACTORS.iter().position(|known| *known == factor) {
            Some(index) => format!("{factor} {}", self.setting.levels()[index]),
            None => self.mode.to_string(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Key {
    #[serde(flatten)]
    pub setting: Setting,
    pub size: Option<usize>,
    pub mode: Variant,
}

impl Key {
    pub fn new(arm: &Arm, model: Option<&str>, step: usize) -> Self {
        // Every field is named, so that a new factor cannot be pooled by oversight.
        let Arm { agent, operation, prompting, library, request, delivery, batch, shell, size, mode } = arm.clone();
        let request = request.name().to_owned();
        let model = model.map(str::to_owned);
        Self {
            setting: Setting { agent, model, step, operation, prompting, library, request, delivery, batch, shell },
            size,
            mode,
        }
    }

    pub fn series(&self) -> Series {
        Series { setting: self.setting.clone(), mode: self.mode }
    }
}

pub const FACTORS: [&str; 8] = ["agent", "operation", "prompting", "library", "request", "delivery", "batch", "shell"];

impl Setting {
    pub fn agent_name(&self) -> String {
        match (&self.agent, &self.model) {
            (Some(agent), Some(model)) if !agent.ends_with(&format!(":{model}")) => format!("{agent} ({model})"),
            (Some(name), _) | (None, Some(name)) => name.clone(),
            (None, None) => "unnamed model".into(),
        }
    }

    /// In the order of `FACTORS`.
    pub fn levels(&self) -> [String; 8] {
        [
            self.agent_name(),
            self.operation.to_string(),
            self.prompting.to_string(),
            self.library.to_string(),
            self.request.clone(),
            self.delivery.to_string(),
            self.batch.to_string(),
            self.shell.to_string(),
        ]
    }

    /// Where this setting's baselines are. Without a skill, prompting and library have no meaning.
    pub fn of_baselines(&self) -> Self {
        Self { prompting: Prompting::Default, library: Library::Alone, ..self.clone() }
    }

    pub fn without_agent(&self) -> Self {
        Self { agent: None, model: None, ..self.clone() }
    }
}

/// Names settings by their operation and by whichever other factors vary.
pub struct Labels {
    shown: Vec<usize>,
}

impl Labels {
    pub fn new<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> Self {
        let levels: Vec<_> = settings.into_iter().map(Setting::levels).collect();
        let varies = |index: usize| levels.iter().any(|other| other[index] != levels[0][index]);
        Self { shown: (0..FACTORS.len()).filter(|&index| FACTORS[index] == "operation" || varies(index)).collect() }
    }

    /// The factors' columns, then `rest`.
    pub fn header<'a>(&self, rest: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        self.shown.iter().map(|&index| FACTORS[index]).chain(rest).collect()
    }

    pub fn row(&self, setting: &Setting, rest: impl IntoIterator<Item = String>) -> Vec<String> {
        let levels = setting.levels();
        self.shown.iter().map(|&index| levels[index].clone()).chain(rest).collect()
    }

    pub fn name(&self, setting: &Setting) -> String {
        let levels = setting.levels();
        let part = |&index: &usize| match FACTORS[index] {
            "agent" | "operation" => levels[index].clone(),
            factor => format!("{factor} {}", levels[index]),
        };
        self.shown.iter().map(part).collect::<Vec<_>>().join(", ")
    }

    pub fn arm_name(&self, key: &Key) -> String {
        let size = key.size.map(|size| format!(", size {size}")).unwrap_or_default();
        format!("{}, {}{size}", self.name(&key.setting), key.mode)
    }
}

pub fn size_name(size: Option<usize>) -> String {
    size.map_or("fixed".into(), |size| size.to_string())
}
