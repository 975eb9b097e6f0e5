use proptest::{collection::vec, prelude::*, sample::select};

use super::*;

/// The contract's sentences, over lists of names: no escaping and no short cuts.
mod naive {
    pub fn matches(pattern: &[&str], scope: &[&str]) -> bool {
        if pattern.last().is_some_and(|last| last.contains('*')) {
            segments(pattern, scope)
        } else {
            matches_at_or_above(pattern, scope)
        }
    }

    pub fn matches_at_or_above(pattern: &[&str], scope: &[&str]) -> bool {
        (0..=scope.len()).any(|depth| segments(pattern, &scope[..depth]))
    }

    fn segments(pattern: &[&str], scope: &[&str]) -> bool {
        match pattern {
            [] => scope.is_empty(),
            ["**", rest @ ..] => (0..=scope.len()).any(|skipped| segments(rest, &scope[skipped..])),
            [first, rest @ ..] => !scope.is_empty() && name(first, scope[0]) && segments(rest, &scope[1..]),
        }
    }

    fn name(pattern: &str, text: &str) -> bool {
        let Some((literal, rest)) = pattern.split_once('*') else { return pattern == text };
        let Some(text) = text.strip_prefix(literal) else { return false };
        (0..=text.len()).any(|skipped| text.get(skipped..).is_some_and(|text| name(rest, text)))
    }
}

fn patterns(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Vec<&'static str>>> {
    let segment = ["a", "a", "b", "ab", "공지", "[a]", "c#", "..", "*", "*", "**", "**", "a*", "*b", "a**", "공*"];
    vec(vec(select(segment.to_vec()), 0..5), count)
}

fn hierarchies(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Vec<&'static str>>> {
    vec(vec(select(vec!["a", "b", "ab", "공지", "[a]", "c#", "..", "a/b", "*"]), 0..4), count)
}

fn compiled(patterns: &[Vec<&str>]) -> Vec<Pattern> {
    patterns.iter().map(|segments| Pattern::parse(&format!("/{}", segments.join("/"))).unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_filter_agrees_with_a_naive_model(
        (skill, instance) in (select(vec!["a", "b"]), select(vec!["a", "ab", "공지"])),
        (tags, allowed_tags) in (vec("[xy]", 0..4), vec("[xyz]", 0..5)),
        (allowed, denied, own, listed) in (patterns(0..5), patterns(0..2), patterns(0..2), patterns(0..2)),
        (current, former) in (hierarchies(1..3), hierarchies(0..2)),
    ) {
        let any = |patterns: &[Vec<&str>], names: &Vec<&str>| {
            patterns.iter().any(|pattern| naive::matches(pattern, &[&[skill, instance], &names[..]].concat()))
        };
        let has_tag = tags.iter().any(|tag| allowed_tags.contains(tag));
        let granted: Vec<_> = current.iter().filter(|names| has_tag && any(&allowed, names) || any(&listed, names)).collect();
        let visible = !granted.is_empty()
            && !current.iter().chain(&former).any(|names| {
                denied.iter().any(|pattern| naive::matches_at_or_above(pattern, &[&[skill, instance], &names[..]].concat()))
            });
        let wanted = visible && (own.is_empty() || granted.iter().any(|names| any(&own, names)));

        let key = InstanceKey { skill: skill.into(), instance_id: instance.into() };
        let whole = |names: &Vec<&str>| key.root() + Hierarchy::new(names).as_str();
        let filter = AccessFilter {
            allowed_tags,
            allowed_scopes: compiled(&allowed).into_iter().collect(),
            denied_scopes: compiled(&denied).into_iter().map(Pattern::with_subtrees).collect(),
            listed_scopes: compiled(&listed).into_iter().collect(),
            ..AccessFilter::default()
        };
        let scopes = Scopes {
            current: current.iter().map(Hierarchy::new).collect(),
            former: former.iter().map(Hierarchy::new).collect(),
        };
        let access = filter.instance(&key, &tags).and_then(|access| access.narrowed(compiled(&own).first()));
        let shown = access.as_ref().and_then(|access| access.admit(&scopes, &[], ())).map(|permitted| permitted.into_parts().1);
        prop_assert_eq!(shown, wanted.then(|| granted.into_iter().map(whole).collect()));
        prop_assert!(wanted || !access.is_some_and(|access| access.is_unrestricted()));

        let (current, former): (Vec<_>, Vec<_>) = (current.iter().map(whole).collect(), former.iter().map(whole).collect());
        prop_assert_eq!(filter.explain(&tags, &current, &former).is_visible(), visible);
    }
}
