//! Tries the programs that real skills lean on, each with a small piece of real work.

use crate::experiment::suite::Limits;
use crate::process::End;
use crate::process::programs::{Programs, Python, on_path};
use crate::sandbox::{Grant, Sandbox, SandboxKind, system_program};
use crate::util::error::{Error, Result};
use crate::util::files::new_root;
use crate::util::text::clip;
use crate::workspace::make_bin;

const TIMEOUT_SECONDS: f64 = 120.0;

pub struct Probe {
    pub subject: &'static str,
    /// The names that its program may have. There are none if it needs only Python.
    names: &'static [&'static str],
    /// They run in turn in one sandbox, with the program's path as `$1`, and each must succeed.
    commands: &'static [&'static str],
}

pub const PROBES: &[Probe] = &[
    Probe { subject: "node", names: &["node"], commands: &[r#""$1" -e 'require("crypto").randomUUID()'"#] },
    Probe {
        subject: "java",
        names: &["javac"],
        commands: &[
            "echo 'class A { public static void main(String[] a) { java.util.UUID.randomUUID(); } }' > A.java",
            r#""$1" A.java && java A"#,
        ],
    },
    Probe {
        subject: "maven",
        names: &["mvn"],
        commands: &[
            "echo '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>\
             <version>1</version></project>' > pom.xml",
            r#""$1" --offline --quiet validate"#,
        ],
    },
    Probe {
        subject: "C compiler",
        names: &["cc", "gcc", "clang"],
        commands: &[r#"echo 'int main(void) { return 0; }' > a.c && "$1" a.c && ./a.out"#],
    },
    Probe {
        subject: "chromium",
        names: &["chromium", "chromium-browser"],
        commands: &[
            "echo '<script>document.write(6 * 7)</script>' > page.html",
            // Its own sandbox cannot start as root, nor within Landlock. Playwright turns it off too.
            r#""$1" --headless --no-sandbox --disable-background-networking --dump-dom page.html > dom && grep 42 dom"#,
        ],
    },
    Probe {
        subject: "libreoffice",
        names: &["soffice", "libreoffice"],
        commands: &[r#"echo text > a.txt && "$1" --headless --convert-to pdf a.txt && test -s a.pdf"#],
    },
    Probe { subject: "poppler", names: &["pdftoppm"], commands: &[r#""$1" -v"#] },
    Probe {
        subject: "fonts",
        names: &["fc-match"],
        commands: &[r#""$1" serif 2> errors | grep . && ! grep . errors"#],
    },
    Probe {
        subject: "multiprocessing",
        names: &[],
        commands: &["python3 -c 'import multiprocessing; multiprocessing.Pool(2).map(abs, [1, 2])'"],
    },
    Probe { subject: "terminals", names: &[], commands: &["python3 -c 'import os; os.openpty()'"] },
    Probe {
        subject: "local servers",
        names: &[],
        commands: &[
            r#"python3 -c '
import os, socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
if os.fork() == 0:
    server.accept()' > port"#,
            r#"python3 -c 'import socket; socket.create_connection(("127.0.0.1", int(input())))' < port"#,
        ],
    },
    Probe {
        subject: "python packages",
        names: &[],
        commands: &[r#"python3 -c '
import importlib.metadata, json, mimetypes, os, sys, urllib.parse
mimetypes.init()
for package in importlib.metadata.distributions():
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        folder = urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path)
        try:
            os.listdir(folder)
        except OSError:
            sys.exit(folder + " is installed as editable, and a trial cannot see it; install it without -e")'"#],
    },
];

impl Probe {
    /// The error says what went wrong, and what to do about it.
    pub fn try_in(&self, sandbox: &Sandbox, python: Option<&Python>, programs: &Programs) -> Result<String> {
        let program = self.find_program(python)?;
        let Err(failure) = self.run(sandbox, python, &program) else { return Ok("works in the sandbox".into()) };

        let unconfined = Sandbox::try_kind(SandboxKind::None, python, &[], programs)?;
        let remedy = if self.run(&unconfined, python, &program).is_err() {
            "It fails without a sandbox too, so mend its installation"
        } else if sandbox.kind == SandboxKind::Landlock {
            "Landlock cannot allow what it needs, so use bubblewrap"
        } else {
            "It needs something outside the system's folders, so install all of it under /usr or /usr/local"
        };
        Err(failure.followed_by(format!(". {remedy}")))
    }

    fn find_program(&self, python: Option<&Python>) -> Result<String> {
        let Some(usual_name) = self.names.first() else {
            return python.map(|_| "python3".into()).ok_or_else(|| Error::environment("trying it needs Python"));
        };
        if let Some(name) = self.names.iter().find(|name| system_program(name).is_some()) {
            return Ok(name.to_string());
        }
        let problem = match self.names.iter().find_map(|name| on_path(name)) {
            Some(path) => format!("a trial cannot see {}; install it under /usr or /usr/local", path.display()),
            None => format!("`{usual_name}` is not installed; install it if a skill needs it"),
        };
        Err(Error::environment(problem))
    }

    fn run(&self, sandbox: &Sandbox, python: Option<&Python>, program: &str) -> Result<()> {
        let root = new_root(&std::env::temp_dir())?;
        make_bin(&root.path().join("probe"), python)?;
        let grant = Grant { memory_mib: Some(Limits::default().memory_mib), ..Grant::default() };
        let cell = sandbox.cell(root.path(), "probe", grant)?;
        for command in self.commands {
            let finished = cell.run(&format!("exec 2>&1; {command}"), &[program], b"", TIMEOUT_SECONDS)?;
            if finished.end != End::Exit(0) {
                let output = String::from_utf8_lossy(&finished.stdout);
                let last_line = output.trim().lines().next_back().unwrap_or("no output");
                return Err(Error::environment(format!("{}: {}", finished.end, clip(last_line, 200))));
            }
        }
        Ok(())
    }
}
