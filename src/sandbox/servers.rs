//! The programs that run beside an agent in its sandbox: services, and the servers of toolboxes.

use std::path::PathBuf;

use super::Cell;
use crate::experiment::environment::{Script, Service};
use crate::experiment::operation::FileStore;
use crate::process::{End, Piped};
use crate::util::error::{Error, IoContext, Result};
use crate::util::text::clip;

/// They all start in this one of the trial's temporary folders, which has their files and keeps their state.
const FOLDER: &str = ".servers";
const READING_SECONDS: f64 = 30.0;

/// Goes to the servers' folder, which is `$1`. `$2` is the server's command, and `$3` the file for what it prints.
const BEGIN: &str = r#"export WORKSPACE=$PWD; mkdir -p "$1" && cd "$1" || exit"#;
const LISTENS: &str = r#"
listens() { (exec 3<>"/dev/tcp/127.0.0.1/$1" || exec 3<>"/dev/tcp/localhost/$1") 2>/dev/null; }"#;
/// Returns once something listens on the port `$4`, or the command has failed. One that succeeds may have left a daemon.
const START_SERVICE: &str = r#"
if listens "$4"; then echo "Something else listens on that port." > "$3"; exit 1; fi
"$BASH" -c "$2" > "$3" 2>&1 &
until listens "$4"; do
  kill -0 $! 2>/dev/null || wait $! || exit
  sleep 0.02
done"#;
const START_PIPED: &str = r#""$BASH" -c "$2" <&2 2> "$3" &"#;

impl Cell<'_> {
    /// The servers' folder, as the trial sees it.
    pub fn servers_folder(&self) -> PathBuf {
        self.temporary().inside.join(FOLDER)
    }

    fn log_of(&self, name: &str) -> String {
        self.temporary().inside.join(format!("{FOLDER}-{name}.log")).display().to_string()
    }

    /// Gives the servers the files of these scripts.
    pub fn give_servers<'s>(&self, scripts: impl Iterator<Item = &'s Script>, store: &FileStore) -> Result<()> {
        for script in scripts {
            self.put(store.tree(&script.files), &self.servers_folder())?;
        }
        Ok(())
    }

    /// Takes over the servers' folder as another cell, which has ended, left it.
    pub fn take_servers_from(&self, other: &Cell) -> Result<()> {
        let folder = other.temporary().outside.join(FOLDER);
        if folder.symlink_metadata().is_err() {
            return Ok(());
        }
        std::fs::rename(&folder, self.temporary().outside.join(FOLDER)).cannot("move", &folder)
    }

    /// Starts each in turn, and gives it `seconds` to listen. The error has what a failed one printed.
    pub fn start_services(&self, services: &[Service], seconds: f64) -> Result<()> {
        let folder = self.servers_folder().display().to_string();
        for Service { script, port } in services {
            let port = port.to_string();
            let log = self.log_of(&port);
            let arguments = [&folder, &script.command, &log, &port].map(String::as_str);
            let problem = match self.run(&format!("{BEGIN}{LISTENS}{START_SERVICE}"), &arguments, b"", seconds)?.end {
                End::Exit(0) => continue,
                End::Cancelled => return Err(Error::stopped()),
                End::OutOfTime => format!(
                    "did not listen on port {port} within {seconds} s; mend its `port`, or raise `command_seconds` under \
                     [limits]"
                ),
                end => format!("failed before it listened on port {port} ({end}); mend it"),
            };
            let command = clip(&script.command, 100);
            return Err(Error::input(format!("the service `{command}` {problem}\n{}", self.printed_by(&port))));
        }
        Ok(())
    }

    /// The error names one that no longer listens, with what it printed.
    pub fn check_services(&self, services: &[Service]) -> Result<()> {
        for Service { script, port } in services {
            let port = port.to_string();
            if self.run(&format!("{LISTENS}; listens $1"), &[&port], b"", READING_SECONDS)?.end == End::Exit(1) {
                let command = clip(&script.command, 100);
                return Err(Error::environment(format!(
                    "the service `{command}` stopped during the trial\n{}",
                    self.printed_by(&port)
                )));
            }
        }
        Ok(())
    }

    /// Starts a server that is spoken to on its standard input and output.
    pub fn start_piped(&self, name: &str, script: &Script) -> Result<Piped> {
        let job = self.job.clone().arg(format!("{BEGIN}\n{START_PIPED}")).arg("bash");
        let job = job.arg(self.servers_folder()).arg(&script.command).arg(self.log_of(name));
        self.with_launcher(|launcher| launcher.start_piped(&job))
    }

    /// The end of what the server of this name has printed, to stand under a message.
    pub fn printed_by(&self, name: &str) -> String {
        match self.run(r#"tail -c 20000 -- "$1""#, &[&self.log_of(name)], b"", READING_SECONDS) {
            Ok(finished) => finished.last_lines(),
            Err(error) => format!("  (What it printed cannot be read: {error})"),
        }
    }
}
