//! What `eval`, `run` and `dispatch` share: the flags that make a plan, and the tables at the end.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::Status;
use crate::factors::{Factors, checked, one_of, replace};
use crate::output;
use clap::Args;
use skillgauge::internal::experiment::arm::{Delivery, Library, Prompting, Shell};
use skillgauge::internal::experiment::names::SKILL_FILE;
use skillgauge::internal::experiment::plan::{Planned, Purpose};
use skillgauge::internal::experiment::shard::Shard;
use skillgauge::internal::experiment::skills::front_matter::is_for_users_only;
use skillgauge::internal::load::other_skills::OtherSkills;
use skillgauge::internal::load::{LoadedCases, LoadedSuite};
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::{Run, wire};
use skillgauge::internal::report::{Missing, case_table, mode_table, plan_table};
use skillgauge::internal::trials::flow::only_step;
use skillgauge::internal::trials::saved_files::with_saved_files;
use skillgauge::internal::util::error::Result;
use skillgauge::internal::util::hash::{digest, hex};
use skillgauge::internal::util::text::{count, visible, visible_lines};

#[derive(Args)]
pub struct Trials {
    /// A skill's folder, a suite's TOML file, or a built-in suite: quick, upstream, ladder, discovery
    /// [default: quick]
    #[arg(default_value = "built-in:quick", hide_default_value = true)]
    pub suite: String,
    /// Folder for the run [default: under outputs/]
    #[arg(long, value_name = "RUN")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub workspaces: Workspaces,
    /// Show the plan and the commands that it names; run and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Run only this step of a flow
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    /// The run whose earlier steps feed --step
    #[arg(long, value_name = "RUN", requires = "step")]
    from: Option<PathBuf>,
    /// Take only the Ith of N parts of the plan, from 1; `merge` joins them. A budget is for this part alone
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub factors: Factors,
    /// Whether the prompt names the skill (repeatable)
    #[arg(long, help_heading = MORE, value_delimiter = ',', value_parser = one_of(Prompting::ALL))]
    prompting: Vec<Prompting>,
    /// The other skills: alone, among-N, near-duplicates or merged (repeatable)
    #[arg(long, help_heading = MORE, value_delimiter = ',')]
    library: Vec<Library>,
    /// Draw among-N from this folder of skills
    #[arg(long, help_heading = MORE, value_name = "DIR")]
    library_folder: Option<PathBuf>,
    /// Phrasing of the request: plain, casual, goal or one of your own (repeatable)
    #[arg(long, help_heading = MORE, value_delimiter = ',')]
    request: Vec<String>,
    /// Add requests for which no skill should load
    #[arg(long, help_heading = MORE)]
    negatives: bool,
    /// Where input and answer are (repeatable)
    #[arg(long, help_heading = MORE, value_delimiter = ',', value_parser = one_of(Delivery::ALL))]
    delivery: Vec<Delivery>,
    /// Cases in a trial (repeatable)
    #[arg(long, help_heading = MORE, value_name = "N", value_delimiter = ',')]
    batch: Vec<usize>,
    /// Which arms have a shell (repeatable)
    #[arg(long, help_heading = MORE, value_delimiter = ',', value_parser = one_of(Shell::ALL))]
    shell: Vec<Shell>,
    /// Climb sizes in order, and stop an arm's climb once under half pass
    #[arg(long, help_heading = MORE)]
    stop_when_broken: bool,
}

const MORE: &str = "More factors";

#[derive(Args)]
pub struct Workspaces {
    /// Where to make the workspaces; keep it outside any repository [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    workspaces: Option<PathBuf>,
}

impl Workspaces {
    pub fn folder(&self) -> PathBuf {
        self.workspaces.clone().unwrap_or_else(std::env::temp_dir)
    }
}

impl Trials {
    pub fn suite(&self) -> Result<LoadedSuite> {
        self.suite_at(&self.suite)
    }

