//! Arms and trials as version 1 of a run stores them. `record/wire/` has the rest of the format.
//!
//! A trial's id is drawn from this JSON, so a change to a name or to the order of the fields would keep every
//! unfinished run from being resumed.

use serde::{Deserialize, Serialize};

use super::arm::{Arm, Delivery, Library, Prompting, Shell};
use super::host::Host;
use super::operation::OperationName;
use super::plan::Trial;
use super::request::{Request, Role};
use super::variant::Variant;
use crate::util::tree::TreeId;

#[derive(Serialize, Deserialize)]
pub struct StoredArm {
    agent: Option<String>,
    operation: OperationName,
    prompting: Prompting,
    library: Library,
    request: String,
    negative: bool,
    delivery: Delivery,
    batch: usize,
    shell: Shell,
    #[serde(default, skip_serializing_if = "Host::is_standard")]
    host: Host,
    size: Option<usize>,
    mode: Variant,
}

impl From<Arm> for StoredArm {
    fn from(arm: Arm) -> Self {
        let Arm { agent, operation, prompting, library, request, delivery, batch, shell, host, size, mode } = arm;
        let negative = request.role() == Role::Negative;
        let request = request.name().to_owned();
        Self { agent, operation, prompting, library, request, negative, delivery, batch, shell, host, size, mode }
    }
}

impl From<StoredArm> for Arm {
    fn from(arm: StoredArm) -> Self {
        let StoredArm {
            agent,
            operation,
            prompting,
            library,
            request,
            negative,
            delivery,
            batch,
            shell,
            host,
            size,
            mode,
        } = arm;
        let request = if negative { negative_request(request) } else { positive_request(request) };
        Self { agent, operation, prompting, library, request, delivery, batch, shell, host, size, mode }
    }
}

fn positive_request(name: String) -> Request {
    if name == Request::TriggerCases.name() { Request::TriggerCases } else { Request::Task(name) }
}

fn negative_request(name: String) -> Request {
    if name == Request::NegativeCases.name() { Request::NegativeCases } else { Request::BuiltInNegative(name) }
}

#[derive(Serialize, Deserialize)]
pub struct StoredTrial {
    trial: String,
    #[serde(flatten)]
    arm: Arm,
    repeat: usize,
    cases: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    after: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    given: Option<TreeId>,
}

impl From<Trial> for StoredTrial {
    fn from(Trial { id, arm, repeat, cases, after, given }: Trial) -> Self {
        Self { trial: id, arm, repeat, cases, after, given }
    }
}

impl From<StoredTrial> for Trial {
    fn from(StoredTrial { trial, arm, repeat, cases, after, given }: StoredTrial) -> Self {
        Self { id: trial, arm, repeat, cases, after, given }
    }
}
