//! The runs that one command makes, one after another, with one agent and one budget.

use std::collections::BTreeMap;
use std::path::Path;

use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::operation::{Definition, FileStore, HarnessJob};
use crate::experiment::plan::{Cases, Plan, Planned, Trial, name_trials};
use crate::experiment::request::PLAIN_REQUEST;
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::BadCases;
use crate::load::other_skills::OtherSkills;
use crate::process::programs::Programs;
use crate::record::Spent;
use crate::sandbox::environment::Permissions;
use crate::trials::answer_schema::Validator;
use crate::trials::run::{Ended, Event, RunOptions, Runner};
use crate::util::error::Result;
use crate::util::tree::Tree;
use crate::workspace::Stager;

pub struct RunSeries<'a> {
    /// It names the agent, and has the limits.
    pub settings: &'a Suite,
    /// Sets the agent up for one run.
    pub options: &'a dyn Fn() -> Result<RunOptions>,
    pub programs: Programs,
    /// Is told what happens in the run in a folder.
    pub report: fn(&Path, Event),
    pub spent: Spent,
}

/// Something that a model is to write, once for each assignment.
pub struct Errand {
    pub job: HarnessJob,
    pub request: String,
    pub answer_file: &'static str,
    pub validator: Validator,
    pub assignments: Vec<Assignment>,
}

pub struct Assignment {
    pub id: String,
    pub files: Tree,
    /// The values for the `{NAME}`s in the request.
    pub parameters: BTreeMap<String, String>,
}

impl RunSeries<'_> {
    /// The name of the agent that does the errands, as a run records it.
    pub fn agent(&self) -> String {
        self.settings.portable().agents.swap_remove(0)
    }

    /// Starts or resumes the run of `planned` in `folder`, among the `rivals`.
    pub fn measure(
        &mut self,
        planned: Planned,
        rivals: OtherSkills,
        bad_cases: BadCases,
        folder: &Path,
    ) -> Result<Ended> {
        // The rivals take the place of the skills that the suite's own library would be drawn from.
        let alone = Suite { libraries: Suite::default().libraries, ..planned.plan.suite.clone() };
        let mut stager = Stager::new(&alone, &planned.cases.store, &self.programs)?;
        stager.other_skills = rivals;
        self.run(planned, stager, (self.options)()?, bad_cases, folder)
    }

    /// Starts or resumes the errand's run in `folder`. An answer that its validator refuses is asked for again.
    pub fn ask(&mut self, errand: Errand, folder: &Path) -> Result<Ended> {
        let mut options = RunOptions { validator: Some(errand.validator), ..(self.options)()? };
        let planned = errand.plan(self.settings);
        options.agents.retain(|name, _| planned.plan.suite.agents.contains(name));
        // What the user has granted is for the skill's trials.
        options.permissions = Permissions::default();
        let stager = Stager::new(&planned.plan.suite, &planned.cases.store, &self.programs)?;
        self.run(planned, stager, options, BadCases::default(), folder)
    }

    fn run(
        &mut self,
        mut planned: Planned,
        stager: Stager,
        options: RunOptions,
        bad_cases: BadCases,
        folder: &Path,
    ) -> Result<Ended> {
        let mut runner = Runner::new(&planned, stager, options)?;
        runner.provide(&mut planned, bad_cases)?;
        let report = self.report;
        let ended = runner.run(&planned, folder, self.spent, &|event| report(folder, event))?;
        self.spent = self.spent.and(ended.run.spent);
        Ok(ended)
    }
}

impl Errand {
    /// A limit that is tight for a task would only make an errand fail, so it has the default ones but for a reply's.
    fn plan(self, settings: &Suite) -> Planned {
        let mut suite = Suite {
            operations: vec![self.job.into()],
            modes: vec![Variant::NONE],
            agents: settings.portable().agents.into_iter().take(1).collect(),
            ..Suite::default()
        };
        suite.limits.reply_tokens = settings.limits.reply_tokens;
        let definition = Definition {
            requests: [(PLAIN_REQUEST.into(), self.request)].into(),
            inputs: Vec::new(),
            outputs: vec![self.answer_file.into()],
            ..Definition::default()
        };
        let mut store = FileStore::default();
        store.definitions.insert(self.job.into(), definition);

        let arm = Arm { agent: suite.agents.first().cloned(), ..Arm::new(self.job, Variant::NONE) };
        let mut cases = Vec::new();
        let mut trials = Vec::new();
        for Assignment { id, files, parameters } in self.assignments {
            trials.push(Trial::new(arm.clone(), 1, vec![id.clone()]));
            cases.push(Case { files: Some(store.add(files)), parameters, ..Case::new(id, self.job.into()) });
        }
        name_trials(&mut trials, suite.seed);
        Planned::new(Plan::new(suite, trials), Cases::new(cases, store))
    }
}
