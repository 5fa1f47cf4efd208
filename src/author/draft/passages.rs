//! Finds runs of words that two texts share, whatever their case, spacing and punctuation.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The words of a text, in lowercase and without what lies between them.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut spaced = String::new();
        for character in text.chars().flat_map(char::to_lowercase) {
            if !character.is_alphanumeric() {
                spaced.push(' ');
            } else if is_unspaced(character) {
                spaced.extend([' ', character, ' ']);
            } else {
                spaced.push(character);
            }
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| length_in_half_words(word)).sum::<usize>() / 2
    }

    pub fn joined(&self) -> String {
        self.0.join(" ")
    }

    /// Whether all of `other` is in it, unbroken.
    pub fn contains(&self, other: &Self) -> bool {
        !other.0.is_empty() && self.0.windows(other.0.len()).any(|run| run == other.0)
    }

    /// Each run of `length` words.
    pub fn runs(&self, length: usize) -> impl Iterator<Item = &[String]> {
        (0..self.0.len()).map_while(move |start| first_run(&self.0[start..], length))
    }
}

/// The shortest start of `words` that counts as `length` words, if there are enough.
fn first_run(words: &[String], length: usize) -> Option<&[String]> {
    let mut half_words = 0;
    for (index, word) in words.iter().enumerate() {
        half_words += length_in_half_words(word);
        if half_words >= 2 * length {
            return Some(&words[..=index]);
        }
    }
    None
}

/// These scripts put no spaces between words, so each character counts as half of one.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{0E00}'..='\u{0EFF}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

fn length_in_half_words(word: &str) -> usize {
    if word.starts_with(is_unspaced) { 1 } else { 2 }
}

/// All the runs of one length in some texts.
pub struct Passages {
    length: usize,
    hashes: HashSet<u64>,
}

impl Passages {
    pub fn of(texts: &[Words], length: usize) -> Self {
        Self { length, hashes: texts.iter().flat_map(|text| text.runs(length)).map(hash).collect() }
    }

    /// The runs of `text` that are among them.
    pub fn shared_with<'a>(&self, text: &'a Words) -> impl Iterator<Item = &'a [String]> {
        text.runs(self.length).filter(|run| self.hashes.contains(&hash(run)))
    }
}

fn hash(run: &[String]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(run)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_found_through_layout_and_in_unspaced_scripts() {
        let passages = Passages::of(&[Words::of("Put **breaking**\nchanges first."), Words::of("先列出重大变更")], 3);
        let first = |text| passages.shared_with(&Words::of(text)).next().map(|run| run.join(" "));
        assert_eq!(first("so: BREAKING changes, first").as_deref(), Some("breaking changes first"));
        assert_eq!(first("请列出重大变更。").as_deref(), Some("列 出 重 大 变 更"));
        assert_eq!((first("breaking changes last"), first("重大变更")), (None, None));
    }
}
