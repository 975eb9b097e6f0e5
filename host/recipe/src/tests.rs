use serde_json::{Value, json};

use super::*;

const SOUND: &str = r#"name: tracker
description: Tickets.
auth: { scheme: bearer }
settings:
  queue: { type: string, required: true }
requests:
  tickets():
    get: /tickets?queue={{ settings.queue }}
    items: answer.tickets
    paging: { cursor: answer.next, param: cursor }
  comments(ticket): { get: "/tickets/{{ ticket.id }}/comments", items: answer }
  search(): { post: /search, body: { last: "{{ now }}" } }
documents:
  for: ticket in tickets()
  id: "{{ ticket.id }}"
  text: |
    {{ ticket.body }}
    {% for comment in comments(ticket) %}
    {{ comment.text }}
    {% endfor %}
  attachments:
    - { for: file in ticket.files, name: "{{ file.name }}", get: "/files/{{ file.path | safe }}" }
    - { name: logo, get: "{{ ticket.logo }}" }
"#;

#[test]
fn the_needs_are_the_requests_that_are_spelt_out() {
    let manifest: Value = serde_json::from_str(&Recipe::parse(SOUND).unwrap().manifest()).unwrap();
    let routes = ["GET /files/**", "GET /tickets", "GET /tickets/*/comments", "POST /search"];
    assert_eq!(manifest["needs"]["http"][0]["allow"], json!(routes));
    assert_eq!(manifest["needs"]["extraction"], json!({}));
    assert_eq!(manifest["configSchema"]["required"], json!(["baseUrl", "queue"]));
    assert_eq!(manifest.get("permissions"), None);
}

#[test]
fn each_mistake_names_its_line() {
    for (right, wrong, line, words) in [
        ("  id: \"{{ ticket.id }}\"", "  id: {{ ticket.id }}", 15, "put quotes"),
        ("  id: ", "  di: ", 15, "unknown field `di`"),
        ("name: logo,", "nam: logo,", 23, "unknown field `nam`"),
        ("{{ ticket.id }}\"\n", "{{ tikcet.id }}\"\n", 15, "did you mean `ticket`?"),
        ("comment.text }}", "comment.text }", 19, "syntax error"),
        ("comment.text", "remark.text", 19, "`remark` is unknown"),
        ("settings.queue", "settings.queeu", 8, "did you mean `queue`?"),
        ("ticket in tickets()", "tickets()", 14, "NAME in LIST"),
        ("ticket in tickets()", "comments in tickets()", 14, "is taken"),
        ("items: answer.tickets", "items: \"{{ answer.tickets }}\"", 9, "leave out"),
        (", param: cursor", "", 10, "`param`"),
        ("    items: answer.tickets\n", "", 7, "needs `items`"),
        ("  tickets():", "  tickets:", 7, "as in `comments(issue)`"),
        ("post: /search", "post: https://other.test/search", 12, "starts with `/`"),
        ("post: /search", "get: /search", 12, "need `post`"),
        ("  text: |", "  audiences: all\n  text: |", 13, "at the top level"),
        ("description: Tickets.", "description: Tickets.\nname: twice", 3, "duplicate"),
        ("  for: ticket", "\tfor: ticket", 14, "tab"),
    ] {
        assert!(SOUND.contains(right), "{right}");
        let mistake = Recipe::parse(&SOUND.replace(right, wrong)).err().expect(wrong);
        assert!(mistake.line == line && mistake.message.contains(words), "{wrong}: {mistake}");
    }
}

#[test]
fn a_recipe_that_is_huge_deep_or_expands_is_refused() {
    let doubling: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for text in [
        format!("{SOUND}#{}", "x".repeat(MAX_BYTES)),
        format!("{SOUND}functions: {{ f(): {}{} }}", "[".repeat(50_000), "]".repeat(50_000)),
        format!("{SOUND}login: \"{}1{}\"", "(".repeat(50_000), ")".repeat(50_000)),
        format!("{SOUND}login: \"1{}\"", " + 1".repeat(50_000)),
        format!("{SOUND}login: \"nothing{}\"", ".a".repeat(2_000)),
        format!("{SOUND}login: \"{}nothing\"", "-".repeat(16_000)),
        format!("{SOUND}login: \"(['{}'] * 99999999) ~ nothing\"", "x".repeat(5_000)),
        format!("{SOUND}login: \"[(['{}'] * 99999999) ~ '', nothing]\"", "x".repeat(5_000)),
        format!("a0: &a0 [x]\n{doubling}"),
    ] {
        assert!(Recipe::parse(&text).is_err());
    }
}
