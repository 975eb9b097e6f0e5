//! The one gate. Every read passes it, and it denies by default.
//!
//! Only [`InstanceAccess::admit`] can make a [`Permitted`], and results are built from nothing else.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    pattern::{Pattern, PatternSet},
    scope::{Hierarchy, InstanceKey},
};

/// The scopes of one document.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scopes {
    /// Where it lies.
    pub current: Vec<Hierarchy>,
    /// Earlier names of those places, which count only for denial.
    pub former: Vec<Hierarchy>,
}

/// What one caller is granted.
#[derive(Clone, Debug, Default)]
pub struct AccessFilter {
    /// An instance needs one of these tags.
    pub allowed_tags: Vec<String>,
    /// A document needs a scope that matches one of these.
    pub allowed_scopes: PatternSet,
    /// A document with any scope that matches one of these is denied. Each is [`Pattern::with_subtrees`].
    pub denied_scopes: PatternSet,
    /// The one implicit grant, which needs no tag: the scopes of `searchPaths`. A profile has none.
    pub listed_scopes: PatternSet,
}

/// Why something is or is not visible.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
pub enum Verdict {
    /// All tests pass.
    Visible {
        /// The instance's tag that is allowed.
        tag: String,
        /// The pattern that allows it.
        pattern: String,
    },
    /// It lies in one of `searchPaths`, and nothing denies it.
    Listed,
    /// None of the instance's tags is in `allowedTags`.
    NoAllowedTag,
    /// No scope matches `allowedScopes`.
    NoAllowedScope,
    /// A scope, or a former name of one, matches `deniedScopes`.
    Denied {
        /// The pattern that denies it.
        pattern: String,
    },
}

impl Verdict {
    /// Whether the caller sees it.
    pub fn is_visible(&self) -> bool {
        matches!(self, Self::Visible { .. } | Self::Listed)
    }
}

impl AccessFilter {
    /// The caller's view of one instance.
    /// There is none if no document of it could be visible, and then the instance must not even be named.
    pub fn instance(&self, key: &InstanceKey, tags: &[String]) -> Option<InstanceAccess> {
        let root = key.root();
        let allowed = match self.allowed_tag(tags) {
            Some(_) => self.listed_scopes.and(&self.allowed_scopes),
            None => self.listed_scopes.clone(),
        };
        if !allowed.reaches(&root) || self.denied_scopes.covers(&root) {
            return None;
        }
        let has_denials = self.denied_scopes.reaches(&root);
        let is_whole = !has_denials && allowed.covers(&root);
        let grant = InstanceGrant { root, allowed, denied: self.denied_scopes.clone(), has_denials, is_whole };
        Some(InstanceAccess { grant: Arc::new(grant), scope: None })
    }

    /// Why a document with these whole scopes, in an instance with these tags, is or is not visible.
    pub fn explain(&self, tags: &[String], current: &[String], former: &[String]) -> Verdict {
        let first_match = |patterns: &PatternSet, scopes: &[String]| {
            let pattern = patterns.iter().find(|pattern| scopes.iter().any(|scope| pattern.matches(scope)));
            pattern.map(|pattern| pattern.as_str().to_owned())
        };
        if let Some(pattern) = first_match(&self.denied_scopes, &[current, former].concat()) {
            return Verdict::Denied { pattern };
        }
        match (self.allowed_tag(tags), first_match(&self.allowed_scopes, current)) {
            _ if first_match(&self.listed_scopes, current).is_some() => Verdict::Listed,
            (None, _) => Verdict::NoAllowedTag,
            (_, None) => Verdict::NoAllowedScope,
            (Some(tag), Some(pattern)) => Verdict::Visible { tag: tag.clone(), pattern },
        }
    }

    fn allowed_tag<'a>(&self, tags: &'a [String]) -> Option<&'a String> {
        tags.iter().find(|tag| self.allowed_tags.contains(tag))
    }
}

/// One caller's view of one instance.
#[derive(Clone, Debug)]
pub struct InstanceAccess {
    grant: Arc<InstanceGrant>,
    /// The pattern by which the caller has narrowed its own view.
    scope: Option<Pattern>,
}

#[derive(Debug)]
struct InstanceGrant {
    root: String,
    allowed: PatternSet,
    denied: PatternSet,
    has_denials: bool,
    is_whole: bool,
}

impl InstanceAccess {
    /// The part of the view that the caller's own `scope` matches, unless that is nothing.
    pub fn narrowed(&self, scope: Option<&Pattern>) -> Option<Self> {
        let scope = scope.filter(|scope| !scope.covers(&self.grant.root));
        if scope.is_some_and(|scope| !scope.reaches(&self.grant.root)) {
            return None;
        }
        Some(Self { grant: Arc::clone(&self.grant), scope: scope.cloned() })
    }

    /// The view before it was narrowed.
    pub fn whole_grant(&self) -> Self {
        Self { grant: Arc::clone(&self.grant), scope: None }
    }

