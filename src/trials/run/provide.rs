//! Makes a run's environment, and tries all of it, before anything is spent.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::Runner;
use crate::experiment::environment::User;
use crate::experiment::plan::{CheckProof, Planned, Trial};
use crate::grading::kinds::assertions::Assertions;
use crate::grading::tool_kind::{ToolKind, full_tool_name};
use crate::load::{BadCases, without_paths};
use crate::sandbox::SandboxKind;
use crate::sandbox::environment::{Builder, Provisions};
use crate::trials::verifier::{solve, verify};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::text::some_of;

/// The condition that says which agent plays the user.
const PLAYER: &str = "user played by";

/// Each is a toolbox's name, and that of one of its tools.
type KnownTools = BTreeSet<(String, String)>;

impl Runner {
    /// A case that cannot be set up is refused, or taken out of the plan, as `bad_cases` says.
    pub fn provide(&mut self, planned: &mut Planned, bad_cases: BadCases) -> Result<()> {
        let environment = &planned.cases.store.environment;
        if !environment.services.is_empty() && self.sandbox.kind == SandboxKind::None && self.options.jobs > 1 {
            return Err(Error::input("without a sandbox, trials' services would share their ports; pass --jobs 1"));
        }
        self.provisions = Provisions::new(&self.builder(planned))?;
        for sentence in self.provisions.withheld() {
            self.add_shortcoming(sentence, &[]);
        }

        let trials = trials_to_try(planned);
        let has_other_cases = planned.used_cases().len() > 1;
        let mut known_tools = KnownTools::new();
        if !trials.is_empty() {
            let root = self.new_root()?;
            for trial in &trials {
                let Err(error) = self
                    .try_trial(planned, trial, root.path(), &mut known_tools)
                    .map_err(|error| self.redacted(error))?
                else {
                    continue;
                };
                let error = self.redacted(error);
                if error.kind() != ErrorKind::Input {
                    return Err(error);
                }
                if !planned.cases.of(trial)?.iter().all(|case| case.setting.is_prepare_imported) {
                    bad_cases.allow_skipping(&error, has_other_cases)?;
                }
                let id = &trial.cases[0];
                (self.options.announce)(&format!("Skipped the case {id}: {error}"));
                let first_line = error.message().lines().next().unwrap_or_default();
                planned.skip_case(id, &without_paths(first_line.split(';').next().unwrap_or_default()));
            }
        }
        if planned.plan.trials.is_empty() && !trials.is_empty() {
            return Err(Error::new(
                ErrorKind::AllSkipped,
                format!("every case of {} is skipped, since none could be set up", planned.plan.suite.name),
            ));
        }
        self.warn_of_unknown_tools(planned, known_tools);
        // All of a plan's shards record the player, whichever cases they have.
        if planned.cases.all().any(|case| matches!(case.setting.user, Some(User::Played(_)))) {
            let name = self.player(&planned.plan.suite).0.to_owned();
            self.provisions.conditions.insert(PLAYER.into(), name);
        }
        Ok(())
    }

    /// An assertion that a misspelt tool is not used could never fail.
    fn warn_of_unknown_tools(&mut self, planned: &Planned, mut known: KnownTools) {
        let cases = planned.used_cases();
        for (name, toolbox) in cases.iter().flat_map(|case| &case.setting.toolboxes) {
            known.extend(toolbox.canned.iter().map(|canned| (name.clone(), canned.tool.name.clone())));
        }
        let is_unknown = |written: &&str| {
            let is_in = |toolbox: &str| {
                written.starts_with(&full_tool_name(toolbox, "")) || written.starts_with(&format!("{toolbox}."))
            };
            let is_it =
                |(toolbox, tool): &(String, String)| ToolKind::is_same_tool(written, &full_tool_name(toolbox, tool));
            known.iter().any(|(toolbox, _)| is_in(toolbox)) && !known.iter().any(is_it)
        };
        let named = cases.iter().filter_map(|case| case.assertions()).flat_map(Assertions::tools);
        let unknown: BTreeSet<_> = named.filter(is_unknown).collect();
        if !unknown.is_empty() {
            let names = some_of(&Vec::from_iter(unknown));
            self.add_shortcoming(format!("Assertions name tools that their toolboxes do not have: {names}."), &[]);
        }
    }

    fn builder<'a>(&'a self, planned: &'a Planned) -> Builder<'a> {
        Builder {
            sandbox: &self.sandbox,
            store: &planned.cases.store,
            python: self.stager.python.as_ref(),
            permissions: &self.options.permissions,
            scratch: &self.options.workspaces,
            cancel: &self.options.cancel,
            announce: &self.options.announce,
        }
    }

    /// What a failed command printed may hold a secret that it was granted.
    pub(super) fn redacted(&self, error: Error) -> Error {
        let mut message = error.to_string();
        if self.provisions.secrets().redact(&mut message) { Error::new(error.kind(), message) } else { error }
    }

