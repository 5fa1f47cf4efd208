//! A path in a workspace, or a glob for several.

use std::fmt;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::util::tree::is_plain_path;

const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct PathPattern(GlobMatcher);

impl PathPattern {
    /// The error has the remedy, and follows a key's name in a sentence.
    pub fn new(written: &str) -> Result<Self, String> {
        let path = written.trim_start_matches("./").trim_end_matches('/');
        if !is_plain_path(path) {
            return Err(format!("has {written:?}; give a path within the workspace, without `..` or a leading `/`"));
        }
        match GlobBuilder::new(path).literal_separator(true).build() {
            Ok(glob) => Ok(Self(glob.compile_matcher())),
            Err(error) => Err(format!("has {written:?}, which is not a glob ({}); mend it", error.kind())),
        }
    }

    fn as_str(&self) -> &str {
        self.0.glob().glob()
    }

    /// A path such as `app/[id]/page.tsx` matches itself too.
    pub fn is_match(&self, path: &str) -> bool {
        path == self.as_str() || (self.0.is_match(path) && self.may_reach(path))
    }

    /// No wildcard leads into a Git history, whose objects would make every search of `**/*` unknown.
    fn may_reach(&self, path: &str) -> bool {
        let is_in_history = |path: &str| path.starts_with(".git/") || path.contains("/.git/");
        !is_in_history(path) || is_in_history(self.as_str())
    }

    /// Whether something in `folder`, at any depth, could match.
    pub fn may_match_within(&self, folder: &str) -> bool {
        let mut parts = self.as_str().split('/');
        for name in folder.split('/').filter(|name| !name.is_empty()) {
            match parts.next() {
                None => return false,
                // Either can stand for several folders.
                Some(part) if part.contains("**") || part.contains('{') => return true,
                Some(part) if part != name && !part.contains(WILDCARDS) => return false,
                Some(_) => {}
            }
        }
        parts.next().is_some()
    }

    /// Whether it names `folder` outright, before any wildcard.
    pub fn starts_with_folder(&self, folder: &str) -> bool {
        self.as_str().strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
    }
}

impl PartialEq for PathPattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

impl From<PathPattern> for String {
    fn from(pattern: PathPattern) -> Self {
        pattern.to_string()
    }
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        Self::new(&written)
    }
}

#[cfg(test)]
mod tests {
    use super::PathPattern;

    #[test]
    fn a_star_stays_in_its_folder_and_two_cross_any_number() {
        for (pattern, path, is_match) in [
            ("*.md", "a.md", true),
            ("*.md", "docs/a.md", false),
            ("**/*.md", "a.md", true),
            ("**/*.md", "docs/deep/a.md", true),
            ("./out/", "out", true),
            ("a.{js,ts}", "a.ts", true),
            ("app/[id]/page.tsx", "app/[id]/page.tsx", true),
            ("a.md", "A.md", false),
            ("**/*", ".git/HEAD", false),
            (".git/*", ".git/HEAD", true),
        ] {
            assert_eq!(PathPattern::new(pattern).unwrap().is_match(path), is_match, "{pattern} on {path}");
        }
    }

    #[test]
    fn only_folders_that_could_hold_a_match_are_worth_entering() {
        for (pattern, folder, may_match) in [
            ("a/b.md", "a", true),
            ("a/b.md", "c", false),
            ("*.md", "a", false),
            ("*/b.md", "a", true),
            ("*/b.md", "a/c", false),
            ("a/**", "a/c/d", true),
            ("{a/c,d}/b.md", "a/c", true),
        ] {
            assert_eq!(PathPattern::new(pattern).unwrap().may_match_within(folder), may_match, "{pattern} in {folder}");
        }
    }

    #[test]
    fn a_path_that_leaves_the_workspace_or_is_no_glob_is_refused() {
        for written in ["/etc/passwd", "../a", "a/../b", "", "a[b"] {
            assert!(PathPattern::new(written).is_err(), "{written}");
        }
    }
}
