//! The check that a full sync goes on wherever an answer says that there is more.
//!
//! A recording of a connector that forgets the second page has no second page, so only the first can tell.

use std::collections::BTreeSet;

use autorag_engine::{
    model::text::counted,
    sandbox::http::{Request, Response},
};
use serde_json::{Map, Value};
use url::{Position, Url, form_urlencoded};

use super::{Verdict, flaw, syncs::Lifecycle};
use crate::cassette::describe;

/// What services call the way to the next page, in lower case and with letters only.
const POINTERS: [&str; 12] = [
    "next",
    "nextcursor",
    "nextlink",
    "nextoffset",
    "nextpage",
    "nextpagetoken",
    "nextpageurl",
    "nextrecordsurl",
    "nexttoken",
    "nexturi",
    "nexturl",
    "odatanextlink",
];
const HAS_MORE: [&str; 3] = ["hasmore", "hasnextpage", "more"];
const IS_LAST: [&str; 2] = ["islast", "islastpage"];
const TOTALS: [&str; 3] = ["total", "totalcount", "totalsize"];

/// A parameter with one of these in its name may differ between two pages of one list.
const PAGING_WORDS: [&str; 16] = [
    "after", "before", "continu", "cursor", "from", "latest", "limit", "marker", "next", "offset", "oldest", "page",
    "since", "skip", "start", "token",
];

pub(super) fn all_are_read(lifecycle: &Lifecycle) -> Verdict {
    let mut count = 0;
    for trial in [&lifecycle.first.trial, &lifecycle.fresh] {
        match followed(&trial.observations.answers) {
            Ok(followed) => count += followed,
            Err(why) => {
                return flaw(
                    why,
                    "read every page, as `list_all` and `pages_by_link` do; if the rest is of no use, take that out of the fixture",
                );
            }
        }
    }
    Ok(Ok(format!("{} told of a next page, which was asked for", counted(count, "answer"))))
}

/// How many answers told of more, or else the first one after which nothing more was asked for.
fn followed(answers: &[(Request, Response)]) -> Result<u64, String> {
    let mut count = 0;
    for (place, (request, response)) in answers.iter().enumerate().filter(|(_, (_, it))| it.status < 300) {
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let (earlier, later) = answers.split_at(place);
        let is_other = |other: &&Request| *other != request;
        let mut signs = Vec::from_iter(next_link(response));
        find_signs(&body, &mut signs);
        // Each page has the total, so it says that there is more only on the first.
        if !earlier.iter().map(|(other, _)| other).filter(is_other).any(|other| continues(other, request)) {
            signs.extend(total_beyond_page(&body));
        }
        for sign in &signs {
            let leads_on = |other: &Request| continues(request, other) || sign.is_used(request, other);
            if !later.iter().map(|(other, _)| other).filter(is_other).any(leads_on) {
                let request = describe(request);
                return Err(format!(
                    "the next page is never asked for, though the answer to {request} has {:.200}",
                    sign.text
                ));
            }
        }
        count += u64::from(!signs.is_empty());
    }
    Ok(count)
}

/// A part of an answer which says that there is more.
struct Sign {
    text: String,
    /// The links and cursors that come with it.
    pointers: Vec<String>,
}

impl Sign {
    /// Whether `other` has one of its cursors, or goes where one of its links does.
    fn is_used(&self, request: &Request, other: &Request) -> bool {
        let decoded = |text: &str| {
            form_urlencoded::parse(text.as_bytes()).map(|(key, value)| format!("{key}={value}&")).collect()
        };
        let (written, plain): (String, String) = (describe(other), decoded(&other.url));
        self.pointers.iter().any(|pointer| {
            let path = pointer.split('?').next().unwrap_or_default();
            let is_elsewhere = path.contains('/') && !request.url.split('?').next().unwrap_or_default().ends_with(path);
            let cursor = if is_elsewhere { path } else { pointer };
            // A shorter one could be there by chance.
            cursor.len() >= 4 && (written.contains(cursor) || plain.contains(cursor))
        })
    }
}

fn next_link(response: &Response) -> Option<Sign> {
    let is_next = |parameters: &str| parameters.replace(['"', ' '], "").to_lowercase().contains("rel=next");
    let entries = response.header("link")?.split('<').filter_map(|entry| entry.split_once('>'));
    let target = entries.filter(|(_, parameters)| is_next(parameters)).map(|(target, _)| target).next()?;
    Some(Sign { text: format!("a Link to {target}"), pointers: vec![target.to_owned()] })
}

