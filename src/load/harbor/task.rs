//! Makes a case of one Harbor task.

use std::collections::BTreeMap;
use std::path::Path;

use super::settings::{Machine, TaskSettings};
use super::{INSTRUCTION_FILE, SETTINGS_FILE};
use crate::experiment::cases::Case;
use crate::experiment::environment::{CaseSetting, Container, ImageSource, Script, Toolbox};
use crate::experiment::names::{SOLUTION_FOLDER, SOLUTION_START, TESTS_FOLDER};
use crate::experiment::operation::OperationName;
use crate::experiment::plan::CheckProof;
use crate::grading::Grader;
use crate::grading::kinds::check::Check;
use crate::load::commands::{Commands, IN_SANDBOX};
use crate::load::environment::named_files::{copies_in, logical_lines};
use crate::load::environment::{
    BUILT_BY_ENGINE, FROM_ENGINE, HOST_ASKED_FOR, SECRET_ASKED_FOR, image_named, is_variable_name,
};
use crate::load::files::{Origin, read_case_page, read_folder};
use crate::load::node::Node;
use crate::load::skill_folder::{last_name, read_skill_files, skill_file, visible_entries};
use crate::load::skipped::Obstacle;
use crate::load::suite::LoadedCases;
use crate::util::error::{Place, Result};
use crate::util::text::{shell_word, single_spaced};
use crate::util::tree::{File, Mode, Tree};

const SKILLS: &str = "skills";

pub enum Outcome {
    Read {
        /// Each in a folder of its name.
        skills: Tree,
        /// Whether its image has been given the verifier's packages.
        installs_packages: bool,
    },
    Skipped(Obstacle),
}

pub struct TaskReader<'a, 'b> {
    pub id: &'a str,
    pub folder: &'a Path,
    pub operation: OperationName,
    pub commands: &'a mut Commands<'b>,
}

impl TaskReader<'_, '_> {
    /// Adds the task's case to `loaded`, unless it cannot be run.
    pub fn read(mut self, loaded: &mut LoadedCases) -> Result<Outcome> {
        let settings = TaskSettings::read(&self.folder.join(SETTINGS_FILE))?;
        let machine = &settings.environment;
        let skills = self.skills()?;
        let dockerfile_path = self.folder.join("environment/Dockerfile");
        let dockerfile = match &machine.docker_image {
            Some(name) if !dockerfile_path.exists() => format!("FROM {name}\n"),
            _ => read_case_page(&dockerfile_path)?,
        };
        if let Some(obstacle) = self.obstacle(machine, &skills, &dockerfile) {
            return Ok(Outcome::Skipped(obstacle));
        }
        let prompt = read_case_page(&self.folder.join(INSTRUCTION_FILE))?;
        let verifier = read_case_page(&self.folder.join("tests/test.sh"))?;
        let tests = read_folder(&self.folder.join("tests"), Origin::Answers)?;
        let solution = self.solution(&settings)?;

        let installs = install_commands(&verifier);
        let image = match &machine.docker_image {
            Some(name) if installs.is_empty() && !dockerfile_path.exists() => {
                self.mention(SETTINGS_FILE, "docker_image", FROM_ENGINE, name);
                image_named(name)
                    .map_err(|problem| self.place(SETTINGS_FILE).error(format!("`docker_image` {problem}")))?
            }
            _ => {
                let steps: String = installs.iter().map(|command| format!("RUN {command}\n")).collect();
                let dockerfile = format!("{}\n{steps}", dockerfile.trim_end());
                self.mention("environment/Dockerfile", "Dockerfile", BUILT_BY_ENGINE, &dockerfile);
                ImageSource::Built { dockerfile, context: Some(loaded.store.add(self.context()?)) }
            }
        };
        let mut skill_places = places_of_skills(&dockerfile);
        skill_places.extend(machine.skills_dir.clone());
        let container = Container { image, working_folder: machine.workdir.clone(), skill_places };
        let setting = CaseSetting { container: Some(container), ..self.setting(&settings, loaded)? };

        self.mention("tests/test.sh", "test.sh", IN_SANDBOX, &verifier);
        let command = format!("{}bash {TESTS_FOLDER}/test.sh", exports(&settings.verifier.env));
        let check = Check { command, files: Some(loaded.store.add(tests)), passes_untouched: false, is_verifier: true };
        loaded.proofs.push(CheckProof {
            place: self.folder.display().to_string(),
            case_id: self.id.into(),
            check: check.clone(),
            input: Vec::new(),
            untouched: Tree::default(),
            solution,
            has_other_grader: false,
        });
        let graders = vec![Grader::Check(check)];
        loaded.cases.push(Case { prompt: Some(prompt), setting, graders, ..Case::new(self.id.into(), self.operation) });
        Ok(Outcome::Read { skills, installs_packages: !installs.is_empty() })
    }

