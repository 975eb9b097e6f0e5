//! The one gate. Every read passes it, and it denies by default.
//!
//! Only [`InstanceAccess::admit`] can make a [`Permitted`], and results are built from nothing else.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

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
    /// For each companion instance, the instance in whose folders its documents were found.
    pub owners: Arc<BTreeMap<InstanceKey, Owner>>,
    /// Whether the grant of a folder also opens the mail and chat found in it. That of a profile does not.
    pub opens_companions: bool,
}

/// An instance that has companions. Their documents carry its scopes too, so its denials hold for them.
#[derive(Clone, Debug)]
pub struct Owner {
    /// Its [root](InstanceKey::root).
    pub root: String,
    /// Its tags.
    pub tags: Vec<String>,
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
    /// The profile grants it, but its source does not tell who may read it.
    NotMirrored,
    /// The profile grants it, but the members of its source's audiences have not been confirmed for too long.
    Unconfirmed,
    /// The profile grants it, but the person is not in one of its audiences, or it has none.
    NotAMember {
        /// That audience.
        audience: Option<String>,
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
        let (root, owner) = (key.root(), self.owners.get(key));
        let roots = self.roots(key);
        let allowed = self.allowed_with(tags);
        let folders = owner
            .filter(|_| self.opens_companions)
            .map(|owner| (owner.root.clone(), self.allowed_with(&owner.tags)))
            .filter(|(root, allowed)| allowed.reaches(root));
        if !allowed.reaches(&root) && folders.is_none() || roots.iter().any(|root| self.denied_scopes.covers(root)) {
            return None;
        }
        let has_denials = roots.iter().any(|root| self.denied_scopes.reaches(root));
        let covers_all = match owner {
            Some(_) => folders.as_ref().is_some_and(|(root, allowed)| allowed.covers(root)),
            None => allowed.covers(&root),
        };
        let (denied, is_whole) = (self.denied_scopes.clone(), covers_all && !has_denials);
        let grant = InstanceGrant { root, allowed, folders, denied, has_denials, is_whole };
        Some(InstanceAccess { grant: Arc::new(grant), scope: None, audiences: None, concealed: Vec::new() })
    }

    /// The roots of the scopes that an instance's documents may have: its own, and for a companion its owner's.
    pub fn roots(&self, key: &InstanceKey) -> Vec<String> {
        std::iter::once(key.root()).chain(self.owners.get(key).map(|owner| owner.root.clone())).collect()
    }

    fn allowed_with(&self, tags: &[String]) -> PatternSet {
        match self.allowed_tag(tags) {
            Some(_) => self.listed_scopes.and(&self.allowed_scopes),
            None => self.listed_scopes.clone(),
        }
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
    /// For a person in an instance whose permissions are mirrored: the audiences that they are in.
    audiences: Option<Arc<HashSet<String>>>,
    /// The first segments of the scopes that this person is not told of, though they count for the grant.
    concealed: Vec<String>,
}

#[derive(Debug)]
struct InstanceGrant {
    root: String,
    allowed: PatternSet,
    /// For a companion that the grant of its owner's folders opens: the owner's root, and that grant.
    folders: Option<(String, PatternSet)>,
    denied: PatternSet,
    has_denials: bool,
    is_whole: bool,
}

impl InstanceAccess {
    /// The part of the view that the caller's own `scope` matches, unless that is nothing.
    pub fn narrowed(&self, scope: Option<&Pattern>) -> Option<Self> {
        let scope = scope.filter(|scope| !scope.covers(&self.grant.root));
        let mut roots = self.grant.folders.iter().map(|(root, _)| root).chain([&self.grant.root]);
        if scope.is_some_and(|scope| !roots.any(|root| scope.reaches(root))) {
            return None;
        }
        Some(Self { scope: scope.cloned(), ..self.clone() })
    }

    /// The part of the view that a member of just these audiences may read.
    pub fn for_member(&self, audiences: HashSet<String>, concealed: &[String]) -> Self {
        Self { audiences: Some(Arc::new(audiences)), concealed: concealed.to_vec(), ..self.clone() }
    }

