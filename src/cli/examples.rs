//! The examples in the help must be commands that the program takes.

use clap::{CommandFactory, Parser};

use crate::Cli;

#[test]
fn every_command_has_an_example_that_parses() {
    let cli = Cli::command();
    for command in cli.get_subcommands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
        let mut is_shown = false;
        for words in lines.map(|line| shlex::split(line).expect(line)) {
            let calls = words.split(|word| ["|", "&&", ">", "<"].contains(&word.as_str()));
            for call in calls.filter(|call| call.first().is_some_and(|program| program == cli.get_name())) {
                assert_eq!(Cli::try_parse_from(call).err().map(|error| error.to_string()), None, "{call:?}");
                is_shown |= call[1] == command.get_name();
            }
        }
        assert!(is_shown, "the help of `{command}` has no example");
    }
}
