//! A header that the user adds to every request. No error shows its value, which could be a secret.

use std::sync::LazyLock;

use regex_lite::Regex;
use reqwest::header::{HeaderName, HeaderValue};

use super::{names_a_secret, variable};
use crate::util::error::{Error, Result};
use crate::util::pattern::pattern;
use crate::util::secret::Secrets;

const FLAG: &str = "--header";
/// The headers in which providers take a key.
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))"));

pub struct Header {
    /// In lower case.
    pub name: String,
    pub value: String,
}

impl Header {
    /// `$NAME` and `${NAME}` are replaced by that variable's value, which is then a secret.
    pub(super) fn from_flag(text: &str, secrets: &mut Secrets) -> Result<Self> {
        let mut filled = String::new();
        let mut copied = 0;
        for found in VARIABLE.captures_iter(text) {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let Some(value) = variable(name) else {
                return Err(Error::input(format!("{FLAG} names the variable {name}, which is not set; set it")));
            };
            let place = found.get(0).expect("a match has a whole").range();
            filled.push_str(&text[copied..place.start]);
            filled.push_str(&value);
            copied = place.end;
            secrets.add(&value);
        }
        filled.push_str(&text[copied..]);
        Self::parse(&filled, FLAG, secrets)
    }

    /// `source` is the flag or the variable that gave `text`.
    pub(super) fn parse(text: &str, source: &str, secrets: &mut Secrets) -> Result<Self> {
        let (name, value) = text.split_once(':').unwrap_or_default();
        let Ok(name) = HeaderName::try_from(name.trim()) else {
            return Err(Error::input(format!("{source} takes NAME: VALUE, as in 'api-key: $MY_KEY'")));
        };
        let value = value.trim();
        if value.is_empty() || HeaderValue::try_from(value).is_err() {
            return Err(Error::input(format!(
                "{source} gives {name} a value that is empty, or holds a character that cannot be sent"
            )));
        }
        if names_a_secret(name.as_str()) {
            // A server may echo a token without the `Bearer` before it.
            secrets.add(value.split_once(' ').map_or(value, |(_scheme, token)| token));
        }
        Ok(Self { name: name.as_str().to_owned(), value: value.to_owned() })
    }

    pub(super) fn is_key(&self) -> bool {
        KEY_HEADERS.contains(&self.name.as_str())
    }
}
