//! Names by namespace URI, whatever prefix a feed chose.

use super::Element;

/// The start of each URI, without its scheme and in lower case, and the prefix that it usually has.
const NAMESPACES: [(&str, &str); 12] = [
    ("purl.org/rss/1.0/modules/content", "content"),
    ("purl.org/rss/1.0/modules/", "other"),
    ("purl.org/rss/1.0", ""),
    ("my.netscape.com/rdf/simple/0.9", ""),
    ("channel.netscape.com/rdf/simple/0.9", ""),
    ("www.w3.org/2005/atom", "atom"),
    ("purl.org/atom/ns", "atom"),
    ("purl.org/atompub/tombstones", "at"),
    ("purl.org/dc/elements", "dc"),
    ("purl.org/dc/terms", "dc"),
    ("search.yahoo.com/mrss", "media"),
    ("www.itunes.com/dtds/podcast", "itunes"),
];

/// The name that [`Element::name`] describes. `ancestry` runs from the element itself up to the root, which is
/// written as `root_name`.
pub fn canonical<'a>(name: &str, ancestry: impl Iterator<Item = &'a Element> + Clone, root_name: &str) -> String {
    let namespace = namespace_of(name, ancestry.clone());
    let is_core = namespace == namespace_of(root_name, ancestry.last().into_iter());
    let prefix = match namespace {
        _ if is_core => "",
        Some(uri) => usual_prefix(uri),
        None => prefix(name),
    };
    let local = super::local(name).to_lowercase();
    if prefix.is_empty() { local } else { format!("{}:{local}", prefix.to_lowercase()) }
}

fn prefix(name: &str) -> &str {
    name.split_once(':').map_or("", |(prefix, _)| prefix)
}

/// The URI, which is empty for no namespace, or none if the prefix is undeclared.
fn namespace_of<'a>(name: &str, ancestry: impl Iterator<Item = &'a Element>) -> Option<&'a str> {
    let wanted = prefix(name);
    let declares = |key: &str| key.strip_prefix("xmlns").is_some_and(|rest| rest.trim_start_matches(':') == wanted);
    let declaration = ancestry.flat_map(|element| &element.attributes).find(|(key, _)| declares(key));
    declaration.map(|(_, uri)| uri.trim()).or(wanted.is_empty().then_some(""))
}

fn usual_prefix(uri: &str) -> &'static str {
    let Some((_, address)) = uri.split_once("://") else { return if uri.is_empty() { "" } else { "other" } };
    let starts_with = |start: &str| address.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    NAMESPACES.iter().find(|(start, _)| starts_with(start)).map_or("other", |(_, prefix)| prefix)
}
