//! Regular expressions that are a part of the program.

use regex_lite::Regex;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}
