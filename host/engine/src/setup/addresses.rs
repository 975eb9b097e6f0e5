//! Whether an address that `add` or `init` is given is a feed or a site.

use autorag_model::{
    builtins::Builtins,
    config::{Config, ConfigError, Location},
};
use autorag_sandbox::{Candidate, Detector};
use regex::Regex;

use super::{detect::Detected, source::Source};
use crate::engine::Engine;

/// A feed's address stays one while it shows a login or a bot check, and the token in it reaches no document.
const LIKE_A_FEED: &str = r"(?i)//[^/]+/(.*[/._?&=-])?(feeds?|rss2?|atom)(\.xml|\.json|\.php)?/?([?&=].*)?$";
const LIKE_A_SITE: &str = r"(?i)//[^/?]+(/[^?]*(/|\.html?|sitemap[^/?]*)|/|/sitemap[^/?]*)?$";

/// The reasons for which the feed connector turns down an answer that is something else.
const NO_FEED: [&str; 2] = ["html-page", "not-a-feed"];

/// Asks under an empty config in a temporary folder, since `init` may be replacing one that has a mistake.
pub(super) fn tell_sites_from_feeds<'a>(
    sources: impl Iterator<Item = &'a mut Detected>,
    builtins: &'static Builtins,
) -> Result<(), ConfigError> {
    for source in sources.filter(|source| source.rule.written.url) {
        let folder = tempfile::tempdir()
            .map_err(|error| ConfigError::general(format!("cannot make a temporary folder: {error}")))?;
        let location = Location { file: folder.path().join("config.json"), named: false };
        Engine::with_builtins(Config::parse("{}", location.paths())?, builtins)?.tell_site_from_feed(source, Some(&[]));
    }
    Ok(())
}

impl Engine {
    /// Hands an address that was taken for a feed to the web connector, if it is none.
    pub(super) fn tell_site_from_feed(&self, detected: &mut Detected, settings: Option<&[(String, String)]>) {
        let looks = |pattern: &str| Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&detected.value));
        if !detected.rule.written.url || looks(LIKE_A_FEED) {
            return;
        }
        let is_feed = settings.and_then(|settings| self.answers_as_feed(detected, settings));
        if !is_feed.unwrap_or_else(|| !looks(LIKE_A_SITE))
            && let Some(rule) = Detector::new(self.builtins().manifest("web")).find(Candidate::Url, |_| true)
        {
            detected.rule = rule;
        }
    }

    /// Asks through the feed connector, so that its sandbox and its parser decide. `None` means no answer.
    fn answers_as_feed(&self, detected: &Detected, settings: &[(String, String)]) -> Option<bool> {
        let mut source = Source::of(&detected.rule.skill);
        source.join(detected);
        for (key, value) in settings.iter().filter(|(key, _)| key == "caFile" || key == "timeoutMs") {
            self.answer(&mut source, key, value.as_str().into()).ok()?;
        }
        let trial = self.try_sources(vec![source]).ok()?;
        let receipt = trial.probe(trial.keys.first()?).ok()?;
        let manifest = self.builtins().manifest(&detected.rule.skill)?;
        let mut hints = NO_FEED.iter().filter_map(|reason| manifest.hint(reason));
        if hints.any(|hint| receipt.diagnostics.iter().any(|diagnostic| diagnostic.message.contains(&hint))) {
            return Some(false);
        }
        receipt.ok.then_some(true)
    }
}