    /// Whether both come from one [`AccessFilter::instance`], so that what was worked out for one holds for the other.
    pub fn has_same_grant(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.grant, &other.grant)
    }

    /// Whether every document passes, so that an index need not ask about each.
    pub fn is_unrestricted(&self) -> bool {
        self.grant.is_whole && !self.is_narrowed()
    }

    /// Whether the caller's own scope leaves out some of its grant.
    pub fn is_narrowed(&self) -> bool {
        self.scope.is_some()
    }

    /// Whether a scope that a document gains could hide it.
    pub fn has_denials(&self) -> bool {
        self.grant.has_denials
    }

    /// Whether a scope lies within the caller's own, be it granted or not.
    pub fn is_wanted(&self, hierarchy: &Hierarchy) -> bool {
        self.scope.as_ref().is_none_or(|pattern| pattern.matches(&hierarchy.whole(&self.grant.root)))
    }

    /// Lets `item` through if a document with these scopes is visible.
    pub fn admit<T>(&self, scopes: &Scopes, item: T) -> Option<Permitted<T>> {
        let effects: Vec<Effect> = scopes.current.iter().map(|scope| self.effect(scope)).collect();
        let former = scopes.former.iter().map(|scope| self.former_effect(scope));
        Effect::admits(effects.iter().copied().chain(former)).then(|| {
            let granted = scopes.current.iter().zip(&effects).filter(|(_, effect)| **effect != Effect::None);
            let hidden = scopes.current.iter().chain(&scopes.former).filter(|scope| self.effect(scope) == Effect::None);
            Permitted {
                item,
                granted: granted.map(|(scope, _)| scope.whole(&self.grant.root)).collect(),
                hidden: hidden.cloned().collect(),
            }
        })
    }

    /// What one scope does for its document. An index applies this before it cuts to the best hits.
    pub fn effect(&self, hierarchy: &Hierarchy) -> Effect {
        let scope = hierarchy.whole(&self.grant.root);
        if self.grant.has_denials && self.grant.denied.matches(&scope) {
            Effect::Denies
        } else if !self.grant.allowed.matches(&scope) {
            Effect::None
        } else if self.is_wanted(hierarchy) {
            Effect::Admits
        } else {
            Effect::Shown
        }
    }

    /// What a former name of a scope does for its document.
    pub fn former_effect(&self, hierarchy: &Hierarchy) -> Effect {
        if self.effect(hierarchy) == Effect::Denies { Effect::Denies } else { Effect::None }
    }
}

/// What one scope does for its document. The strongest decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It is not granted.
    None,
    /// It is granted, but lies outside the caller's own scope.
    Shown,
    /// It is granted and wanted.
    Admits,
    /// It hides the document.
    Denies,
}

impl Effect {
    /// Whether a document whose scopes have these effects is visible.
    pub fn admits(effects: impl IntoIterator<Item = Self>) -> bool {
        effects.into_iter().max() == Some(Self::Admits)
    }
}

/// Something that has passed the filter.
#[derive(Clone, Debug)]
pub struct Permitted<T> {
    item: T,
    granted: Vec<String>,
    hidden: Vec<Hierarchy>,
}

impl<T> Permitted<T> {
    /// What passed.
    pub fn item(&self) -> &T {
        &self.item
    }

    /// Those of its scopes that the caller is granted.
    pub fn scopes(&self) -> &[String] {
        &self.granted
    }

    /// The document's metadata, without any item of a list that names one of its hidden scopes, as a mail's labels do.
    pub fn shown_metadata(&self, metadata: &str) -> Map<String, Value> {
        let mut metadata: Map<String, Value> = serde_json::from_str(metadata).unwrap_or_default();
        let is_hidden = |name: &str| {
            let name = Hierarchy::new(name.split('/'));
            self.hidden.iter().any(|scope| scope.as_str().ends_with(name.as_str()))
        };
        for items in metadata.values_mut().filter_map(Value::as_array_mut).filter(|_| !self.hidden.is_empty()) {
            items.retain(|item| !item.as_str().is_some_and(is_hidden));
        }
        metadata
    }

    /// What passed, and those of its scopes that the caller is granted, which are all that may be shown.
    pub fn into_parts(self) -> (T, Vec<String>) {
        (self.item, self.granted)
    }
}

#[cfg(test)]
mod tests {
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
            };
            let scopes = Scopes {
                current: current.iter().map(Hierarchy::new).collect(),
                former: former.iter().map(Hierarchy::new).collect(),
            };
            let access = filter.instance(&key, &tags).and_then(|access| access.narrowed(compiled(&own).first()));
            let shown = access.as_ref().and_then(|access| access.admit(&scopes, ())).map(|permitted| permitted.into_parts().1);
            prop_assert_eq!(shown, wanted.then(|| granted.into_iter().map(whole).collect()));
            prop_assert!(wanted || !access.is_some_and(|access| access.is_unrestricted()));

            let (current, former): (Vec<_>, Vec<_>) = (current.iter().map(whole).collect(), former.iter().map(whole).collect());
            prop_assert_eq!(filter.explain(&tags, &current, &former).is_visible(), visible);
        }
    }
}