/// Lists are not entered, since an item's own `next` need not be a page.
fn find_signs(json: &Value, signs: &mut Vec<Sign>) {
    let Some(fields) = json.as_object() else { return };
    let pointers = |names: &[&str]| {
        let values = named(fields, names).into_iter().map(|(_, value)| value);
        let values = values.flat_map(|value| value.as_object().map_or(vec![value], |inner| inner.values().collect()));
        Vec::from_iter(values.filter_map(|value| match value {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(number) if number.as_u64() > Some(0) => Some(number.to_string()),
            _ => None,
        }))
    };
    let flags = [named(fields, &HAS_MORE), named(fields, &IS_LAST)];
    let says = |more: bool| {
        flags[0].iter().find(|(_, value)| *value == more).or_else(|| flags[1].iter().find(|(_, value)| *value == !more))
    };
    // The last page may have a cursor too.
    if says(false).is_some() {
        return;
    }
    let pointer = named(fields, &POINTERS).first().copied().filter(|_| !pointers(&POINTERS).is_empty());
    if let Some((key, value)) = pointer.or(says(true).copied()) {
        let pointers = [pointers(&POINTERS), pointers(&["endcursor", "cursor"])].concat();
        signs.push(Sign { text: format!("\"{key}\": {value}"), pointers });
    }
    fields.values().for_each(|inner| find_signs(inner, signs));
}

fn total_beyond_page(json: &Value) -> Option<Sign> {
    let fields = json.as_object()?;
    let (key, total) = *named(fields, &TOTALS).first()?;
    let listed = fields.values().filter_map(Value::as_array).map(Vec::len).max()?;
    // An order's total is a price.
    let is_more = !fields.contains_key("id") && total.as_u64()? > listed as u64;
    is_more.then(|| Sign { text: format!("\"{key}\": {total} and lists {listed}"), pointers: Vec::new() })
}

fn named<'a>(fields: &'a Map<String, Value>, names: &[&str]) -> Vec<(&'a String, &'a Value)> {
    let plain = |key: &str| key.to_lowercase().replace(|it: char| !it.is_ascii_alphabetic(), "");
    fields.iter().filter(|(key, _)| names.contains(&plain(key).as_str())).collect()
}

/// Whether `other` asks for the same list as `request`, at whatever page. A connector may page in its own way.
fn continues(request: &Request, other: &Request) -> bool {
    request.method == other.method && selection(request).is_subset(&selection(other))
}

/// A request's path, parameters and fields, without those that select a page.
fn selection(request: &Request) -> BTreeSet<(String, String)> {
    let Ok(url) = Url::parse(&request.url) else { return BTreeSet::new() };
    let mut parts: BTreeSet<(String, String)> = url.query_pairs().into_owned().collect();
    parts.insert((String::new(), url[..Position::AfterPath].to_owned()));
    let body = request.body.as_deref().unwrap_or_default();
    let mut pending = vec![(String::new(), serde_json::from_slice(body).unwrap_or_default())];
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::Object(fields) => {
                pending.extend(fields.into_iter().map(|(name, inner)| (format!("{key}.{name}"), inner)))
            }
            Value::Null => {}
            _ => parts.extend([(key, value.to_string())]),
        }
    }
    parts.retain(|(key, _)| !PAGING_WORDS.iter().any(|word| key.to_lowercase().contains(word)));
    parts
}

#[test]
fn each_way_to_tell_of_more_has_to_be_followed_in_its_own_list() {
    let exchange = |target: &str, body: &str| {
        let request = Request { method: "GET".into(), url: format!("https://a.test/{target}"), ..Request::default() };
        let headers = Vec::from_iter(body.starts_with('<').then(|| ("link".to_owned(), body.to_owned())));
        (request, Response { status: 200, headers, body: body.into(), ..Response::default() })
    };
    for (body, next) in [
        (r#"<https://a.test/x?in=a&page=2>; rel="next""#, "x?in=a&page=2"),
        (r#"{"_links": {"next": "/rest/other?start=25"}}"#, "wiki/rest/other?start=25"),
        (r#"{"@odata.nextLink": "https://a.test/x?$skiptoken=ab"}"#, "x?$skiptoken=ab"),
        (r#"{"paging": {"next": {"after": "12"}}}"#, "x?in=a&after=12"),
        (r#"{"data": {"pageInfo": {"hasNextPage": true, "endCursor": "abc=="}}}"#, "y?c=abc%3D%3D"),
        (r#"{"isLast": false}"#, "x?in=a&startAt=2"),
        (r#"{"total": 3, "issues": [1, 2]}"#, "x?in=a&startAt=2"),
    ] {
        let (first, last) = (exchange("x?in=a", body), r#"{"total": 3, "issues": []}"#);
        let last = if body.contains("total") { last } else { "{}" };
        assert!(followed(&[first.clone(), exchange("x?in=b", "{}")]).is_err(), "{body}");
        assert_eq!(followed(&[first, exchange(next, last)]), Ok(1), "{body}");
    }
    for body in [
        r#"{"next": null, "response_metadata": {"next_cursor": ""}, "nextSyncToken": "a"}"#,
        r#"{"has_more": false, "next_cursor": "a"}"#,
        r#"{"total": 1, "items": [{"next": "Monday"}]}"#,
        r#"<https://a.test/x?page=1>; rel="prev""#,
    ] {
        assert_eq!(followed(&[exchange("x", body)]), Ok(0), "{body}");
    }
}
