//! The machine that a skill lands on. This has what a host does to a skill's files, and `sandbox/hosts.rs` the rest.

use std::borrow::Cow;

use globset::Glob;

use crate::util::named::named_enum;
use crate::util::tree::{File, Mode, Tree};

/// Git takes a file for text if it has no NUL among so many bytes.
const BYTES_THAT_GIT_LOOKS_AT: usize = 8000;

named_enum! {
    /// Each differs from the standard one in one way.
    #[derive(Default)]
    pub enum Host {
        /// This machine as it is.
        #[default]
        Standard,
        NoPython,
        OldPython,
        NoWasmRuntime,
        /// The skill's files have lost their executable bits, as they do in a zip file.
        NoExecBits,
        /// The skill was checked out with Windows line ends.
        Crlf,
        /// The skill's folder cannot be written to.
        ReadOnly,
        /// The path to the skill has spaces in it.
        Spaces,
        /// The locale's encoding is not UTF-8.
        NotUtf8,
        /// The skill's compiled programs are for another processor.
        OtherProcessor,
    }
}

impl Host {
    pub fn is_standard(&self) -> bool {
        *self == Self::Standard
    }

    /// The host for an arm that has no skill. One that changes only the skill makes no difference there.
    pub fn for_baseline(self) -> Self {
        match self {
            Self::NoExecBits | Self::Crlf | Self::ReadOnly | Self::OtherProcessor => Self::Standard,
            other => other,
        }
    }

    /// The name of a workspace's folder on this host.
    pub fn workspace_name(self, id: &str) -> String {
        if self == Self::Spaces { format!("My Work {id}") } else { id.to_owned() }
    }

    /// A skill's files as they arrive on this host.
    pub fn land(self, files: Cow<'_, Tree>) -> Cow<'_, Tree> {
        match self {
            Self::NoExecBits => with_each_file(files, |_, file| file.mode = Mode::PLAIN),
            Self::Crlf => {
                let attributes = git_attributes(&files);
                with_each_file(files, |path, file| {
                    if !keeps_line_ends(&attributes, path) {
                        convert_to_crlf(file);
                    }
                })
            }
            Self::OtherProcessor => with_each_file(files, |_, file| mark_for_another_processor(file)),
            _ => files,
        }
    }
}

fn with_each_file(mut files: Cow<'_, Tree>, change: impl Fn(&str, &mut File)) -> Cow<'_, Tree> {
    for (path, file) in files.to_mut().iter_mut() {
        change(path, file);
    }
    files
}

/// Each line of the skill's `.gitattributes` files with its folder, from the outermost folder inwards.
fn git_attributes(files: &Tree) -> Vec<(String, String)> {
    let mut lines = Vec::new();
    for path in files.keys() {
        if let Some(folder) = path.strip_suffix(".gitattributes")
            && (folder.is_empty() || folder.ends_with('/'))
        {
            lines.extend(files.text_of(path).lines().map(|line| (folder.to_owned(), line.to_owned())));
        }
    }
    lines.sort_by_key(|(folder, _)| folder.len());
    lines
}

/// Whether those lines spare the file at `path`. Of those that match, the last has its way.
fn keeps_line_ends(attributes: &[(String, String)], path: &str) -> bool {
    let mut is_kept = false;
    for (folder, line) in attributes {
        let Some(path) = path.strip_prefix(folder) else { continue };
        let mut words = line.split_whitespace();
        let Some(pattern) = words.next() else { continue };
        let pattern =
            if pattern.contains('/') { pattern.trim_start_matches('/').into() } else { format!("**/{pattern}") };
        if !Glob::new(&pattern).is_ok_and(|glob| glob.compile_matcher().is_match(path)) {
            continue;
        }
        for attribute in words {
            match attribute {
                "eol=lf" | "-text" | "binary" => is_kept = true,
                "eol=crlf" => is_kept = false,
                _ => {}
            }
        }
    }
    is_kept
}

/// As Git does under `core.autocrlf`, which leaves binary files alone, and those that have a CR already.
fn convert_to_crlf(file: &mut File) {
    let is_binary = file.bytes.iter().take(BYTES_THAT_GIT_LOOKS_AT).any(|&byte| byte == 0);
    if !is_binary && !file.bytes.contains(&b'\r') {
        let lines: Vec<_> = file.bytes.split(|&byte| byte == b'\n').collect();
        file.bytes = lines.join(&b"\r\n"[..]).into();
    }
}

/// Makes a compiled program's header name 64-bit PowerPC, so that the kernel refuses it as it would a real one.
fn mark_for_another_processor(file: &mut File) {
    let (offset, processor): (usize, &[u8]) = match *file.bytes {
        [0x7F, b'E', b'L', b'F', ..] => (18, &[21, 0]),
        [0xCF, 0xFA, 0xED, 0xFE, ..] => (4, &[18, 0, 0, 1]),
        _ => return,
    };
    if let Some(field) = file.bytes.to_mut().get_mut(offset..offset + processor.len()) {
        field.copy_from_slice(processor);
    }
}
