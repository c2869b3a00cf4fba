//! How long to wait before another request for the same call.

use std::time::{Duration, SystemTime};

use hyper::HeaderMap;
use hyper::header::RETRY_AFTER;
use serde_json::Value;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(16);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// `retried` counts the retries so far; `asked` is the wait that the provider named.
pub(crate) fn wait(retried: u32, asked: Option<Duration>) -> Duration {
    let backoff = FIRST_WAIT.saturating_mul(2u32.saturating_pow(retried)).min(LONGEST_BACKOFF);
    // Jitter keeps parallel trials from coming back together.
    let backoff = backoff.mul_f64(rand::random_range(0.75..1.0));
    backoff.max(asked.unwrap_or_default())
}

/// The wait that a response names, in a header or else in Gemini's details of its `error`.
pub(crate) fn asked(headers: &HeaderMap, error: &Value) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let milliseconds = || Some(seconds(header("retry-after-ms")?)? / 1000);
    let retry_after = || {
        let value = header(RETRY_AFTER.as_str())?;
        seconds(value)
            .or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
    };
    let retry_delay = || {
        let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
        seconds(delay.strip_suffix('s')?)
    };
    milliseconds().or_else(retry_after).or_else(retry_delay).map(|wait| wait.min(LONGEST_RETRY_AFTER))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_up_to_a_cap() {
        for (retried, most) in [(0, 0.25), (1, 0.5), (4, 4.0), (7, 16.0), (u32::MAX, 16.0)] {
            assert!((most * 0.75..=most).contains(&wait(retried, None).as_secs_f64()));
        }
    }

    #[test]
    fn retry_after_is_honoured_within_bounds() {
        let cases = [("3", 3), ("86400", 60), ("Fri, 31 Dec 9999 23:59:59 GMT", 60), ("-1", 0), ("NaN", 0)];
        for (value, seconds) in cases {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
            assert_eq!(wait(0, asked(&headers, &Value::Null)).as_secs(), seconds, "{value}");
        }
        let gemini = serde_json::json!({"details": [{"reason": "x"}, {"retryDelay": "2.5s"}]});
        let mut headers = HeaderMap::new();
        assert_eq!(asked(&headers, &gemini), Some(Duration::from_millis(2500)));
        headers.insert("retry-after", "2".parse().unwrap());
        headers.insert("retry-after-ms", "1500".parse().unwrap());
        assert_eq!(asked(&headers, &gemini), Some(Duration::from_millis(1500)));
    }
}
