//! The part of `/etc` that a trial can read. The rest is left out, because it can hold credentials.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

pub const ETC: &str = "/etc";

/// The settings that ordinary programs do not start without. A `*` at the end stands for any version.
const SETTINGS: &[&str] = &[
    // The C library, and facts about the system.
    "ld.so.cache",
    "localtime",
    "timezone",
    "passwd",
    "group",
    "nsswitch.conf",
    "hosts",
    "host.conf",
    "gai.conf",
    "protocols",
    "services",
    "os-release",
    "debian_version",
    // OpenSSL, and with it Node.
    "ssl/openssl.cnf",
    "pki/tls/openssl.cnf",
    // Python's `mimetypes` fails on any of these that is there but cannot be read.
    "mime.types",
    "apache2/mime.types",
    "httpd/conf/mime.types",
    // Languages.
    "python3*",
    "java*",
    "maven/m2.conf",
    "maven/logging",
    "maven/toolchains.xml",
    "R/Renviron",
    "R/ldpaths",
    "R/Makeconf",
    // Documents and images.
    "fonts",
    "papersize",
    "magic",
    "ImageMagick-*",
    "chromium.d/default-flags",
    "chromium.d/dev-shm",
];

/// Settings that are too many or too large to copy, and the files that packages make from them. None holds a credential.
pub const LARGE_FOLDERS: [&str; 8] = [
    "/etc/alternatives",
    "/etc/crypto-policies",
    "/etc/libreoffice",
    "/var/spool/libreoffice",
    "/etc/ghostscript",
    "/var/lib/ghostscript",
    "/etc/texmf",
    "/var/lib/texmf",
];

/// npm keeps the machine's settings, which can hold a registry's token, among the programs.
pub const CREDENTIALS_ELSEWHERE: [&str; 2] = ["/usr/etc/npmrc", "/usr/local/etc/npmrc"];

/// These are shown only to a trial that has a network.
pub const FOR_THE_NETWORK: [&str; 6] = [
    "/etc/resolv.conf",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ca-certificates",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
];

/// Those of `SETTINGS` that this machine has.
#[derive(Default)]
pub struct Settings {
    /// Files and folders.
    pub places: Vec<PathBuf>,
    /// What not every user may read in them is taken for a credential, such as Java's `jmxremote.password`.
    pub private: Vec<PathBuf>,
    /// All the other files in them.
    files: Vec<PathBuf>,
}

impl Settings {
    pub fn find() -> Self {
        Self::find_in(Path::new(ETC))
    }

    fn find_in(etc: &Path) -> Self {
        let mut places: Vec<_> = SETTINGS.iter().flat_map(|pattern| matches(etc, pattern)).collect();
        places.retain(|place| is_public(place));
        let mut private = Vec::new();
        let mut files = Vec::new();
        for place in &places {
            let entries = WalkDir::new(place).follow_links(true).into_iter().filter_entry(|entry| {
                let is_public = is_public(entry.path());
                if !is_public {
                    private.push(entry.path().to_owned());
                }
                is_public
            });
            files.extend(entries.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path));
        }
        Self { places, private, files }
    }

    /// Copies them into `copy`, where the user's home is `home`. One mount of that costs a trial far less than one
    /// for each setting.
    pub fn copy_to(&self, copy: &Path, home: &str) -> io::Result<()> {
        for file in &self.files {
            let target = path_in(copy, file);
            fs::create_dir_all(target.parent().unwrap_or(copy))?;
            if file == Path::new("/etc/passwd") {
                fs::write(target, only_account(&fs::read(file)?, home))?;
            } else {
                fs::write(target, fs::read(file)?)?;
            }
        }
        Ok(())
    }
}

/// Where a setting is in a copy of them all.
pub fn path_in(copy: &Path, setting: &Path) -> PathBuf {
    copy.join(setting.strip_prefix(ETC).expect("every setting is in /etc"))
}

/// A `passwd` file that has this user alone. Java and Maven take the home from there, and not from `HOME`.
fn only_account(passwd: &[u8], home: &str) -> String {
    let user = rustix::process::getuid().as_raw().to_string();
    let group = rustix::process::getgid().as_raw();
    let passwd = String::from_utf8_lossy(passwd);
    let account = passwd.lines().find(|line| line.split(':').nth(2) == Some(&user));
    let name = account.and_then(|line| line.split(':').next()).unwrap_or("user");
    format!("{name}:x:{user}:{group}::{home}:/bin/bash\n")
}

fn matches(etc: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some(start) = pattern.strip_suffix('*') else { return vec![etc.join(pattern)] };
    let entries = fs::read_dir(etc).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start)).map(|entry| entry.path()).collect()
}

fn is_public(path: &Path) -> bool {
    const READABLE_BY_ALL: u32 = 0o004;
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & READABLE_BY_ALL != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_files_that_anyone_may_read_are_settings() {
        let etc = tempfile::tempdir().unwrap();
        for (name, mode) in [
            ("java-21-openjdk/security/java.security", 0o644),
            ("java-21-openjdk/management/jmxremote.password", 0o600),
            ("maven/m2.conf", 0o644),
            ("maven/settings.xml", 0o644),
            ("pip.conf", 0o644),
            ("ssl/private/server.key", 0o644),
        ] {
            let path = etc.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "").unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        }
        let expected = ["java-21-openjdk/security/java.security", "maven/m2.conf"].map(|name| etc.path().join(name));
        let settings = Settings::find_in(etc.path());
        assert_eq!(settings.files, expected);
        assert_eq!(settings.private, [etc.path().join("java-21-openjdk/management/jmxremote.password")]);
    }
}
