//! The top of the help, which lists the commands by what they are for. clap has no headings for commands.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 8] = [
    ("Start here", &["eval", "bench"]),
    ("Set up", &["doctor", "install-skill", "completions"]),
    ("Write cases", &["init", "draft"]),
    ("Improve a skill", &["lint", "tune", "pack"]),
    ("Read the results", &["report", "review", "compare"]),
    ("Run an experiment step by step", &["run", "judge", "render", "regrade", "merge"]),
    ("Use trials that something else drives", &["dispatch", "collect", "import"]),
    ("Work with the built-in operations", &["reference", "generate", "export"]),
];

pub fn with_commands_grouped(program: Command) -> Command {
    let heading = *program.get_styles().get_header();
    let literal = *program.get_styles().get_literal();
    let width = program.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (title, names) in GROUPS {
        let _ = write!(template, "\n{heading}{title}:{heading:#}\n");
        for name in names {
            let about = program.find_subcommand(name).and_then(Command::get_about).expect("each names a command");
            let _ = writeln!(template, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    program.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::GROUPS;
    use crate::Cli;

    #[test]
    fn every_command_is_in_one_group() {
        let program = Cli::command();
        let mut commands: Vec<_> = program.get_subcommands().map(|command| command.get_name()).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