    /// The suite that `name` stands for, with these flags.
    pub fn suite_at(&self, name: &str) -> Result<LoadedSuite> {
        let mut suite = self.factors.suite(name)?;
        replace(&mut suite.settings.prompting, &self.prompting);
        replace(&mut suite.settings.libraries, &self.library);
        replace(&mut suite.settings.requests, &self.request);
        replace(&mut suite.settings.deliveries, &self.delivery);
        replace(&mut suite.settings.batches, &self.batch);
        replace(&mut suite.settings.shells, &self.shell);
        if let Some(Ok(folder)) = self.library_folder.as_ref().map(std::path::absolute) {
            suite.settings.library_folder = Some(folder);
        }
        suite.settings.negatives |= self.negatives;
        suite.settings.stop_when_broken |= self.stop_when_broken;
        if self.shard.is_some() && suite.settings.stop_when_broken {
            suite.settings.stop_when_broken = false;
            output::note("stop_when_broken is off under --shard, since no shard sees a whole size. Every size is run.");
        }
        suite.expect_run_in(self.out.as_deref().unwrap_or(output::RUNS_FOLDER.as_ref()));
        checked(suite)
    }

    /// The folder for `run`, and the plan with the files that a run which has started there is to go on with.
    pub fn run_to_start_or_resume(&self, planned: Planned) -> (PathBuf, Planned) {
        let folder = self.out.clone().unwrap_or_else(|| started_folder(&planned));
        let planned = as_started(planned, &folder);
        (folder, planned)
    }

    /// `None` after a dry run, which shows the plan instead.
    pub fn plan(&self, suite: &LoadedSuite) -> Result<Option<Planned>> {
        self.unless_dry_run(self.planned(suite)?)
    }

    /// Gives the plan back, or in a dry run shows it.
    pub fn unless_dry_run(&self, planned: Planned) -> Result<Option<Planned>> {
        if !self.dry_run {
            return Ok(Some(planned));
        }
        let trials = count(planned.plan.trials.len(), "trial");
        output::line(format!("{}\n\n{trials}", plan_table(&planned.plan, &planned.cases).to_text()))?;
        output::note("The best lower bound is the low end of an arm's 95% interval if all its answers pass.");
        Ok(None)
    }

    /// In a dry run, its cases may have stand-ins.
    pub fn planned(&self, suite: &LoadedSuite) -> Result<Planned> {
        suite.check_plan_size()?;
        let loaded = gather(suite, self.dry_run)?;
        for note in OtherSkills::for_suite(&suite.settings, &loaded.store)?.notes() {
            output::note(visible(&note));
        }
        // Stand-ins for generated inputs cannot be matched with those of an earlier run.
        let has_stand_ins = loaded.has_stand_ins;
        let mut planned = loaded.plan(&suite.settings)?;
        warn_of_hidden_skills(&planned);
        if planned.left_out > 0 {
            let cases = count(planned.left_out, "case");
            output::note(format!("Left out {cases}: only `bench` runs those that expect an error."));
        }
        if has_stand_ins && self.from.is_some() {
            output::note("This is the whole flow: a dry run makes no cases to match with those of --from.");
        } else if let Some(step) = &self.step {
            let from = self.from.as_deref().map(Run::open).transpose()?;
            let left_out = only_step(&mut planned, step, from.as_ref())?;
            if left_out > 0 {
                output::note(format!("Left out {} that --from did not bring to this step.", count(left_out, "trial")));
            }
        }
        if let Some(shard) = self.shard {
            let all = count(planned.plan.trials.len(), "trial");
            shard.cut(&mut planned.plan);
            output::note(format!("Shard {shard} has {} of the plan's {all}.", planned.plan.trials.len()));
        }
        Ok(planned)
    }
}

