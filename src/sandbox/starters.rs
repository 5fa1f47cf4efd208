//! Scripts that start a few programs in a way that Landlock can allow.
//!
//! Landlock cannot give a trial a `/tmp` of its own, nor make a hidden file seem absent, and these programs stop at one
//! or the other. The scripts come before the system's programs on a trial's path.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::view::system_program;

/// Java takes neither its home nor its temporary folder from the environment.
const JAVA: &str = r#"exec "$program" "-Duser.home=$HOME" "-Djava.io.tmpdir=$TMPDIR" "$@""#;

/// Maven insists on reading the machine's `settings.xml`, which can hold passwords.
const MAVEN: &str = r#"echo '<settings/>' > "$TMPDIR/.settings.xml"
export MAVEN_OPTS="-Duser.home=$HOME -Djava.io.tmpdir=$TMPDIR $MAVEN_OPTS"
exec "$program" --global-settings "$TMPDIR/.settings.xml" "$@""#;

/// Debian's own script insists on reading `/etc/chromium.d/apikeys`.
const CHROMIUM: &str = r#"[ -x /usr/lib/chromium/chromium ] && program=/usr/lib/chromium/chromium
exec "$program" "$@""#;

/// Its splash screen insists on a socket in `/tmp`. The program behind it exits with 81 to be started again.
const LIBREOFFICE: &str = r#"export OSL_SOCKET_PATH="$TMPDIR"
program="$(readlink -f "$program").bin"
"$program" "$@"
status=$?
[ $status = 81 ] || exit $status
exec "$program" "$@""#;

const STARTERS: [(&str, &str); 5] =
    [("java", JAVA), ("mvn", MAVEN), ("chromium", CHROMIUM), ("soffice", LIBREOFFICE), ("libreoffice", LIBREOFFICE)];

/// Writes one into `folder` for each of these programs that the system has.
pub fn write(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, script) in STARTERS {
        let Some(program) = system_program(name) else { continue };
        let mut file = fs::File::options().write(true).create_new(true).mode(0o755).open(folder.join(name))?;
        file.write_all(format!("#!/bin/sh\nprogram={}\n{script}\n", program.display()).as_bytes())?;
    }
    Ok(())
}