    fn place(&self, file: &str) -> Place {
        Place::new(self.folder.join(file).display(), 1)
    }

    fn mention(&mut self, file: &str, key: &str, manner: &str, text: &str) {
        self.commands.mention(&Node::made(&self.place(file), key, &text.into()), manner, text);
    }

    fn skills(&self) -> Result<Tree> {
        let mut skills = Tree::default();
        for folder in visible_entries(&self.folder.join("environment").join(SKILLS)).unwrap_or_default() {
            if skill_file(&folder).is_some() {
                // A task's Dockerfile and its pages know a skill by the name of its folder.
                skills.lay_over(read_skill_files(&folder)?.files.moved_into(&last_name(&folder)));
            }
        }
        Ok(skills)
    }

    fn obstacle(&self, machine: &Machine, skills: &Tree, dockerfile: &str) -> Option<Obstacle> {
        let has_file = |name: &str| self.folder.join("environment").join(name).exists();
        let names: Vec<_> = skills.keys().filter_map(|path| path.strip_suffix("/SKILL.md")).collect();
        let uses_a_skill = |line: &String| {
            let is_step = ["RUN", "COPY", "ADD"].iter().any(|instruction| line.starts_with(instruction));
            is_step && names.iter().any(|name| line.contains(&format!("{SKILLS}/{name}")))
        };
        if skills.is_empty() {
            Some(Obstacle::NoSkills)
        } else if logical_lines(dockerfile).iter().any(uses_a_skill) {
            Some(Obstacle::BuiltOnSkills)
        } else if ["docker-compose.yaml", "docker-compose.yml"].into_iter().any(has_file)
            || machine.mcp_servers.iter().any(|server| server.command.is_none())
        {
            Some(Obstacle::OtherContainers)
        } else {
            (machine.gpus > 0).then_some(Obstacle::Gpu)
        }
    }

    /// The Dockerfile's folder with its skills taken out, so that one image serves both arms.
    fn context(&self) -> Result<Tree> {
        let folder = self.folder.join("environment");
        let mut files = read_folder(&folder, Origin::Answers)?;
        files.retain_paths(|path| !Path::new(path).starts_with(SKILLS));
        files.folders.insert(SKILLS.into(), Mode::FOLDER);
        Ok(files)
    }

    /// The solution's files, with a script that runs it as its settings say.
    fn solution(&mut self, settings: &TaskSettings) -> Result<Option<Tree>> {
        let script = self.folder.join("solution/solve.sh");
        if !script.exists() {
            return Ok(None);
        }
        self.mention("solution/solve.sh", "solve.sh", IN_SANDBOX, &read_case_page(&script)?);
        let mut files = read_folder(&self.folder.join("solution"), Origin::Answers)?;
        let start = format!("{}bash {SOLUTION_FOLDER}/solve.sh\n", exports(&settings.solution.env));
        files.insert(SOLUTION_START.into(), File::plain(start));
        Ok(Some(files))
    }