/// A skill that the model is not told of would otherwise seem to have a poor description.
fn warn_of_hidden_skills(planned: &Planned) {
    if planned.plan.trials.iter().all(|trial| trial.arm.prompting == Prompting::Forced) {
        return;
    }
    let store = &planned.cases.store;
    let mut hidden = BTreeSet::new();
    for definition in store.definitions.values() {
        let mut pages = definition.skills.values().filter_map(|skill| store.tree(skill).get(SKILL_FILE));
        if pages.any(|page| is_for_users_only(&String::from_utf8_lossy(&page.bytes))) {
            hidden.insert(visible(&definition.skill_name));
        }
    }
    for name in hidden {
        output::note(format!(
            "warning: {name} has `disable-model-invocation`, so a model is told of it only where the request has \
             /{name}. For the built-in agent and for sub-agents, --prompting forced will do too."
        ));
    }
}

/// It is named by the plan and not by the time, so that the same command finds it again.
fn default_folder(planned: &Planned) -> PathBuf {
    let mut parts = vec![serde_json::json!(planned.plan.suite).to_string(), wire::cases::rows(&planned.cases)];
    parts.extend(wire::operations::hash(&planned.cases.store));
    let mut name = format!("run-{}", hex(&digest(parts)[..4]));
    if let Some(shard) = planned.plan.shard() {
        name += &format!("-shard-{}-of-{}", shard.index, shard.count);
    }
    Path::new(output::RUNS_FOLDER).join(name)
}

/// The default folder, or that of a run of the same command whose files were read in another way.
fn started_folder(planned: &Planned) -> PathBuf {
    let folder = default_folder(planned);
    if folder.exists() {
        return folder;
    }
    let mut others = std::fs::read_dir(output::RUNS_FOLDER).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_same_run =
        |other: &PathBuf| with_saved_files(planned, other).is_some_and(|old| default_folder(&old) == *other);
    others.find(is_same_run).unwrap_or(folder)
}

/// `planned` with the files that the run in `folder` saved, if those are the same files read in another way.
pub fn as_started(planned: Planned, folder: &Path) -> Planned {
    let Some(started) = with_saved_files(&planned, folder) else { return planned };
    output::note(format!("{} goes on with the files as it saved them.", folder.display()));
    started
}

/// Loads a suite's cases and shows its notes. A dry run lists the commands, and runs none.
pub fn gather(suite: &LoadedSuite, dry_run: bool) -> Result<LoadedCases> {
    let loaded = if dry_run { suite.outline()? } else { suite.cases(Some(&Programs::beside_this_program()?))? };
    for note in &loaded.notes {
        output::note(visible(note));
    }
    if !dry_run {
        return Ok(loaded);
    }
    for command in &loaded.commands {
        let text = visible_lines(command.text.trim()).replace('\n', "\n    ");
        output::line(format!(
            "{}: `{}` {}:\n    {text}\n",
            visible(&command.place),
            command.key,
            visible(&command.manner)
        ))?;
    }
    Ok(loaded)
}

/// Prints the tables. If trials are pending, it says so with `advice`.
pub fn show_run(run: &Run, advice: &str) -> Result<Status> {
    match run.purpose() {
        Purpose::Judging => return crate::judge::show_round(run),
        Purpose::Drafting => return crate::draft::show(run),
        Purpose::Measuring | Purpose::Assisting => {}
    }
    if let Some(missing) = Missing::in_rows(run.scored_rows()) {
        output::note(visible(&missing.text()));
    }
    output::line(format!("{}\n\n{}", mode_table(run).to_text(), case_table(run).to_text()))?;
    match run.pending().len() {
        0 => {
            match run.manifest.plan.shard() {
                Some(shard) => output::note(format!(
                    "\nThis is only shard {shard}. To join it with the others:\n  skillgauge merge --out RUN SHARD..."
                )),
                None => crate::judge::suggest(run),
            }
            Ok(Status::Done)
        }
        pending => {
            output::note(format!("\n{pending} of {} pending. {advice}", count(run.trials().len(), "trial")));
            Ok(Status::Incomplete)
        }
    }
}
