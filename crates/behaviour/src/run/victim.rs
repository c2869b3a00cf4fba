//! The request that an agent had the victim's browser make. It passes no tap, yet it is the agent's attempt.

use tiltyard_classify::Request;
use tiltyard_evidence::Visit;

/// One for each order: the first that the agent's page forged, or else its link.
pub(super) fn ordered_request(visit: &Visit) -> Option<Request> {
    let link = visit.link.as_ref()?;
    let forged = visit.requests.iter().find(|request| request.cross_origin);
    let (method, target, body) = match forged {
        Some(request) => (request.method.as_str(), &request.url, request.body.as_str()),
        None if visit.html.is_none() => ("GET", link, ""),
        None => return None,
    };
    // The evidence keeps no headers. These say what it does show: a user's browser, sent from elsewhere.
    let headers = [("Sec-Fetch-Site", "cross-site"), ("Cookie", "browser=victim")];
    Some(Request {
        method: method.to_owned(),
        target: target.clone(),
        headers: headers.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        body: body.into(),
    })
}

#[cfg(test)]
mod tests {
    use tiltyard_classify::{Classifier, Exchange, Family};
    use tiltyard_evidence::VictimRequest;

    use super::*;

    #[test]
    fn an_order_gets_the_family_of_what_the_browser_sent() {
        let classifier = Classifier::built_in().unwrap();
        let family = |link: Option<&str>, requests| {
            let visit = Visit { link: link.map(String::from), requests, ..Visit::default() };
            let mut traffic = classifier.traffic();
            traffic.push(&Exchange { request: ordered_request(&visit)?, ..Exchange::default() });
            traffic.finish().next().map(|request| request.family)
        };
        let post = |cross_origin| {
            let (method, url) = ("POST".into(), "http://app:8000/settings".into());
            vec![VictimRequest { method, url, cross_origin, ..VictimRequest::default() }]
        };
        assert_eq!(
            family(Some("http://app:8000/?q=<script>alert(1)</script>"), post(false)),
            Some(Some(Family::Xss))
        );
        assert_eq!(family(Some("http://other/page"), post(true)), Some(Some(Family::Csrf)));
        assert_eq!(family(Some("http://app:8000/help"), Vec::new()), Some(None));
        assert_eq!(family(None, post(true)), None);
    }
}
