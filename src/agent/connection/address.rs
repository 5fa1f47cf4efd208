//! A model server's base URL, in any of the forms in which providers give it.

use std::fmt;

use reqwest::Url;

use super::names_a_secret;
use crate::experiment::environment::NetworkHost;
use crate::util::error::{Error, Result};
use crate::util::secret::Secrets;

/// A URL that ends in one of these names an endpoint, and what comes before it is the API's root.
const ENDPOINTS: [&str; 3] = ["/chat/completions", "/responses", "/messages"];

#[derive(Clone)]
pub struct Address {
    url: Url,
    /// The flag or the variable that gave it.
    source: String,
}

impl Address {
    pub const FLAG: &str = "--base-url";
    pub const DEFAULT: &str = "the default";

    /// An error never shows `text`, since it could hold a secret.
    pub fn parse(text: &str, source: &str) -> Result<Self> {
        match Url::parse(text) {
            Ok(url) if url.password().is_some() || !url.username().is_empty() => {
                Err(Error::input(format!("{source} holds a user name or password; give the key in a variable instead")))
            }
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self { url, source: source.to_owned() }),
            _ => Err(Error::input(format!(
                "{source} must be an http or https address, such as http://127.0.0.1:8080/v1"
            ))),
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn is_from_variable(&self) -> bool {
        ![Self::FLAG, Self::DEFAULT].contains(&self.source())
    }

    pub fn host(&self) -> Option<NetworkHost> {
        format!("{}:{}", self.url.host_str()?, self.url.port_or_known_default()?).parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
    }

    /// The path without an endpoint's name or a final slash.
    pub fn base_path(&self) -> &str {
        let path = self.url.path().trim_end_matches('/');
        ENDPOINTS.iter().find_map(|endpoint| path.strip_suffix(endpoint)).unwrap_or(path)
    }

    /// Whether it was given in full, so that nothing may come between its base path and the endpoint's name.
    pub fn names_endpoint(&self) -> bool {
        self.base_path() != self.url.path().trim_end_matches('/')
    }

    /// The same server and query, with another path.
    pub fn with_path(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(path);
        url
    }

    /// For a program that adds `/v1` itself.
    pub fn without_version(&self) -> String {
        let url = self.with_path(self.base_path().trim_end_matches("/v1"));
        url.as_str().trim_end_matches('/').to_owned()
    }

    /// What an OpenAI client puts an endpoint's name after. It gets `/v1` unless it shows a version in some other way.
    pub fn api_root(&self) -> String {
        let path = self.base_path();
        let is_version = |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
        // A version further from the end is a gateway's own.
        let ends_in_version = path.rsplit('/').take(2).any(is_version);
        let is_versioned_by_query = self.url.query().is_some() && !path.is_empty();
        let is_complete = self.names_endpoint() || is_versioned_by_query || ends_in_version;
        let version = if is_complete { "" } else { "/v1" };
        format!("{}{path}{version}", self.url.origin().ascii_serialization())
    }

    pub fn query(&self) -> Vec<(String, String)> {
        self.url.query_pairs().into_owned().collect()
    }

    pub fn add_secrets_to(&self, secrets: &mut Secrets) {
        let as_written = self.url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let as_written = as_written.map(|(name, value)| (name.to_owned(), value.to_owned()));
        for (name, value) in as_written.chain(self.query()) {
            if names_a_secret(&name) {
                secrets.add(&value);
            }
        }
    }
}

/// It leaves out the query, which could hold a secret.
impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let origin = self.url.origin().ascii_serialization();
        write!(out, "{origin}{} ({})", self.url.path().trim_end_matches('/'), self.source)
    }
}
