//! Sends a conversation to a model server, and retries what may pass.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};

use super::failure::{Failure, Remedy};
use super::protocol::{Conversation, Protocol, Reply};
use super::request_limiter::RequestLimiter;
use super::{Attempt, Connection, Stop, redact};
use crate::record::{Limit, Usage};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};

const MAX_BODY: usize = 64 << 20;
/// A longer `Retry-After` stops the run, which can be resumed then.
const MAX_WAIT: Duration = Duration::from_secs(300);

pub struct Client {
    http: reqwest::Client,
    url: Url,
    key: String,
    retries: u32,
    request_seconds: f64,
    limiter: RequestLimiter,
    /// Whether a reply has come since a trial last ran out of time waiting for one.
    alive: AtomicBool,
    runtime: tokio::runtime::Handle,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: String,
}

/// Parses `--base-url` without ever showing it, since it could hold a secret.
pub fn parse_url(text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if url.password().is_some() || !url.username().is_empty() => {
            Err(Error::input("--base-url holds a user name or password; give the key in a variable instead"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(Error::input("--base-url must be an http or https address, such as http://127.0.0.1:8080/v1")),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

impl Client {
    pub fn new(protocol: Protocol, connection: &Connection, runtime: &tokio::runtime::Handle) -> Result<Self> {
        let mut url = parse_url(connection.base_url.as_deref().unwrap_or(protocol.default_url()))?;
        url.set_path(&protocol.path(url.path()));
        let variable = connection.key_variable.as_deref().unwrap_or(protocol.key_variable());
        let key = std::env::var(variable).unwrap_or_default().trim().to_owned();
        if key.is_empty() && !is_loopback(&url) {
            return Err(Error::input(format!("{variable} is not set; only a server on this machine needs no key")));
        }

        let mut headers = HeaderMap::new();
        for (name, value) in protocol.headers(&key, connection.api_version.as_deref()) {
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                Error::input(format!("{variable} or --api-version holds a character that cannot be sent"))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        // This fails only if another client has installed it.
        #[allow(deprecated, reason = "the provider that replaces it adds a long C build to a first run")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect could carry the key to another host.
        let mut builder =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).default_headers(headers);
        builder = builder.connect_timeout(Duration::from_secs(30)).tcp_keepalive(Duration::from_secs(30));
        if is_loopback(&url) {
            builder = builder.no_proxy();
        }
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let http =
            builder.build().map_err(|error| Error::environment(format!("cannot set up HTTP: {}", describe(error))))?;
        let (retries, request_seconds) = (connection.retries, connection.request_seconds);
        Ok(Self {
            http,
            url,
            key,
            retries,
            request_seconds,
            limiter: RequestLimiter::new(connection.jobs),
            alive: false.into(),
            runtime: runtime.clone(),
        })
    }

    /// Gets the next reply. Only the request that succeeds is added to the attempt's time.
    pub fn ask(
        &self,
        conversation: &Conversation,
        seconds_left: f64,
        cancel: &Cancel,
        attempt: &mut Attempt,
    ) -> std::result::Result<Reply, Stop> {
        let body = conversation.request();
        let (mut failures, mut timed_out) = (0, false);
        loop {
            let pass = self.limiter.enter(cancel).ok_or(Stop::Cancelled)?;
            let started = Instant::now();
            let limit = Duration::from_secs_f64(seconds_left.min(self.request_seconds));
            let sent = self.runtime.block_on(async {
                tokio::select! {
                    sent = tokio::time::timeout(limit, self.send(body.clone())) => Ok(sent),
                    () = cancel.wait() => Err(Stop::Cancelled),
                }
            })?;
            let (failure, headers) = match sent {
                Ok(Ok(response)) => match conversation.protocol.reply(response.status, &response.body) {
                    Ok(reply) => {
                        pass.succeeded();
                        self.alive.store(true, Relaxed);
                        attempt.seconds += started.elapsed().as_secs_f64();
                        return Ok(reply);
                    }
                    Err(failure) => (failure, response.headers),
                },
                Ok(Err(failure)) => (failure, HeaderMap::new()),
                Err(_) => {
                    let message = format!("no reply in {:.0} s", limit.as_secs_f64());
                    // Each abandoned request may be paid for, so there is only one more.
                    if seconds_left > self.request_seconds && !std::mem::replace(&mut timed_out, true) {
                        (Failure::passing(message), HeaderMap::new())
                    } else {
                        return Err(self.give_up_waiting(message, limit, attempt));
                    }
                }
            };
            if failure.remedy == Remedy::SlowDown {
                pass.rate_limited();
            }
            drop(pass);
            cancel.sleep(self.delay(failure, &headers, failures)?);
            failures += 1;
            attempt.retries += 1;
        }
    }

    /// A slow model and a hung server look the same. It is the model's limit if the server has been
    /// answering, so a server that hangs for good costs at most one scored trial.
    fn give_up_waiting(&self, message: String, waited: Duration, attempt: &mut Attempt) -> Stop {
        if attempt.usage.turns == Some(0) {
            attempt.usage = Usage::default();
        }
        attempt.seconds += waited.as_secs_f64();
        if self.alive.swap(false, Relaxed) { Stop::Limit(Limit::Time) } else { Stop::Fault(message) }
    }

    /// How long to wait before trying again, or why not to.
    fn delay(
        &self,
        failure: Failure,
        headers: &HeaderMap,
        earlier_failures: u32,
    ) -> std::result::Result<Duration, Stop> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let retry = match failure.remedy {
            Remedy::StopRun(remedy) => return Err(Stop::Fatal(format!("{}; {remedy}", failure.message))),
            Remedy::ContextFull => return Err(Stop::Limit(Limit::Context)),
            remedy => header("x-should-retry").and_then(|value| value.parse().ok()).unwrap_or(remedy != Remedy::GiveUp),
        };
        let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok();
        let date = |text| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        let asked = header("retry-after-ms").and_then(|text| seconds(text, 0.001));
        let asked = asked.or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))));
        match asked {
            Some(wait) if wait > MAX_WAIT => {
                Err(Stop::Fatal(format!("{}; the server asks for a wait of {} s", failure.message, wait.as_secs())))
            }
            _ if !retry || earlier_failures >= self.retries => Err(Stop::Fault(failure.message)),
            Some(wait) => Ok(wait),
            None => {
                let jitter = 1.0 - f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
                Ok(Duration::from_secs_f64(0.5 * 2f64.powi(earlier_failures.min(6) as i32) * jitter))
            }
        }
    }

    async fn send(&self, body: String) -> std::result::Result<Response, Failure> {
        let broken = |error| Failure::passing(redact(&describe(error), &self.key));
        let mut response = self.http.post(self.url.clone()).body(body).send().await.map_err(broken)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BODY {
                return Err(Failure::passing("the reply is over 64 MiB"));
            }
        }
        let body = redact(&String::from_utf8_lossy(&bytes), &self.key);
        Ok(Response { status: response.status().as_u16(), headers: std::mem::take(response.headers_mut()), body })
    }
}

/// The error and its causes, without the address.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