    /// Its variables and its MCP servers. The hosts and secrets that it asks for join the suite's.
    fn setting(&mut self, settings: &TaskSettings, loaded: &mut LoadedCases) -> Result<CaseSetting> {
        let machine = &settings.environment;
        let asked = &mut loaded.store.environment;
        for host in &machine.allowed_hosts {
            self.mention(SETTINGS_FILE, "allowed_hosts", HOST_ASKED_FOR, host);
            let host = host.parse().map_err(|problem: String| self.place(SETTINGS_FILE).error(problem))?;
            if !asked.hosts.contains(&host) {
                asked.hosts.push(host);
            }
        }
        let mut setting = CaseSetting::default();
        for (name, value) in machine.env.iter().chain(&settings.verifier.env).chain(&settings.solution.env) {
            if !is_variable_name(name) {
                return Err(self.place(SETTINGS_FILE).error(format!("{name:?} cannot name a variable; rename it")));
            }
            let (secret, default) = match reference_in(value) {
                Some((secret, default)) => (Some(secret), default),
                None => (None, Some(value.as_str())),
            };
            if let (Some(secret), None) = (secret, default)
                && !asked.secrets.iter().any(|known| known == secret)
            {
                self.mention(SETTINGS_FILE, "env", SECRET_ASKED_FOR, secret);
                asked.secrets.push(secret.into());
            }
            if machine.env.get(name) == Some(value) {
                setting.variables.extend(default.map(|value| (name.clone(), value.to_owned())));
            }
        }
        for server in &machine.mcp_servers {
            let words = server.command.iter().chain(&server.args).map(|word| shell_word(word.as_ref()));
            let command = format!("cd \"$WORKSPACE\" && exec {}", Vec::from_iter(words).join(" "));
            self.mention(SETTINGS_FILE, "mcp_servers", IN_SANDBOX, &command);
            if !is_variable_name(&server.name.replace('-', "_")) {
                return Err(self
                    .place(SETTINGS_FILE)
                    .error(format!("{:?} cannot name an MCP server; rename it", server.name)));
            }
            let toolbox = Toolbox { server: Some(Script { command, files: None }), ..Toolbox::default() };
            setting.toolboxes.insert(server.name.clone(), toolbox);
        }
        Ok(setting)
    }
}

/// The variable and the default of a value that is `${NAME}` or `${NAME:-DEFAULT}`, which Harbor takes from its user.
fn reference_in(value: &str) -> Option<(&str, Option<&str>)> {
    let inside = value.strip_prefix("${")?.strip_suffix('}')?;
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
    is_variable_name(name).then_some((name, default))
}

/// Lines of shell that set these variables. A reference gets its value from a secret, if that has been granted.
fn exports(variables: &BTreeMap<String, String>) -> String {
    let mut lines = String::new();
    for (name, value) in variables {
        let word = match reference_in(value) {
            Some((secret, default)) => format!("${{{secret}:-{}}}", shell_word(default.unwrap_or_default().as_ref())),
            None => shell_word(value.as_ref()),
        };
        lines += &format!("export {name}={word}\n");
    }
    lines
}

/// The folders to which a Dockerfile copies the task's skills.
fn places_of_skills(dockerfile: &str) -> Vec<String> {
    let is_of_skills = |source: &String| source.trim_start_matches("./").trim_end_matches(['/', '.']) == SKILLS;
    let copies = copies_in(dockerfile).into_iter().filter(|copy| copy.sources.iter().any(is_of_skills));
    copies.map(|copy| copy.destination.trim_end_matches('/').to_owned()).collect()
}

/// A verifier's commands that install packages by name. Once they have run, they need no network to run again.
fn install_commands(verifier: &str) -> Vec<String> {
    const PIP: [&str; 4] = ["pip install ", "pip3 install ", "python -m pip install ", "python3 -m pip install "];
    let mut commands = Vec::new();
    for line in logical_lines(verifier).iter().map(|line| single_spaced(line)) {
        let needs_the_trial = ["$", TESTS_FOLDER, "/logs", " -e ", " -r ", " ."].iter().any(|sign| line.contains(sign));
        if needs_the_trial {
            continue;
        }
        if PIP.iter().any(|start| line.starts_with(start)) {
            commands.push(line);
        } else if line.starts_with("apt-get install ") {
            commands.push(format!("apt-get update && {line}"));
        }
    }
    commands
}
