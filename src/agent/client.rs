//! Sends a conversation to a model server, and retries what may pass.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::connection::{Access, Address};
use super::ending::{Meaning, TurnEnd};
use super::protocol::{Conversation, Protocol, Reply};
use super::request_limiter::RequestLimiter;
use super::retry::{ServerAdvice, wait_before_retry};
use super::{Attempt, Connection, Stop};
use crate::record::{Limit, Usage};
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};
use crate::util::secret::Secrets;

const MAX_BODY_BYTES: usize = 64 << 20;

pub struct Client {
    http: reqwest::Client,
    url: Url,
    pub address: Address,
    pub secrets: Secrets,
    max_retries: u32,
    request_seconds: f64,
    limiter: RequestLimiter,
    /// Whether a reply has come since a trial last ran out of time waiting for one.
    is_answering: AtomicBool,
    runtime: tokio::runtime::Handle,
}

/// What came of sending one request.
enum Exchange {
    Replied(Box<Reply>),
    Failed(TurnEnd, ServerAdvice),
    TimedOut,
    Cancelled,
}

struct Response {
    status: u16,
    advice: ServerAdvice,
    body: String,
}

impl Client {
    pub fn new(protocol: Protocol, connection: &Connection, runtime: &tokio::runtime::Handle) -> Result<Self> {
        let mut access = Access::new(connection, &protocol.usual_variables())?;
        let address = match access.address.take() {
            Some(address) => address,
            None => Address::parse(protocol.default_url(), Address::DEFAULT)?,
        };
        let url = address.with_path(&protocol.endpoint_path(&address));
        let headers = all_headers(protocol, &access, connection.api_version.as_deref())?;
        Ok(Self {
            http: http_client(&url, address.is_loopback(), headers)?,
            url,
            address,
            secrets: access.secrets,
            max_retries: connection.retries,
            request_seconds: connection.request_seconds,
            limiter: RequestLimiter::new(connection.jobs),
            is_answering: AtomicBool::new(false),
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
        let body = conversation.request_body();
        let time_limit = Duration::from_secs_f64(seconds_left.min(self.request_seconds));
        let mut may_retry_timeout = seconds_left > self.request_seconds;
        let mut retries_made = 0;
        loop {
            let permit = self.limiter.wait_for_permit(cancel).ok_or(Stop::Cancelled)?;
            let started = Instant::now();
            let (failure, advice) = match self.exchange(conversation.protocol, &body, time_limit, cancel) {
                Exchange::Replied(reply) => {
                    permit.note_success();
                    self.is_answering.store(true, Ordering::Relaxed);
                    attempt.seconds += started.elapsed().as_secs_f64();
                    return Ok(*reply);
                }
                Exchange::Failed(failure, advice) => (failure, advice),
                Exchange::TimedOut if may_retry_timeout => {
                    // Each abandoned request may be paid for, so there is only one more.
                    may_retry_timeout = false;
                    (TurnEnd::passing(no_reply_in(time_limit)), ServerAdvice::default())
                }
                Exchange::TimedOut => return Err(self.give_up_waiting(time_limit, attempt)),
                Exchange::Cancelled => return Err(Stop::Cancelled),
            };
            if failure.meaning == Meaning::TooBusy {
                permit.note_rate_limit();
            }
            // Another trial can use the permit while this one waits.
            drop(permit);
            match wait_before_retry(&failure, &advice, retries_made, self.max_retries) {
                Ok(wait) => cancel.sleep(wait),
                Err(stop) => {
                    attempt.raw_reason = failure.raw_reason;
                    return Err(stop);
                }
            }
            retries_made += 1;
            attempt.retries += 1;
            *attempt.retry_reasons.entry(failure.reason).or_default() += 1;
        }
    }

    /// A slow model and a hung server look the same. It is the model's limit if the server has been
    /// answering, so a server that hangs for good costs at most one scored trial.
    fn give_up_waiting(&self, waited: Duration, attempt: &mut Attempt) -> Stop {
        // Without any reply, what the trial used is unknown, which is not the same as nothing.
        if attempt.usage.turns == Some(0) {
            attempt.usage = Usage::default();
        }
        attempt.seconds += waited.as_secs_f64();
        let was_answering = self.is_answering.swap(false, Ordering::Relaxed);
        if was_answering { Stop::Limit(Limit::Time) } else { Stop::Fault(no_reply_in(waited)) }
    }

    fn exchange(&self, protocol: Protocol, body: &str, time_limit: Duration, cancel: &Cancel) -> Exchange {
        self.runtime.block_on(async {
            tokio::select! {
                exchange = tokio::time::timeout(time_limit, self.send(protocol, body)) => {
                    exchange.unwrap_or(Exchange::TimedOut)
                }
                () = cancel.wait() => Exchange::Cancelled,
            }
        })
    }

    async fn send(&self, protocol: Protocol, body: &str) -> Exchange {
        let response = match self.post(body).await {
            Ok(response) => response,
            Err(failure) => return Exchange::Failed(failure, ServerAdvice::default()),
        };
        match protocol.parse_reply(response.status, &response.body) {
            Ok(reply) => Exchange::Replied(Box::new(reply)),
            Err(failure) => Exchange::Failed(failure, response.advice),
        }
    }

    async fn post(&self, body: &str) -> std::result::Result<Response, TurnEnd> {
        let connection_failure = |error| TurnEnd::passing(describe(error));
        let request = self.http.post(self.url.clone()).body(body.to_owned());
        let mut response = request.send().await.map_err(connection_failure)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(connection_failure)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BODY_BYTES {
                return Err(TurnEnd::passing("the reply is over 64 MiB"));
            }
        }
        Ok(Response {
            status: response.status().as_u16(),
            advice: ServerAdvice::from_headers(response.headers()),
            body: String::from_utf8_lossy(&bytes).into_owned(),
        })
    }
}

/// A header of the user's takes the place of the protocol's of the same name.
fn all_headers(protocol: Protocol, access: &Access, api_version: Option<&str>) -> Result<HeaderMap> {
    let mut pairs = protocol.headers(access.key.as_ref(), api_version);
    pairs.extend(access.headers.iter().map(|header| (header.name.as_str(), header.value.clone())));
    let mut headers = HeaderMap::new();
    for (name, text) in pairs {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) else {
            let variable = access.key.as_ref().map_or("the key", |key| &key.variable);
            return Err(Error::input(format!("{variable} or --api-version holds a character that cannot be sent")));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

fn http_client(url: &Url, is_loopback: bool, headers: HeaderMap) -> Result<reqwest::Client> {
    // This fails only if another client has installed it.
    #[allow(deprecated, reason = "the provider that replaces it adds a long C build to a first run")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        // A redirect could carry the key to another host.
        .redirect(reqwest::redirect::Policy::none())
        .default_headers(headers)
        .connect_timeout(Duration::from_secs(30))
        .tcp_keepalive(Duration::from_secs(30));
    if is_loopback {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| Error::environment(format!("cannot set up HTTP: {}", describe(error))))
}

fn no_reply_in(time: Duration) -> String {
    format!("no reply in {:.0} s", time.as_secs_f64())
}

/// The error and its causes, without the address.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
