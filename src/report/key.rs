//! What tells one arm's figures from another's.

use std::cmp::Ordering;

use serde::{Serialize, Serializer};

use crate::experiment::arm::{Arm, Delivery, Library, Prompting, Shell};
use crate::experiment::host::Host;
use crate::experiment::operation::OperationName;
use crate::experiment::request::{Request, Role};
use crate::experiment::variant::Variant;
use crate::util::named::named_enum;

named_enum! {
    /// A way in which two arms can differ, apart from their size. Tables have their columns in this order.
    pub enum Factor {
        Agent,
        Operation,
        Prompting,
        Library,
        Request,
        Delivery,
        Batch,
        Shell,
        Host,
        Mode,
    }
}

/// Who did the work.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Agent {
    /// As `--agent` named it. Dispatched trials have none.
    #[serde(rename = "agent")]
    pub name: Option<String>,
    pub model: Option<String>,
}

impl Agent {
    /// Its name, with the model unless the name already says it.
    pub fn label(&self) -> String {
        match (&self.name, &self.model) {
            (Some(name), Some(model)) if !name.ends_with(&format!(":{model}")) => format!("{name} ({model})"),
            (Some(name), _) => name.clone(),
            (None, Some(model)) => model.clone(),
            (None, None) => "unnamed model".into(),
        }
    }
}

/// The requests that a figure is about. Reports sort them and tell them apart by name.
#[derive(Clone, Debug)]
pub enum Requests {
    Only(Request),
    /// The figure holds whatever the request, as a rate of false activation does.
    Any,
}

impl Requests {
    pub fn name(&self) -> &str {
        match self {
            Self::Only(request) => request.name(),
            Self::Any => "any",
        }
    }

    pub fn has_role(&self, role: Role) -> bool {
        matches!(self, Self::Only(request) if request.role() == role)
    }
}

impl Ord for Requests {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for Requests {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Requests {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Requests {}

impl Serialize for Requests {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Every factor but mode and size: the conditions under which variants compete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Setting {
    #[serde(flatten)]
    pub agent: Agent,
    /// How many steps of a flow come before it, so that tables list them in their order.
    #[serde(skip)]
    pub step: usize,
    pub operation: OperationName,
    pub prompting: Prompting,
    pub library: Library,
    pub request: Requests,
    pub delivery: Delivery,
    pub batch: usize,
    pub shell: Shell,
    pub host: Host,
}

/// The value that a factor has in a setting, as reports write it.
pub struct Level {
    pub factor: Factor,
    pub name: String,
}

impl Setting {
    /// One for each factor but the mode, in the order of `Factor`.
    pub fn levels(&self) -> Vec<Level> {
        vec![
            Level { factor: Factor::Agent, name: self.agent.label() },
            Level { factor: Factor::Operation, name: self.operation.to_string() },
            Level { factor: Factor::Prompting, name: self.prompting.to_string() },
            Level { factor: Factor::Library, name: self.library.to_string() },
            Level { factor: Factor::Request, name: self.request.name().to_owned() },
            Level { factor: Factor::Delivery, name: self.delivery.to_string() },
            Level { factor: Factor::Batch, name: self.batch.to_string() },
            Level { factor: Factor::Shell, name: self.shell.to_string() },
            Level { factor: Factor::Host, name: self.host.to_string() },
        ]
    }

    /// Where this setting's baselines may be. Without a skill, prompting has no meaning, nor has a host
    /// that changes only the skill. Only `eval` gives a
    /// baseline the other skills of a library.
    pub fn of_baselines(&self) -> Vec<Self> {
        let among_rivals = Self { prompting: Prompting::Default, host: self.host.for_baseline(), ..self.clone() };
        let alone = Self { library: Library::Alone, ..among_rivals.clone() };
        if alone == among_rivals { vec![alone] } else { vec![among_rivals, alone] }
    }

    pub fn without_agent(&self) -> Self {
        Self { agent: Agent::default(), ..self.clone() }
    }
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
    pub fn level_of(&self, factor: Factor) -> String {
        match self.setting.levels().iter().find(|level| level.factor == factor) {
            Some(level) => format!("{factor} {}", level.name),
            None => self.mode.to_string(),
        }
    }
}

/// An arm, with the model that did its trials.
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
        let Arm { agent, operation, prompting, library, request, delivery, batch, shell, host, size, mode } =
            arm.clone();
        let agent = Agent { name: agent, model: model.map(str::to_owned) };
        let request = Requests::Only(request);
        let setting = Setting { agent, step, operation, prompting, library, request, delivery, batch, shell, host };
        Self { setting, size, mode }
    }

    pub fn series(&self) -> Series {
        Series { setting: self.setting.clone(), mode: self.mode }
    }
}
