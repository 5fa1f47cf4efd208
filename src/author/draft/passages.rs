//! Finds runs of words that two texts share, whatever their case, spacing and punctuation.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub struct Words(Vec<String>);

/// These scripts put no spaces between words, so each character counts as half of one.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

fn halves(word: &str) -> usize {
    if word.starts_with(is_unspaced) { 1 } else { 2 }
}

impl Words {
    pub fn of(text: &str) -> Self {
        let mut spaced = String::new();
        for character in text.chars().flat_map(char::to_lowercase) {
            match character {
                _ if !character.is_alphanumeric() => spaced.push(' '),
                _ if is_unspaced(character) => spaced.extend([' ', character, ' ']),
                _ => spaced.push(character),
            }
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| halves(word)).sum::<usize>() / 2
    }

    pub fn joined(&self) -> String {
        self.0.join(" ")
    }

    /// Whether all of `other` is in it, unbroken.
    pub fn holds(&self, other: &Self) -> bool {
        !other.0.is_empty() && self.0.windows(other.0.len()).any(|run| run == other.0)
    }

    /// Each run of `length` words.
    pub fn runs(&self, length: usize) -> impl Iterator<Item = &[String]> {
        (0..self.0.len()).map_while(move |start| {
            let mut sum = 0;
            let is_last = |word: &String| {
                sum += halves(word);
                sum >= 2 * length
            };
            self.0[start..].iter().position(is_last).map(|last| &self.0[start..=start + last])
        })
    }
}

/// All the runs of one length in some texts.
pub struct Passages {
    length: usize,
    hashes: HashSet<u64>,
}

fn hash(run: &[String]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(run)
}

impl Passages {
    pub fn of(texts: &[Words], length: usize) -> Self {
        Self { length, hashes: texts.iter().flat_map(|text| text.runs(length)).map(hash).collect() }
    }

    /// The runs of `text` that are among them.
    pub fn shared<'a>(&self, text: &'a Words) -> impl Iterator<Item = &'a [String]> {
        text.runs(self.length).filter(|run| self.hashes.contains(&hash(run)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_found_through_layout_and_in_unspaced_scripts() {
        let passages = Passages::of(&[Words::of("Put **breaking**\nchanges first."), Words::of("先列出重大变更")], 3);
        let first = |text| passages.shared(&Words::of(text)).next().map(|run| run.join(" "));
        assert_eq!(first("so: BREAKING changes, first").as_deref(), Some("breaking changes first"));
        assert_eq!(first("请列出重大变更。").as_deref(), Some("列 出 重 大 变 更"));
        assert_eq!((first("breaking changes last"), first("重大变更")), (None, None));
    }
}
