//! Whether to send a failed request again, and after how long.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use super::Stop;
use super::ending::{Meaning, TurnEnd};

/// A longer `Retry-After` stops the run, which can be resumed then.
const MAX_WAIT: Duration = Duration::from_secs(300);
const FIRST_BACKOFF_SECONDS: f64 = 0.5;
const MAX_DOUBLINGS: u32 = 6;

/// What a response's headers say about trying again.
#[derive(Default)]
pub struct ServerAdvice {
    should_retry: Option<bool>,
    wait: Option<Duration>,
}

impl ServerAdvice {
    pub fn from_headers(headers: &HeaderMap) -> Self {
        let should_retry = header(headers, "x-should-retry").and_then(|text| text.parse().ok());
        Self { should_retry, wait: requested_wait(headers) }
    }
}

/// How long to wait before trying again. The error is why there is no further try.
pub fn wait_before_retry(
    failure: &TurnEnd,
    advice: &ServerAdvice,
    retries_made: u32,
    max_retries: u32,
) -> Result<Duration, Stop> {
    let may_pass = match failure.meaning {
        Meaning::Passing | Meaning::TooBusy => true,
        Meaning::Fault => false,
        _ => return Err(failure.stop()),
    };
    if let Some(wait) = advice.wait
        && wait > MAX_WAIT
    {
        return Err(Stop::Fatal(format!("{}; the server asks for a wait of {} s", failure.reason, wait.as_secs())));
    }
    let should_retry = advice.should_retry.unwrap_or(may_pass);
    if !should_retry || retries_made >= max_retries {
        return Err(failure.stop());
    }
    Ok(advice.wait.unwrap_or_else(|| backoff(retries_made)))
}

/// It doubles with each retry. Up to a quarter is taken off at random, so that trials do not all retry together.
fn backoff(retries_made: u32) -> Duration {
    let seconds = FIRST_BACKOFF_SECONDS * 2f64.powi(retries_made.min(MAX_DOUBLINGS) as i32);
    let random_fraction = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    Duration::from_secs_f64(seconds * (1.0 - random_fraction / 4.0))
}

fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    if let Some(milliseconds) = header(headers, "retry-after-ms")
        && let Some(wait) = parse_duration(milliseconds, 0.001)
    {
        return Some(wait);
    }
    let seconds_or_date = header(headers, "retry-after")?;
    parse_duration(seconds_or_date, 1.0).or_else(|| time_until(seconds_or_date))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn parse_duration(number: &str, seconds_per_unit: f64) -> Option<Duration> {
    let units: f64 = number.trim().parse().ok()?;
    Duration::try_from_secs_f64(units * seconds_per_unit).ok()
}

fn time_until(http_date: &str) -> Option<Duration> {
    let time = httpdate::parse_http_date(http_date).ok()?;
    time.duration_since(SystemTime::now()).ok()
}
