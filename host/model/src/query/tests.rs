use super::{
    Condition::{All, Any, Dates, HasAttachment, Not, Phrase, Prefix},
    *,
};

fn field(field: Field, value: &str) -> Condition {
    Condition::Field(field, value.into())
}

fn phrase(text: &str) -> Condition {
    Phrase(text.into())
}

fn not(condition: Condition) -> Condition {
    Not(Box::new(condition))
}

#[test]
fn syntax_narrows() {
    let query = Query::parse(r#"roof “new sealant” -gutter FROM:"Mira O" -tag:spam +tile insp* has:attachment"#);
    assert_eq!(query.words, ["roof"]);
    assert_eq!(
        query.conditions,
        [
            phrase("new sealant"),
            not(phrase("gutter")),
            field(Field::From, "Mira O"),
            not(field(Field::Label, "spam")),
            phrase("tile"),
            Prefix("insp".into()),
            HasAttachment,
        ]
    );
}

#[test]
fn and_binds_closer_than_or_and_both_closer_than_neighbours() {
    let [a, b, c] = ["a", "b", "c"].map(phrase);
    let from = |name| field(Field::From, name);
    for (text, expected) in [
        ("a AND b OR c", vec![Any(vec![All(vec![a.clone(), b.clone()]), c.clone()])]),
        ("a OR b OR c", vec![Any(vec![a.clone(), b.clone(), c.clone()])]),
        ("(a b) OR c", vec![Any(vec![All(vec![a.clone(), b.clone()]), c.clone()])]),
        ("from:a OR from:b +c", vec![Any(vec![from("a"), from("b")]), c]),
        (r#"from:(a OR "b c")"#, vec![Any(vec![from("a"), from("b c")])]),
        ("((from:a))", vec![from("a")]),
        ("-(a OR b)", vec![not(All(vec![Any(vec![a, b])]))]),
    ] {
        assert_eq!(Query::parse(text), Query::of(expected), "{text}");
    }
}

#[test]
fn a_message_keeps_only_its_filters() {
    let query = as_words(r#"is "rm -rf" safe OR not? (type:string) char* -label:spam from:"Mira O" after:2025"#);
    assert_eq!(query, r#"is rm rf safe or not? type string char -label:spam from:"Mira O" after:2025"#);
}

#[test]
fn pasted_text_stays_text() {
    for text in [
        r#"12" pizza"#,
        r#""unclosed quote"#,
        "from: label: Subject: x",
        "--force -5 - +49 std::vector path::Path 14:30 *bold* 2*",
        "after:lunch has:time",
        "OR a or b AND",
        "main() smile :) https://example.org/wiki/Roof_(house)?in:x",
    ] {
        assert_eq!(Query::parse(text), Query { words: text.split(' ').map(Into::into).collect(), conditions: vec![] });
    }
    assert_eq!(Query::parse("roof (the old one").words, ["roof", "(", "the", "old", "one"]);
    assert_eq!(Query::parse("roof (see main())").words, ["roof", "see", "main()"]);
    assert!(Query::parse(&"(".repeat(10_000)).conditions.is_empty());
}

#[test]
fn dates_and_ages_have_many_spellings() {
    let start = |text| match Query::parse(text).conditions[..] {
        [Dates(range)] => range.start.unwrap(),
        _ => panic!("{text}"),
    };
    assert_eq!(start("after:1970-01-01T09:00:01+09:00"), 1000);
    for same in ["after:2026-01", "after:2026/1/1", "after:2026-01-01T00:00", "after:2026.01.01"] {
        assert_eq!(start(same), start("after:2026"), "{same}");
    }
    let hours_ago = |text| (crate::time::Timestamp::now().millis() + 60_000 - start(text)) / 3_600_000;
    assert_eq!(["newer_than:5h", "newer_than:2d", "newer_than:1W"].map(hours_ago), [5, 48, 168]);
    assert!((23..=49).contains(&hours_ago("after:yesterday")) && (0..=25).contains(&hours_ago("after:Today")));
    assert!(
        (364..=366).contains(&(hours_ago("newer_than:1y") / 24))
            && (27..=31).contains(&(hours_ago("newer_than:1m") / 24))
    );
    assert_eq!(Query::parse("older_than:99999999y").words.len(), 1);
}

proptest::proptest! {
    #[test]
    fn a_query_that_is_written_out_reads_back(
        clauses in proptest::collection::vec((0..4, proptest::bool::ANY, "[a-cé가]{1,3}( [-a:1]{1,3})?"), 0..8),
        space in "[ \t\n\u{3000}]{1,2}",
    ) {
        let (mut expected, mut text) = (Query::default(), String::new());
        for (kind, is_negated, value) in clauses {
            let quoted = if value.contains(' ') || kind == 1 { format!("\"{value}\"") } else { value.clone() };
            let (operator, condition) = match kind {
                0 => {
                    let word = value.split(' ').next().unwrap();
                    text += &format!("{word}{space}");
                    expected.words.push(word.to_owned());
                    continue;
                }
                1 => ("", Phrase(value)),
                2 => ("to:", field(Field::To, &value)),
                _ => ("Label:", field(Field::Label, &value)),
            };
            text += &format!("{}{operator}{quoted}{space}", if is_negated { "-" } else { "" });
            expected.conditions.push(if is_negated { not(condition) } else { condition });
        }
        proptest::prop_assert_eq!(Query::parse(&text), expected, "{}", text);
    }

    #[test]
    fn any_string_parses(text in r#"(from:|after:|newer_than:| OR | AND |[-+*()" “”:a1é가])*"#) {
        let query = Query::parse(&text);
        proptest::prop_assert!(query.words.iter().all(|word| !word.is_empty() && text.contains(word.as_str())));
        Query::parse(&as_words(&text)).warnings();
    }
}
