//! Editing a grant. Its tags and its scopes change together, so that it opens what was asked for and nothing else.

use std::sync::Arc;

use autorag_model::{
    access::AccessFilter,
    config::{AGENT_PROFILE, ConfigError, Paths},
    pattern::Pattern,
    scope::InstanceKey,
    text::{edit_distance, nfc},
};
use autorag_workspace::{Instance, Workspace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Draft, source::entries};

const TAGS: &str = "allowedTags";
const ALLOWED: &str = "allowedScopes";
const DENIED: &str = "deniedScopes";

/// What to do to a grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AccessChange {
    /// Open it.
    Grant,
    /// Hide it, whatever else is granted.
    Deny,
    /// Take back its grant or its denial.
    Revoke,
}

/// A pattern, and an instance that it reaches.
pub(super) type Opening = (InstanceKey, Pattern);

impl Draft<'_> {
    /// Changes what a profile sees, or with `None` the operator. The target is `SKILL`, `SKILL/INSTANCE`, a scope
    /// pattern or a folder of a source. The answer is the patterns that it stands for.
    pub fn change_access(
        &mut self,
        change: AccessChange,
        target: &str,
        profile: Option<&str>,
    ) -> Result<Vec<String>, ConfigError> {
        if let Some(name) = profile {
            self.separate_agent()?;
            if change == AccessChange::Grant {
                self.add_profile(name)?;
            }
        }
        let workspace = self.workspace()?;
        let filter = workspace.config.filter(profile)?;
        let (patterns, openings) = self.resolve(&workspace, target)?;
        if openings.is_empty() && change != AccessChange::Revoke {
            let advice = "`autorag-host status --scopes` lists the scopes";
            return Err(ConfigError::general(format!("{target} lies in no configured datasource; {advice}")));
        }
        let is_target = |pattern: &&Pattern| patterns.iter().any(|target| target.is_same(pattern));
        let denials: Vec<Pattern> = self.written(profile, DENIED).iter().filter(is_target).cloned().collect();
        if change != AccessChange::Deny {
            denials.iter().for_each(|pattern| self.text.exclude(&list(profile, DENIED), pattern.as_str()));
        }
        match change {
            AccessChange::Grant => {
                self.allow(profile, &openings)?;
                self.refuse_if_denied(profile, &patterns)?;
            }
            AccessChange::Deny => patterns.iter().for_each(|it| self.text.include(&list(profile, DENIED), it.as_str())),
            AccessChange::Revoke if denials.is_empty() => self.revoke(filter, profile, &patterns, &openings)?,
            AccessChange::Revoke => {
                let grants = filter.allowed_scopes.iter().filter(is_target);
                grants.for_each(|pattern| self.text.exclude(&list(profile, ALLOWED), pattern.as_str()));
            }
        }
        Ok(patterns.iter().map(|pattern| pattern.as_str().to_owned()).collect())
    }

    /// Adds patterns to a grant, with the tags that they need.
    pub(super) fn allow(&mut self, profile: Option<&str>, openings: &[Opening]) -> Result<(), ConfigError> {
        let workspace = self.workspace()?;
        let filter = workspace.config.filter(profile)?;
        let mut tags = filter.allowed_tags.clone();
        for instance in workspace.with_companions().filter(|it| openings.iter().any(|(key, _)| key == it.key())) {
            if !has_tag(instance, &tags) {
                let advice = "it has no tags, so nobody can be granted it; give it `tags`";
                tags.push(instance.tags().into_iter().next().ok_or_else(|| instance.config.mistake("tags", advice))?);
            }
        }
        // A new tag would let a wide pattern such as `/**` open more than was asked for.
        let is_opened = |instance: &Instance| openings.iter().any(|(_, new)| new.covers(&instance.key().root()));
        let comes_with_folder = |instance: &Instance| {
            let owner = instance.files.owner.as_ref().filter(|_| filter.opens_companions);
            owner.is_some_and(|owner| is_opened(owner) || filter.instance(owner.key(), &owner.tags()).is_some())
        };
        let bystanders = workspace.with_companions().filter(|it| {
            has_tag(it, &tags) && !has_tag(it, &filter.allowed_tags) && !is_opened(it) && !comes_with_folder(it)
        });
        self.narrow(&workspace, profile, &bystanders.collect::<Vec<_>>())?;

        tags.iter().for_each(|tag| self.text.include(&list(profile, TAGS), tag));
        let allowed = self.written(profile, ALLOWED);
        for (key, pattern) in openings {
            if !allowed.iter().any(|other| other.covers(&key.root()) || other.is_same(pattern)) {
                self.text.include(&list(profile, ALLOWED), pattern.as_str());
            }
        }
        Ok(())
    }

    /// Takes whole instances out of a grant, also where a wide pattern opens them.
    pub(super) fn hide(&mut self, profile: Option<&str>, keys: &[InstanceKey]) -> Result<(), ConfigError> {
        let workspace = self.workspace()?;
        let filter = workspace.config.filter(profile)?;
        let is_seen = |it: &&Arc<Instance>| filter.instance(it.key(), &it.tags()).is_some();
        let (hidden, others): (Vec<_>, Vec<_>) =
            workspace.with_companions().filter(is_seen).partition(|it| keys.contains(it.key()));
        self.narrow(&workspace, profile, &hidden)?;
        for tag in hidden.iter().flat_map(|instance| instance.tags()) {
            let is_granted = |it: &Instance| filter.allowed_scopes.reaches(&it.key().root());
            if !others.iter().any(|other| is_granted(other) && other.tags().contains(&tag)) {
                self.text.exclude(&list(profile, TAGS), &tag);
            }
        }
        Ok(())
    }

    /// Takes the patterns that name an instance or its companions out of every grant, and a tag that only it has. While
    /// it `may_return` with its documents, its denials stay.
    pub(super) fn drop_grants(
        &mut self,
        key: &InstanceKey,
        companions: &[InstanceKey],
        may_return: bool,
    ) -> Result<(), ConfigError> {
        let (config, builtins) = (self.config()?, self.base.builtins());
        let tags_of = |is_it: bool| -> Vec<Value> {
            let of_entry = |(own, entry): (InstanceKey, &autorag_model::config::Entry)| {
                let default = json!(builtins.manifest(&own.skill).map(|manifest| &manifest.tags));
                entry.settings.get("tags").unwrap_or(&default).as_array().cloned().unwrap_or_default()
            };
            entries(&config, builtins).filter(|(own, _)| (own == key) == is_it).flat_map(of_entry).collect()
        };
        // A skill's own name may be the tag by which a companion is granted.
        let is_handed_over = |tag: &Value| config.access.owners.keys().any(|it| *tag == it.skill);
        let roots: Vec<String> = companions.iter().chain([key]).map(InstanceKey::root).collect();
        for profile in config.profiles.keys().map(|name| Some(name.as_str())).chain([None]) {
            for name in [ALLOWED, DENIED].into_iter().filter(|name| *name == ALLOWED || !may_return) {
                for pattern in self.written(profile, name).iter().filter(|it| roots.iter().any(|root| it.lies_in(root)))
                {
                    self.text.exclude(&list(profile, name), pattern.as_str());
                }
            }
            let allowed = self.written(profile, ALLOWED);
            let reaches_companion = |tag: &Value| {
                let mut companions = config.access.owners.keys().filter(|it| *tag == it.skill);
                companions.any(|companion| allowed.iter().any(|pattern| pattern.reaches(&companion.root())))
            };
            if let Some(tag) = tags_of(true).first().filter(|tag| !tags_of(false).contains(tag))
                && !(is_handed_over(tag) && reaches_companion(tag))
            {
                self.text.exclude(&list(profile, TAGS), tag.as_str().unwrap_or_default());
            }
        }
        Ok(())
    }

    /// Under a config without profiles, an agent reads with the operator's grant. This gives it a copy of its own.
    pub(super) fn separate_agent(&mut self) -> Result<(), ConfigError> {
        let config = self.config()?;
        if config.agent_profile() != Ok(None) {
            return Ok(());
        }
        for name in [TAGS, ALLOWED] {
            self.text.set(&list(Some(AGENT_PROFILE), name), &self.text.get(&list(None, name)).unwrap_or(json!([])));
        }
        if !config.instances.is_empty() {
            self.notes
                .push(format!("agents had your own grant, and now have a copy of it: the profile `{AGENT_PROFILE}`"));
        }
        let listed = config.access.listed_scopes.iter().flat_map(|pattern| {
            let instances = config.instances.iter().filter(|instance| pattern.lies_in(&instance.key.root()));
            instances.map(|instance| (instance.key.clone(), pattern.clone()))
        });
        self.allow(Some(AGENT_PROFILE), &listed.collect::<Vec<_>>())
    }

    /// Makes a profile that sees nothing, unless it is there or its name seems misspelt.
    pub(super) fn add_profile(&mut self, name: &str) -> Result<(), ConfigError> {
        let config = self.config()?;
        if config.profiles.contains_key(name) {
            return Ok(());
        }
        let is_similar = |known: &String| edit_distance(&known.to_lowercase(), &name.to_lowercase()) <= 1;
        let is_numbered = name.ends_with(|last: char| last.is_ascii_digit()) || name.chars().count() < 4;
        if name.trim().is_empty() || config.profiles.keys().any(is_similar) && !is_numbered {
            return config.filter(Some(name)).map(drop);
        }
        self.text.set(&["profiles", name], &json!({TAGS: [], ALLOWED: []}));
        self.notes.push(format!("the profile `{name}` is new"));
        Ok(())
    }

    fn revoke(
        &mut self,
        filter: &AccessFilter,
        profile: Option<&str>,
        patterns: &[Pattern],
        openings: &[Opening],
    ) -> Result<(), ConfigError> {
        let before = self.text.get(&list(profile, ALLOWED));
        let whole = openings.iter().filter(|(key, pattern)| pattern.covers(&key.root()));
        self.hide(profile, &whole.map(|(key, _)| key.clone()).collect::<Vec<_>>())?;
        for granted in self.written(profile, ALLOWED).iter().chain(filter.listed_scopes.iter()) {
            let is_listed = filter.listed_scopes.iter().any(|listed| listed.is_same(granted));
            if !is_listed && patterns.iter().any(|target| target.includes(granted)) {
                self.text.exclude(&list(profile, ALLOWED), granted.as_str());
            } else if patterns.iter().any(|target| granted.includes(target) || target.includes(granted)) {
                let by = if is_listed { "searchPaths" } else { granted.as_str() };
                return Err(ConfigError::general(format!("it is granted by {by}; use `access deny` to hide it")));
            }
        }
        if self.text.get(&list(profile, ALLOWED)) == before {
            return Err(ConfigError::general("that is neither granted nor denied; `access show` lists what is"));
        }
        Ok(())
    }

    /// Rewrites each pattern that reaches one of these instances as one for each other instance that it opens.
    fn narrow(
        &mut self,
        workspace: &Workspace,
        profile: Option<&str>,
        shut: &[&Arc<Instance>],
    ) -> Result<(), ConfigError> {
        let filter = workspace.config.filter(profile)?;
        let allowed = list(profile, ALLOWED);
        for wide in filter.allowed_scopes.iter().filter(|it| shut.iter().any(|shut| it.reaches(&shut.key().root()))) {
            let kept = workspace.supported().chain(workspace.active_companions(&workspace.stores));
            let kept =
                kept.filter(|it| has_tag(it, &filter.allowed_tags) && !shut.iter().any(|shut| shut.key() == it.key()));
            let narrow: Vec<String> = kept.filter_map(|instance| wide.within(&instance.key().root())).collect();
            self.text.exclude(&allowed, wide.as_str());
            narrow.iter().for_each(|pattern| self.text.include(&allowed, pattern));
            if !shut.iter().any(|shut| wide.lies_in(&shut.key().root())) {
                let (place, wide, other) = (allowed.join("."), wide.as_str(), shut[0].key());
                self.notes
                    .push(format!("{place} now names each datasource in place of {wide:?}, which would open {other}"));
            }
        }
        Ok(())
    }

    fn refuse_if_denied(&self, profile: Option<&str>, patterns: &[Pattern]) -> Result<(), ConfigError> {
        let config = self.config()?;
        let mut denials = config.filter(profile)?.denied_scopes.iter();
        let Some(denial) = denials.find(|denial| patterns.iter().any(|it| denial.includes(it))) else { return Ok(()) };
        let denial = denial.as_str();
        Err(ConfigError::general(format!("the denial {denial:?} outranks every grant; `access revoke` it first")))
    }

    /// The patterns that a target stands for, and the instances that they reach.
    fn resolve(&self, workspace: &Workspace, target: &str) -> Result<(Vec<Pattern>, Vec<Opening>), ConfigError> {
        let parse = |text: &str| Pattern::parse(text).map_err(|error| ConfigError::general(error.to_string()));
        let folder = Paths::starting_at(".".as_ref()).resolve(target);
        let in_folder = workspace.supported().filter(|_| folder.is_dir()).flat_map(|it| it.scopes_at(&folder, true));
        let mut scopes: Vec<String> = in_folder.map(|scope| format!("{}/**", scope.whole(""))).collect();
        let name = nfc(target.trim().trim_end_matches('/'));
        let is_named = |it: &&Arc<Instance>| it.key().to_string() == name;
        if let Some(instance) = workspace.with_companions().find(is_named) {
            scopes = vec![format!("{}/**", instance.key().root())];
        } else if !target.contains('*') && !target.starts_with('/') && target.matches('/').count() < 2 {
            match self.named(&workspace.config, target) {
                Ok(keys) => scopes = keys.iter().map(|key| format!("{}/**", key.root())).collect(),
                Err(unknown) if scopes.is_empty() => return Err(unknown),
                Err(_) => {}
            }
        } else if scopes.is_empty() {
            scopes.push(format!("/{}", target.trim_start_matches('/')));
        }
        let patterns = scopes.iter().map(|scope| parse(scope)).collect::<Result<Vec<_>, _>>()?;
        let active = workspace.active_companions(&workspace.stores);
        let mut openings = Vec::new();
        for instance in workspace.with_companions() {
            let root = instance.key().root();
            let is_there = instance.files.owner.is_none() || active.iter().any(|it| it.key() == instance.key());
            let reaching = patterns.iter().filter(|it| it.lies_in(&root) || is_there && it.reaches(&root));
            openings.extend(reaching.map(|pattern| (instance.key().clone(), pattern.clone())));
        }
        Ok((patterns, openings))
    }

    /// The patterns of one of a grant's own lists.
    fn written(&self, profile: Option<&str>, name: &str) -> Vec<Pattern> {
        let written = self.text.get(&list(profile, name)).unwrap_or_default();
        written.as_array().into_iter().flatten().filter_map(|text| Pattern::parse(text.as_str()?).ok()).collect()
    }
}

/// The opening of a whole instance.
pub(super) fn whole(key: &InstanceKey) -> Result<Opening, ConfigError> {
    let pattern = Pattern::parse(&format!("{}/**", key.root()));
    Ok((key.clone(), pattern.map_err(|error| ConfigError::general(error.to_string()))?))
}

/// The path of one of a grant's lists.
fn list<'a>(profile: Option<&'a str>, name: &'a str) -> Vec<&'a str> {
    profile.map_or_else(|| vec!["datasourceAccess", name], |profile| vec!["profiles", profile, name])
}

fn has_tag(instance: &Instance, allowed: &[String]) -> bool {
    instance.tags().iter().any(|tag| allowed.contains(tag))
}
