//! How an agent reaches its model: the server, the key and other headers, from flags or else from the usual variables.

mod address;
mod header;

use crate::util::error::{Error, Result};
use crate::util::secret::Secrets;
pub use address::Address;
pub use header::Header;

/// What the flags say of how to reach an agent's model. None of it is recorded.
#[derive(Clone, Default)]
pub struct Connection {
    pub base_url: Option<String>,
    /// The variable that holds the key, if not the usual one.
    pub key_variable: Option<String>,
    /// Each is `NAME: VALUE`, in which `$VARIABLE` stands for a secret.
    pub headers: Vec<String>,
    pub api_version: Option<String>,
    pub token_field: Option<String>,
    pub retries: u32,
    pub request_seconds: f64,
    pub jobs: usize,
}

/// The variables that a provider's own clients read.
#[derive(Default)]
pub struct UsualVariables<'a> {
    pub base_url: Option<&'a str>,
    pub key: Option<&'a str>,
    /// It holds a bearer token, which a gateway takes in place of a key.
    pub token: Option<&'a str>,
    /// It holds a header a line.
    pub headers: Option<&'a str>,
}

/// The flags and the variables, taken together.
pub struct Access {
    /// `None` leaves the server to the agent.
    pub address: Option<Address>,
    /// `None` if the agent takes no key, or needs none here.
    pub key: Option<Key>,
    pub headers: Vec<Header>,
    pub secrets: Secrets,
}

pub struct Key {
    /// The variable from which it was read.
    pub variable: String,
    pub value: String,
    pub is_bearer_token: bool,
}

impl Access {
    pub fn new(connection: &Connection, usual: &UsualVariables) -> Result<Self> {
        let mut secrets = Secrets::default();
        let address = match (&connection.base_url, usual.base_url) {
            (Some(url), _) => Some(Address::parse(url, Address::FLAG)?),
            (None, Some(name)) => variable(name).map(|url| Address::parse(&url, name)).transpose()?,
            (None, None) => None,
        };
        if let Some(address) = &address {
            address.add_secrets_to(&mut secrets);
        }

        let mut headers = Vec::new();
        if let Some(name) = usual.headers {
            for line in variable(name).unwrap_or_default().lines().filter(|line| !line.trim().is_empty()) {
                headers.push(Header::parse(line, name, &mut secrets)?);
            }
        }
        for text in &connection.headers {
            let header = Header::from_flag(text, &mut secrets)?;
            headers.retain(|earlier| earlier.name != header.name);
            headers.push(header);
        }

        let key = read_key(connection, usual, address.as_ref(), &headers)?;
        if let Some(key) = &key {
            secrets.add(&key.value);
        }
        Ok(Self { address, key, headers, secrets })
    }
}

fn read_key(
    connection: &Connection,
    usual: &UsualVariables,
    address: Option<&Address>,
    headers: &[Header],
) -> Result<Option<Key>> {
    let has_key_in_header = headers.iter().any(Header::is_key);
    let name = match &connection.key_variable {
        Some(name) => Some(name.as_str()),
        // The usual key may be another provider's, which this server must not get.
        None if has_key_in_header => None,
        None => usual_key_variable(usual, address),
    };
    let Some(name) = name else { return Ok(None) };
    match variable(name) {
        Some(value) => Ok(Some(Key { variable: name.to_owned(), value, is_bearer_token: usual.token == Some(name) })),
        None if address.is_some_and(Address::is_loopback) => Ok(None),
        None => Err(Error::input(format!(
            "{name} is not set; set it, or name another variable with --key-variable. \
             Only a server on this machine needs no key"
        ))),
    }
}

/// Where both are set, the token is for the gateway that the environment names, and the key for any other server.
fn usual_key_variable<'a>(usual: &UsualVariables<'a>, address: Option<&Address>) -> Option<&'a str> {
    let has_token = usual.token.and_then(variable).is_some();
    let has_key = usual.key.and_then(variable).is_some();
    let is_gateway = address.is_some_and(Address::is_from_variable);
    if has_token && (is_gateway || !has_key) { usual.token } else { usual.key }
}

/// An empty variable counts as one that is not set.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    if value.is_empty() { None } else { Some(value) }
}

/// Whether a header or a query's parameter of this name holds a secret.
fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = ["key", "token", "auth", "secret", "password", "cookie", "signature"];
    name == "sig" || words.iter().any(|word| name.contains(word))
}
