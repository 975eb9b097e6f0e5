//! WebDAV's requests, and its answers about several resources at once (RFC 4918).

use std::collections::HashMap;

use autorag_sdk::{Error, ErrorKind, Result, http::Request, text};
use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};
use url::Url;

const NAMESPACES: &str =
    r#"xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav" xmlns:s="http://calendarserver.org/ns/""#;

/// What a server says of one resource.
pub struct Resource {
    pub url: Url,
    /// The status of the whole, if it has one in place of properties.
    pub status: Option<u16>,
    /// The properties that it has, by their local names: their text, or each of their links or elements.
    properties: HashMap<String, Vec<String>>,
}

impl Resource {
    pub fn values(&self, property: &str) -> &[String] {
        self.properties.get(property).map_or(&[], Vec::as_slice)
    }

    pub fn text(&self, property: &str) -> Option<&str> {
        self.values(property).first().map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    pub fn is(&self, kind: &str) -> bool {
        self.values("resourcetype").iter().any(|own| own == kind)
    }
}

/// The same for every spelling of an address, which servers escape and end in different ways.
pub fn key(url: &Url) -> String {
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    format!("{}{}", url.origin().ascii_serialization(), path.trim_end_matches('/'))
}

/// These properties of a resource, and with a depth of 1 of those in it too.
pub fn find(url: &Url, depth: u8, properties: &str) -> Result<Vec<Resource>> {
    let request = Request::new("PROPFIND", url.as_str()).header("depth", depth.to_string());
    let resources = send(request, &format!("<propfind {NAMESPACES}><prop>{properties}</prop></propfind>"))?;
    if resources.iter().any(|resource| resource.status == Some(507)) {
        return Err(Error::invalid_data("the listing has the status 507").reason("partial-listing"));
    }
    // An answer that lacks the collection itself says nothing of what is in it.
    if depth > 0 && !resources.iter().any(|resource| resource.is("collection")) {
        return Err(not_caldav("the listing lacks the collection"));
    }
    Ok(resources)
}

/// The `calendar-data` of these objects of a calendar (RFC 4791, 7.9).
pub fn get_all<'a>(calendar: &Url, objects: impl Iterator<Item = &'a Url>) -> Result<Vec<Resource>> {
    // A parsed address has no `<` or `>` left in it.
    let links: String = objects.map(|url| format!("<href>{}</href>", url.path().replace('&', "&amp;"))).collect();
    let body = format!(
        "<c:calendar-multiget {NAMESPACES}><prop><getetag/><c:calendar-data/></prop>{links}</c:calendar-multiget>"
    );
    send(Request::new("REPORT", calendar.as_str()), &body)
}

pub fn not_caldav(detail: impl Into<String>) -> Error {
    Error::invalid_data(detail).reason("not-caldav")
}

fn send(request: Request, body: &str) -> Result<Vec<Resource>> {
    let request = request.header("content-type", "application/xml; charset=utf-8");
    let response = request.body(format!(r#"<?xml version="1.0" encoding="utf-8"?>{body}"#)).send()?;
    let response = match response.status {
        401 => return Err(Error::new(ErrorKind::Auth, "HTTP 401").reason("caldav-login")),
        405 | 501 => return Err(not_caldav(format!("HTTP {}", response.status))),
        _ => response.success()?,
    };
    let base = Url::parse(&response.url)?;
    let xml = text::decode(&response.body, None);
    let document = Document::parse(xml.trim_start()).map_err(|error| not_caldav(error.to_string()))?;
    if !document.root_element().has_tag_name(("DAV:", "multistatus")) {
        return Err(not_caldav("the answer is no multistatus"));
    }
    let read = |node| resource(node, &base).ok_or_else(|| not_caldav("a response has no address"));
    children(document.root_element(), "response").map(read).collect()
}

fn resource(response: Node<'_, '_>, base: &Url) -> Option<Resource> {
    let mut properties = HashMap::new();
    let found = children(response, "propstat").filter(|group| status(*group).is_none_or(|status| status == 200));
    for property in found.flat_map(|group| children(group, "prop")).flat_map(|list| list.children()) {
        let mut values = Vec::new();
        for element in property.children().filter(Node::is_element) {
            values.push(match element.tag_name().name() {
                "href" => base.join(element.text().unwrap_or_default()).map(String::from).unwrap_or_default(),
                name => name.to_owned(),
            });
        }
        if values.is_empty() {
            values.extend(property.text().filter(|text| !text.trim().is_empty()).map(str::to_owned));
        }
        properties.insert(property.tag_name().name().to_owned(), values);
    }
    let url = base.join(children(response, "href").next()?.text()?).ok()?;
    Some(Resource { url, status: status(response), properties })
}

fn children<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name(("DAV:", name)))
}

fn status(node: Node<'_, '_>) -> Option<u16> {
    children(node, "status").next()?.text()?.split_whitespace().nth(1)?.parse().ok()
}
