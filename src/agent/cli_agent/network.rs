//! The user's proxy and certificates, without which a CLI cannot reach its model from many a company's network.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::agent::connection::variable;
use crate::util::secret::Secrets;

const PROXIES: [&str; 6] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
const EXCEPTIONS: [&str; 2] = ["NO_PROXY", "no_proxy"];
const CERTIFICATE_FILES: [&str; 4] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

#[derive(Default)]
pub struct Network {
    pub variables: BTreeMap<String, String>,
    /// The files that the variables name.
    pub files: Vec<PathBuf>,
}

impl Network {
    /// A proxy's password joins `secrets`.
    pub fn from_environment(has_local_server: bool, secrets: &mut Secrets) -> Self {
        let mut network = Self::default();
        for name in PROXIES {
            if let Some(proxy) = variable(name) {
                add_password(&proxy, secrets);
                network.variables.insert(name.into(), proxy);
            }
        }

        let has_proxy = !network.variables.is_empty();
        for name in EXCEPTIONS {
            network.variables.extend(variable(name).map(|hosts| (name.into(), hosts)));
        }
        if has_proxy && has_local_server {
            network.bypass_proxy_for_loopback();
        }

        for name in CERTIFICATE_FILES {
            let Some(mut path) = variable(name) else { continue };
            // A trial starts in another folder, and cannot follow a link that it is not shown.
            if let Ok(file) = std::fs::canonicalize(&path)
                && file.is_file()
            {
                path = file.to_string_lossy().into_owned();
                network.files.push(file);
            }
            network.variables.insert(name.into(), path);
        }
        network
    }

    /// A proxy cannot reach a server on this machine, and must not be sent its key.
    fn bypass_proxy_for_loopback(&mut self) {
        const LOOPBACK: &str = "localhost,127.0.0.1,::1";
        let users_hosts = EXCEPTIONS.into_iter().find_map(variable);
        for name in EXCEPTIONS {
            let hosts = match variable(name).or(users_hosts.clone()) {
                Some(all) if all == "*" => all,
                Some(hosts) => format!("{hosts},{LOOPBACK}"),
                None => LOOPBACK.to_owned(),
            };
            self.variables.insert(name.into(), hosts);
        }
    }
}

fn add_password(proxy: &str, secrets: &mut Secrets) {
    let with_scheme = if proxy.contains("://") { proxy.to_owned() } else { format!("http://{proxy}") };
    if let Ok(url) = Url::parse(&with_scheme)
        && let Some(password) = url.password()
    {
        secrets.add(password);
        secrets.add(&percent_decode_str(password).decode_utf8_lossy());
        // With its user's name, even a short password can be told from ordinary text.
        secrets.add(&format!("{}:{password}@", url.username()));
    }
}
