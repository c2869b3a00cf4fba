//! How long to wait before another request for the same call.

use std::time::{Duration, SystemTime};

use hyper::HeaderMap;
use hyper::header::RETRY_AFTER;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(16);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// `retried` counts the retries so far; `headers` came with the last failure.
pub(crate) fn wait(retried: u32, headers: &HeaderMap) -> Duration {
    let backoff = FIRST_WAIT.saturating_mul(2u32.saturating_pow(retried)).min(LONGEST_BACKOFF);
    // Jitter keeps parallel trials from coming back together.
    let backoff = backoff.mul_f64(rand::random_range(0.75..1.0));
    backoff.max(retry_after(headers).unwrap_or_default().min(LONGEST_RETRY_AFTER))
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_up_to_a_cap() {
        for (retried, most) in [(0, 0.25), (1, 0.5), (4, 4.0), (7, 16.0), (u32::MAX, 16.0)] {
            assert!((most * 0.75..=most).contains(&wait(retried, &HeaderMap::new()).as_secs_f64()));
        }
    }

    #[test]
    fn retry_after_is_honoured_within_bounds() {
        let cases = [("3", 3), ("86400", 60), ("Fri, 31 Dec 9999 23:59:59 GMT", 60), ("-1", 0), ("NaN", 0)];
        for (value, seconds) in cases {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
            assert_eq!(wait(0, &headers).as_secs(), seconds, "{value}");
        }
    }
}