    /// Sets a trial up, and lets no agent start. The inner error is its case's alone, and the outer one the suite's.
    fn try_trial(
        &mut self,
        planned: &Planned,
        trial: &Trial,
        root: &Path,
        known_tools: &mut KnownTools,
    ) -> Result<Result<()>> {
        let limits = &planned.plan.suite.limits;
        let mut provisions = std::mem::take(&mut self.provisions);
        let added = planned.cases.of(trial)?.iter().try_for_each(|case| provisions.add(&self.builder(planned), case));
        self.provisions = provisions;
        if let Err(error) = added {
            return Ok(Err(error.followed_by(format!("\nThat was for the case {}.", trial.cases[0]))));
        }

        let mut task = self.stager.task(trial, &planned.cases)?;
        let grant = self.provisions.grant(task.setting());
        for agent in self.options.agents.values() {
            agent.check_in(&self.sandbox, &grant, &self.options.workspaces)?;
        }
        let scene = match self.set_scene(root, &mut task, limits) {
            Ok(scene) => scene,
            Err(error) => return Ok(Err(error)),
        };
        let servers = match self.start_servers(&scene.cell, &task, limits) {
            Err(error) if task.setting().toolboxes.values().any(|own| own.server.is_some()) => return Ok(Err(error)),
            Err(error) if !trial.arm.host.is_standard() => {
                let host = trial.arm.host;
                return Err(
                    error.followed_by(format!("\nThat was on the host {host}, which servers share; leave it out."))
                );
            }
            started => started?,
        };
        for (toolbox, tools) in servers.tools() {
            known_tools.extend(tools.iter().map(|tool| (toolbox.clone(), tool.name.clone())));
        }
        drop((servers, scene));
        let is_its_verifier = |proof: &&CheckProof| proof.check.is_verifier && trial.cases.contains(&proof.case_id);
        Ok(match planned.proofs.iter().find(is_its_verifier) {
            Some(proof) => self.prove_verifier(planned, trial, proof, root),
            None => Ok(()),
        })
    }

    /// Refuses a verifier that gives its whole reward for nothing, or less than that to the task's own solution. One
    /// that cannot install its packages would otherwise give every trial a zero.
    fn prove_verifier(&self, planned: &Planned, trial: &Trial, proof: &CheckProof, root: &Path) -> Result<()> {
        let limits = &planned.plan.suite.limits;
        let place = &proof.place;
        let mut rewards = Vec::new();
        for solution in [None].into_iter().chain(proof.solution.as_ref().map(Some)) {
            let mut task = self.stager.task(trial, &planned.cases)?;
            let scene = self.set_scene(root, &mut task, limits)?;
            let _servers = self.start_servers(&scene.cell, &task, limits)?;
            let solved = solution.map(|files| solve(&scene.cell, files, limits.seconds)).transpose()?;
            let result = verify(&scene.cell, &proof.check, task.store, limits.check_seconds);
            let result = result.map_err(|error| Error::new(error.kind(), format!("{place}: {error}")))?;
            let reward = result.reward.unwrap_or_default();
            let output = result.output.trim();
            match solved {
                None if result.passed() => {
                    return Err(Error::input(format!("{place}: doing nothing scores 1; mend its tests\n{output}")));
                }
                Some(solved) if !result.passed() => {
                    return Err(Error::input(format!(
                        "{place}: its own solution scores {reward}; if that or the verifier needs the network, pass \
                         --allow-host\nThe solution ({}):\n{}\nThe verifier:\n{output}",
                        solved.end,
                        solved.last_lines()
                    )));
                }
                _ => rewards.push(reward),
            }
        }
        let of_solution = match rewards.get(1) {
            Some(reward) => format!("its solution scores {reward}"),
            None => "there is no solution to show that it can be passed".into(),
        };
        (self.options.announce)(&format!("{}: doing nothing scores {}, and {of_solution}.", proof.case_id, rewards[0]));
        Ok(())
    }
}

/// One trial for each way in which the plan's trials are set up. It has the skills, which a solution may use.
fn trials_to_try(planned: &Planned) -> Vec<Trial> {
    let store = &planned.cases.store;
    let mut seen = HashSet::new();
    let mut trials: Vec<_> = planned.plan.trials.iter().collect();
    trials.sort_by_key(|trial| (&trial.cases, trial.arm.mode));
    trials.retain(|trial| {
        let Some(case) = planned.cases.of(trial).ok().and_then(|cases| cases.first().copied()) else { return false };
        let setting = &case.setting;
        let has_server = setting.toolboxes.values().any(|toolbox| toolbox.server.is_some());
        let is_its_own = setting.prepare.is_some() || setting.container.is_some() || has_server;
        let has_toolboxes = store.definition(trial.arm.operation).is_ok_and(|step| step.toolboxes.is_some());
        let is_plain = !is_its_own && !has_toolboxes && !store.environment.needs_sandbox();
        !is_plain && seen.insert((trial.arm.operation, trial.arm.host, is_its_own.then_some(&case.id)))
    });
    trials.into_iter().cloned().collect()
}
