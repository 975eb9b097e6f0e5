use autorag_sdk::{Connector, Document, ErrorKind, SyncRun, testing::Host};
use serde_json::{Value, json};

use super::*;

fn refused(status: u16, reason: &str) -> Response {
    let error = json!({"code": status, "message": "No.", "errors": [{"domain": "usageLimits", "reason": reason}]});
    Response::new(status, json!({ "error": error }).to_string())
}

struct ThreeRequests;

impl Connector for ThreeRequests {
    type Config = Value;
    const MANIFEST: &str = "{}";

    fn sync(_: &Value, run: &mut SyncRun) -> Result<()> {
        let requests = (0..3).map(|number| Request::get(format!("https://google.test/{number}")));
        for (number, response) in send_all(requests, 2).enumerate() {
            run.put(Document::new(number.to_string(), parse::<String>(response?)?, ""));
        }
        Ok(())
    }
}

#[test]
fn each_refusal_has_its_kind_and_reason() {
    let newer = json!({"error": {"code": 403, "details": [{"@type": "ErrorInfo", "reason": "SERVICE_DISABLED"}, {}]}});
    for (response, kind, reason) in [
        (refused(401, "authError"), ErrorKind::Auth, "bad-token"),
        (refused(403, "accessNotConfigured"), ErrorKind::NotConfigured, "api-disabled"),
        (Response::new(403, newer.to_string()), ErrorKind::NotConfigured, "api-disabled"),
        (refused(403, "insufficientPermissions"), ErrorKind::Auth, "missing-scope"),
        (refused(403, "domainPolicy"), ErrorKind::Auth, "admin-policy"),
        (refused(403, "userRateLimitExceeded"), ErrorKind::RateLimited, "rate-limit"),
        (refused(403, "dailyLimitExceeded"), ErrorKind::RateLimited, "daily-limit"),
        (refused(403, "exportSizeLimitExceeded"), ErrorKind::Permission, "http-403"),
        (Response::new(400, r#"{"error": "invalid_grant"}"#), ErrorKind::Other, "http-400"),
        (Response::new(502, "<html>"), ErrorKind::Unavailable, "http-502"),
        (Response::new(200, "<html>"), ErrorKind::InvalidData, "not-google"),
    ] {
        let error = parse::<Value>(response).unwrap_err();
        assert_eq!((error.kind, error.reason.as_deref()), (kind, Some(reason)));
        assert!(REASONS.contains(&reason) || reason.starts_with("http-"));
    }
}

#[test]
fn a_rate_limit_is_waited_out_and_answers_keep_their_order() {
    let mut refusals = 2;
    let mut host = Host::<ThreeRequests>::new(json!({}));
    host.serve(move |request| {
        if request.url.ends_with('0') && refusals > 0 {
            refusals -= 1;
            return Ok(refused(403, "rateLimitExceeded"));
        }
        Ok(Response::new(200, json!(request.url).to_string()))
    });
    assert_eq!(host.refresh().throttles, [1, 2].map(Duration::from_secs));
    let titles: Vec<_> = host.documents().into_iter().map(|document| document.title).collect();
    assert_eq!(titles, ["https://google.test/0", "https://google.test/1", "https://google.test/2"]);
}

#[test]
fn a_lasting_rate_limit_fails_after_more_than_two_minutes() {
    let receipt = Host::<ThreeRequests>::new(json!({})).serve(|_| Ok(refused(403, "rateLimitExceeded"))).refresh();
    assert_eq!(receipt.errors[0].kind, ErrorKind::RateLimited);
    assert!(receipt.throttles.iter().sum::<Duration>() > Duration::from_secs(120));
}

#[test]
fn a_time_in_the_message_is_waited_for_if_it_is_near() {
    for (time, waits) in [("00:15:00.000Z (Mail sending)", vec![900]), ("03:00:00.000Z", vec![])] {
        let body = json!({"error": {"message": format!("User-rate limit exceeded.  Retry after 1970-01-01T{time}")}});
        let mut host = Host::<ThreeRequests>::new(json!({}));
        let receipt =
            host.set_now(Timestamp::default()).serve(move |_| Ok(Response::new(429, body.to_string()))).refresh();
        assert_eq!(Vec::from_iter(receipt.throttles.iter().map(Duration::as_secs)), waits);
        assert!(retry_time(&receipt.errors[0].detail).is_some());
    }
}
