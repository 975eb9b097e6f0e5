//! Tells a request for one item, whose 404 says that the item is deleted, from a request for a list.

use std::collections::BTreeSet;

use super::compare::Documents;

/// The ids of the documents that go if what this request asks for has been deleted.
pub(super) fn items_named_by<'a>(request: &str, documents: &'a Documents) -> BTreeSet<&'a String> {
    let items: Vec<Item<'_>> =
        documents.iter().map(|(id, document)| (id, document.url.as_deref().unwrap_or_default())).collect();
    named(request, &items)
}

/// A document's id and link.
type Item<'a> = (&'a String, &'a str);

/// A request names an item by the word that sets its id or its link apart, such as the 7 of `acme/app#7`. What has that
/// word in its own id or link, as a comment or an attachment may, goes with it.
fn named<'a>(request: &str, items: &[Item<'a>]) -> BTreeSet<&'a String> {
    let target = request.split_once("://").and_then(|(_, rest)| rest.split_once('/')).unwrap_or_default().1;
    let target: String =
        url::form_urlencoded::parse(target.as_bytes()).map(|(key, value)| format!("{key}={value}&")).collect();
    let (asked, run_together) = (words(&target), words(&target).concat());
    // A UUID may have its dashes in one place and not in the other.
    let is_asked = |word: &&String| asked.contains(word) || word.len() >= 12 && run_together.contains(word.as_str());

    let ids: Vec<Vec<String>> = items.iter().map(|(id, _)| words(id)).collect();
    let links: Vec<Vec<String>> = items.iter().map(|(_, link)| words(link)).collect();
    let own_words: BTreeSet<&String> =
        [&ids, &links].into_iter().flat_map(|all| last_own_words(all)).filter(is_asked).collect();
    let is_named = |place: &usize| ids[*place].iter().chain(&links[*place]).any(|word| own_words.contains(word));
    (0..items.len()).filter(is_named).map(|place| items[place].0).collect()
}

/// Of each name, the last word that not all the others have.
fn last_own_words(names: &[Vec<String>]) -> impl Iterator<Item = &String> {
    let is_own = |word: &&String| names.iter().any(|other| !other.is_empty() && !other.contains(word));
    names.iter().filter_map(move |name| name.iter().rfind(is_own).or(name.last()))
}

fn words(text: &str) -> Vec<String> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

#[test]
fn a_request_names_an_item_by_its_own_word_and_a_list_names_none() {
    let check = |target: &str, items: &[(&str, &str)], expected: &str| {
        let ids: Vec<String> = items.iter().map(|(id, _)| id.to_string()).collect();
        let items: Vec<Item<'_>> = ids.iter().zip(items).map(|(id, (_, link))| (id, *link)).collect();
        let found = named(&format!("GET http://127.0.0.1:7/{target}"), &items);
        assert_eq!(Vec::from_iter(found.into_iter().cloned()).join(" "), expected, "{target}");
    };
    let issues = [("acme/app#1", ""), ("acme/app#7", ""), ("acme/app#7/comment/9", ""), ("acme/web#2", "")];
    check("repos/acme/app/issues/7", &issues, "acme/app#7 acme/app#7/comment/9");
    check("repos/acme/app/issues?per_page=100", &issues, "");
    let chat = [("C1/17.000100", ""), ("C1/18.000100", "")];
    check("replies?channel=C1&ts=18.000100", &chat, "C1/18.000100");
    check("history?channel=C1", &chat, "");
    check("issue/ENG%2D5", &[("10001", "https://a.test/ENG-5"), ("10002", "https://a.test/ENG-6")], "10001");
    check("pages/0000000a-0000-4000", &[("0000000a00004000", ""), ("0000000b00004000", "")], "0000000a00004000");
}
