//! A host beyond a trial, which a suite can ask for and the person running it can allow.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The ports of a host that is named without one.
const WEB_PORTS: [u16; 2] = [80, 443];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct NetworkHost {
    /// In lower case. `*.example.com` stands for every name below example.com.
    pub name: String,
    pub port: Option<u16>,
}

impl NetworkHost {
    /// Whether all that `other` stands for is among what this does.
    pub fn covers(&self, other: &Self) -> bool {
        let has_name = match self.name.strip_prefix('*') {
            Some(ending) => other.name.ends_with(ending),
            None => self.name == other.name,
        };
        has_name && other.ports().iter().all(|port| self.ports().contains(port))
    }

    fn ports(&self) -> &[u16] {
        if self.port.is_some() { self.port.as_slice() } else { &WEB_PORTS }
    }

    fn loopback_address(&self) -> Option<IpAddr> {
        if self.name == "localhost" {
            return Some(Ipv4Addr::LOCALHOST.into());
        }
        self.bare_name().parse().ok().filter(IpAddr::is_loopback)
    }

    /// Its address, if it is a server on this machine.
    pub fn on_this_machine(&self) -> Option<SocketAddr> {
        Some(SocketAddr::new(self.loopback_address()?, self.port?))
    }

    /// Its name without the brackets of an IPv6 address.
    pub fn bare_name(&self) -> &str {
        self.name.trim_matches(['[', ']'])
    }
}

impl FromStr for NetworkHost {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let refusal = || format!("{written:?} is not a host; write NAME, *.NAME or NAME:PORT, with no scheme or path");
        let (name, port) = match written.rsplit_once(':') {
            Some((name, port)) if !written.ends_with(']') => (name, Some(port.parse().map_err(|_| refusal())?)),
            _ => (written, None),
        };
        let host = Self { name: name.to_lowercase(), port };
        let labels = name.strip_prefix("*.").unwrap_or(name);
        let is_name =
            !labels.is_empty() && labels.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let is_ipv6 = name.starts_with('[') && host.bare_name().parse::<IpAddr>().is_ok();
        if !(is_name || is_ipv6) || port == Some(0) {
            return Err(refusal());
        }
        if host.loopback_address().is_some() && port.is_none() {
            return Err(format!("{written} is this machine, so it needs a port, as in {written}:8080"));
        }
        Ok(host)
    }
}

impl TryFrom<String> for NetworkHost {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        written.parse()
    }
}

impl From<NetworkHost> for String {
    fn from(host: NetworkHost) -> Self {
        host.to_string()
    }
}

impl fmt::Display for NetworkHost {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.port {
            Some(port) => write!(out, "{}:{port}", self.name),
            None => out.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_covers_only_its_own_names_and_ports() {
        for (allowed, wanted, is_covered) in [
            ("example.com", "EXAMPLE.com:443", true),
            ("example.com", "example.com:22", false),
            ("example.com", "api.example.com:443", false),
            ("*.example.com", "api.example.com:80", true),
            ("*.example.com", "badexample.com:80", false),
            ("*.example.com", "example.com:80", false),
            ("example.com:443", "example.com", false),
            ("[::1]:81", "[::1]:81", true),
        ] {
            let [allowed, wanted] = [allowed, wanted].map(|text| text.parse::<NetworkHost>().unwrap());
            assert_eq!(allowed.covers(&wanted), is_covered, "{allowed} and {wanted}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for written in ["", "*", "https://example.com", "example.com/a", "example.com:0", "a b", "localhost", "::1"] {
            assert!(written.parse::<NetworkHost>().is_err(), "{written}");
        }
    }
}
