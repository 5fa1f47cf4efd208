//! Keeps keys out of what a run saves or shows. Nothing that is graded, or goes back to the agent, passes through here.

use memchr::memmem;
use serde_json::Value;

/// A shorter key is no secret, and replacing it would damage ordinary text.
pub const SHORTEST_KEY: usize = 8;
const MARK: &str = "[key]";

/// Keys, tokens and passwords: an agent's, those granted to a trial, or those in the user's package settings.
#[derive(Clone, Default)]
pub struct Secrets {
    /// Every way in which one may be spelt. The longest is first, since one may hold another.
    spellings: Vec<String>,
}

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST_KEY {
            return;
        }
        // JSON may write `/` as `\/`, and a CLI's events quote JSON within JSON.
        let in_json = escaped(secret);
        let with_slashes_escaped = in_json.replace('/', "\\/");
        let quoted_twice = escaped(&with_slashes_escaped);
        let with_all_escaped = quoted_twice.replace('/', "\\/");
        self.add_spellings([secret.to_owned(), in_json, with_slashes_escaped, quoted_twice, with_all_escaped]);
    }

    /// These secrets together with the `others`.
    pub fn and(&self, others: &Self) -> Self {
        let mut all = self.clone();
        all.add_spellings(others.spellings.iter().cloned());
        all
    }

    fn add_spellings(&mut self, spellings: impl IntoIterator<Item = String>) {
        self.spellings.extend(spellings);
        self.spellings.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        self.spellings.dedup();
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// Whether one is short and has no digit, like the words that people give a server which needs no key.
    pub fn has_ordinary_word(&self) -> bool {
        self.spellings
            .iter()
            .any(|secret| secret.len() <= 20 && !secret.contains(|letter: char| letter.is_ascii_digit()))
    }

    /// `None` if there is no secret in `bytes`. All other bytes stay as they are, and need not be text.
    pub fn redact_bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut redacted: Option<Vec<u8>> = None;
        for spelling in &self.spellings {
            let so_far = redacted.as_deref().unwrap_or(bytes);
            let mut replaced = Vec::new();
            let mut copied = 0;
            for start in memmem::find_iter(so_far, spelling) {
                replaced.extend_from_slice(&so_far[copied..start]);
                replaced.extend_from_slice(MARK.as_bytes());
                copied = start + spelling.len();
            }
            if copied > 0 {
                replaced.extend_from_slice(&so_far[copied..]);
                redacted = Some(replaced);
            }
        }
        redacted
    }

    /// Returns whether there was a secret in `text`.
    pub fn redact(&self, text: &mut String) -> bool {
        let Some(redacted) = self.redact_bytes(text.as_bytes()) else { return false };
        *text = String::from_utf8_lossy(&redacted).into_owned();
        true
    }

    /// For a tool's output, which is cut into pages or has its middle cut out. The start of a secret at the end of a
    /// line is replaced too, and so is its end at the start of one. Returns whether there was any of a secret.
    pub fn redact_output(&self, text: &mut String) -> bool {
        let mut had_secret = self.redact(text);
        for spelling in &self.spellings {
            let (first, last) =
                (&spelling.as_bytes()[..SHORTEST_KEY], &spelling.as_bytes()[spelling.len() - SHORTEST_KEY..]);
            if memmem::find(text.as_bytes(), first).is_none() && memmem::find(text.as_bytes(), last).is_none() {
                continue;
            }
            let mut lines: Vec<String> = text.split('\n').map(String::from).collect();
            for line in &mut lines {
                let mut starts = (SHORTEST_KEY..spelling.len()).rev().filter_map(|end| spelling.get(..end));
                if let Some(kept) = starts.find_map(|start| line.strip_suffix(start)) {
                    *line = format!("{kept}{MARK}");
                    had_secret = true;
                }
                let mut ends = (1..=spelling.len() - SHORTEST_KEY).filter_map(|start| spelling.get(start..));
                if let Some(kept) = ends.find_map(|end| line.strip_prefix(end)) {
                    *line = format!("{MARK}{kept}");
                    had_secret = true;
                }
            }
            *text = lines.join("\n");
        }
        had_secret
    }

    /// For a message that may have been cut in the middle of a secret. Any eight bytes of one are replaced too.
    pub fn redact_excerpt(&self, text: &mut String) {
        let mut is_secret = vec![false; text.len()];
        for piece in self.spellings.iter().flat_map(|spelling| spelling.as_bytes().windows(SHORTEST_KEY)) {
            for start in memmem::find_iter(text.as_bytes(), piece) {
                is_secret[start..start + SHORTEST_KEY].fill(true);
            }
        }
        let mut redacted = String::new();
        for (index, character) in text.char_indices() {
            if !is_secret[index] {
                redacted.push(character);
            } else if index == 0 || !is_secret[index - 1] {
                redacted.push_str(MARK);
            }
        }
        *text = redacted;
    }
}

/// `text` as it stands between the quotes of a JSON string.
fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
