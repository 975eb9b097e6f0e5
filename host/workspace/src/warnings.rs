//! Warnings about the config, such as a source that nobody may see or a pattern that matches nothing.

use std::collections::HashSet;

use autorag_model::{
    config::{ComponentFile, ExtractorSetting},
    diagnostic::{Code, Diagnostic, Severity},
    pattern::{Pattern, PatternSet},
};

use crate::{
    instance::Instance,
    provider::{Provider, UNSUPPORTED_ADVICE},
    workspace::Workspace,
};

/// Further unmatched patterns are only counted.
const MAX_NAMED_PATTERNS: usize = 20;

impl Workspace {
    /// What is doubtful in the config, as far as can be told without reading a store or running a connector.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = self.config.warnings.clone();
        for (name, setting) in &self.config.extractors {
            if matches!(setting, ExtractorSetting::Added(ComponentFile { sha256: None, .. })) {
                let message = format!(
                    "extractors.{name}: the component is not pinned, so whoever replaces its file chooses what files \
                     say; add `sha256`"
                );
                warnings.push(Diagnostic::new(Code::DatasourceSandboxViolation, Severity::Warning, message));
            }
        }
        warnings.extend(self.ungranted());
        for instance in self.instances.iter().filter(|instance| matches!(instance.provider, Provider::Unsupported)) {
            warnings.push(instance.diagnostic(Code::ConfigUnsupported, Severity::Warning, UNSUPPORTED_ADVICE));
        }
        warnings
    }

    /// A warning for each instance that is indexed for nobody, with what to add.
    pub fn ungranted(&self) -> Vec<Diagnostic> {
        let own = &self.config.access;
        let warn = |instance: &Instance| {
            let (root, tags) = (instance.key().root(), instance.tags());
            let mut filters = self.config.profiles.values().chain([own]);
            // A component's tags are not known before its first refresh.
            if filters.any(|filter| filter.instance(instance.key(), &tags).is_some())
                || own.denied_scopes.covers(&root)
                || tags.is_empty() && instance.has_stored_tags()
            {
                return None;
            }
            let mut additions = Vec::new();
            if !tags.iter().any(|tag| own.allowed_tags.contains(tag)) {
                let tag = tags.first().map_or("one of its `tags`".to_owned(), |tag| format!("{tag:?}"));
                additions.push(format!("{tag} to datasourceAccess.allowedTags"));
            }
            if !own.allowed_scopes.reaches(&root) {
                additions.push(format!("\"{root}/**\" to datasourceAccess.allowedScopes"));
            }
            let message = format!("it is granted to nobody, so no search finds it; add {}", additions.join(" and "));
            Some(instance.diagnostic(Code::AccessSourceUngranted, Severity::Warning, message))
        };
        self.supported().filter_map(|instance| warn(instance)).collect()
    }

    /// A note for each instance whose newest documents some caller does not see yet.
    pub fn held_back(&self) -> Vec<Diagnostic> {
        let is_partly_denied = |instance: &Instance| {
            let mut filters = self.config.profiles.values().chain([&self.config.access]);
            filters.any(|filter| filter.instance(instance.key(), &instance.tags()).is_some_and(|it| it.has_denials()))
        };
        let note = |instance: &Instance| instance.held_back(&instance.store.snapshot().ok()??);
        self.with_companions()
            .filter(|instance| is_partly_denied(instance))
            .filter_map(|instance| note(instance))
            .collect()
    }

    /// A warning for each pattern of any grant that matches no stored document, which is most often a misspelling.
    pub fn unmatched_patterns(&self) -> Vec<Diagnostic> {
        let inherited = self.config.access.denied_scopes.iter().count();
        let profiles =
            self.config.profiles.iter().map(|(name, filter)| (format!("profiles.{name}"), filter, inherited));
        let mut lists: Vec<(String, Vec<&Pattern>)> = Vec::new();
        for (place, filter, inherited) in
            std::iter::once(("datasourceAccess".to_owned(), &self.config.access, 0)).chain(profiles)
        {
            let own_denials = filter.denied_scopes.iter().count() - inherited;
            lists.push((format!("{place}.allowedScopes"), filter.allowed_scopes.iter().collect()));
            lists.push((format!("{place}.deniedScopes"), filter.denied_scopes.iter().take(own_denials).collect()));
        }
        let mut unmatched: Vec<(&str, usize, &Pattern)> = Vec::new();
        for (place, patterns) in &lists {
            unmatched.extend(patterns.iter().enumerate().map(|(index, pattern)| (place.as_str(), index, *pattern)));
        }
        for instance in self.supported().chain(self.active_companions(&self.stores)) {
            let (root, roots) = (instance.key().root(), self.config.access.roots(instance.key()));
            unmatched.retain(|(.., pattern)| !pattern.covers(&root));
            let reaching = unmatched.iter().map(|(.., pattern)| *pattern);
            let reaching = reaching.filter(|pattern| roots.iter().any(|root| pattern.reaches(root)));
            let reaching: PatternSet = reaching.cloned().collect();
            if reaching.iter().next().is_none() {
                continue;
            }
            let matched: HashSet<&str> = match instance.census(None) {
                Ok(census) if census.documents > 0 => {
                    let scopes = census.scopes.keys().chain(&census.former_scopes);
                    scopes.flat_map(|scope| reaching.matching(&scope.whole(&root))).map(Pattern::as_str).collect()
                }
                // Nothing can be said of a store that is empty or cannot be read.
                _ => reaching.iter().map(Pattern::as_str).collect(),
            };
            unmatched.retain(|(.., pattern)| !matched.contains(pattern.as_str()));
        }
        let more = unmatched.split_off(unmatched.len().min(MAX_NAMED_PATTERNS)).len();
        let named = unmatched.iter().map(|(place, index, _)| format!("{place}[{index}] matches"));
        let warn = |subject: String| {
            let message = format!("{subject} no stored document; `autorag-host status --scopes` lists the scopes");
            Diagnostic::new(Code::AccessPatternUnmatched, Severity::Warning, message)
        };
        named.chain((more > 0).then(|| format!("{more} more patterns match"))).map(warn).collect()
    }
}