    /// This view, with the scopes concealed that are so in `other`.
    pub fn concealing_as(&self, other: &Self) -> Self {
        Self { concealed: other.concealed.clone(), ..self.clone() }
    }

    /// A scope's effect on what the caller is shown and can search by. One that is concealed counts as not granted.
    pub fn told(&self, hierarchy: &Hierarchy, effect: Effect) -> Effect {
        let is_concealed = self.concealed.iter().any(|first| hierarchy.segments().next() == Some(first));
        if is_concealed && effect.is_shown() { Effect::None } else { effect }
    }

    /// The audiences of the person whose view it is, if they narrow it.
    pub fn audiences(&self) -> Option<&Arc<HashSet<String>>> {
        self.audiences.as_ref()
    }

    /// The view of the profile, which all of its people's views are parts of.
    pub fn profile_grant(&self) -> Self {
        Self { grant: Arc::clone(&self.grant), scope: None, audiences: None, concealed: Vec::new() }
    }

    /// Whether the source lets the caller read a document with these audiences. Nobody reads one that has none.
    pub fn may_read(&self, audiences: &[String]) -> bool {
        self.audiences.as_ref().is_none_or(|own| !audiences.is_empty() && audiences.iter().all(|id| own.contains(id)))
    }

    /// The scope of the whole instance.
    pub fn root(&self) -> &str {
        &self.grant.root
    }

    /// The view before it was narrowed.
    pub fn whole_grant(&self) -> Self {
        Self { scope: None, ..self.clone() }
    }

    /// Whether both come from one [`AccessFilter::instance`], so that what was worked out of the scopes holds for both.
    pub fn has_same_grant(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.grant, &other.grant)
    }

    /// Whether every document passes, so that an index need not ask about each.
    pub fn is_unrestricted(&self) -> bool {
        self.grant.is_whole && !self.is_narrowed() && self.audiences.is_none()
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

    /// Lets `item` through if a document with these scopes and audiences is visible.
    pub fn admit<T>(&self, scopes: &Scopes, audiences: &[String], item: T) -> Option<Permitted<T>> {
        let effects: Vec<Effect> = scopes.current.iter().map(|scope| self.effect(scope)).collect();
        let former = scopes.former.iter().map(|scope| self.former_effect(scope));
        let granted =
            scopes.current.iter().zip(&effects).filter(|(scope, effect)| self.told(scope, **effect) != Effect::None);
        if !self.may_read(audiences)
            || !Effect::admits(effects.iter().copied().chain(former))
            || self.is_narrowed() && !granted.clone().any(|(scope, _)| self.is_wanted(scope))
        {
            return None;
        }
        let is_hidden =
            |scope: &&Hierarchy| !scope.is_foreign() && self.told(scope, self.effect(scope)) == Effect::None;
        Some(Permitted {
            item,
            granted: granted.map(|(scope, _)| scope.whole(&self.grant.root)).collect(),
            hidden: scopes.current.iter().chain(&scopes.former).filter(is_hidden).cloned().collect(),
        })
    }

    /// What one scope does for its document, whatever the caller's own scope. An index applies this before it cuts
    /// to the best hits.
    pub fn effect(&self, hierarchy: &Hierarchy) -> Effect {
        let scope = hierarchy.whole(&self.grant.root);
        if self.grant.has_denials && self.grant.denied.matches(&scope) {
            return Effect::Denies;
        }
        match (hierarchy.is_foreign(), &self.grant.folders) {
            (true, Some((_, folders))) if folders.matches(&scope) => Effect::Admits,
            (false, _) if self.grant.allowed.matches(&scope) => Effect::Admits,
            (false, Some(_)) => Effect::Shown,
            _ => Effect::None,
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
    /// It is granted if another scope admits the document: a mailbox, to a caller who may see the folder it lies in.
    Shown,
    /// It is granted.
    Admits,
    /// It hides the document.
    Denies,
}

impl Effect {
    /// Whether a caller who sees the document may be told of the scope.
    pub fn is_shown(self) -> bool {
        matches!(self, Self::Shown | Self::Admits)
    }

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
mod tests;
