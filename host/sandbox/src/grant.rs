//! The one place that shows everything a connector can reach: its manifest's needs, resolved against the config.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths},
    manifest::{FolderTraits, Manifest, USE_IGNORE_FILES},
    scope::InstanceKey,
    time::Timestamp,
};
use autorag_platform::{decode_name, encode_path};
use parking_lot::MutexGuard;
use serde_json::Value;

use crate::{
    Limits, Wrap,
    command::{CommandGrant, Runner},
    files::{ChangeFilter, Detector, FileGrant, FileNotes, IgnoreFiles, RealPaths, Selection, View},
    http::{HttpGrant, SecretSource, TokenSource, Transport},
    mail::{Dialer, MailGrant},
    oauth::OAuth,
};

/// What a grant is resolved in.
#[derive(Clone)]
pub struct Surroundings {
    /// Where the config's paths start.
    pub paths: Paths,
    /// What stays out of reach even inside a granted folder: the stores, the config and the secrets' files.
    pub private_paths: Vec<PathBuf>,
    /// The folder of the saved logins. It belongs among the private paths.
    pub logins: PathBuf,
    /// Makes what carries requests, from the real network.
    pub transport: Option<Wrap<dyn Transport>>,
    /// Makes what runs programs, from the real runner.
    pub runner: Option<Wrap<dyn Runner>>,
    /// Makes what opens mail streams, from the real dialer.
    pub dialer: Option<Wrap<dyn Dialer>>,
    /// Whether all is answered from recordings, so that a missing secret is no obstacle.
    pub is_replay: bool,
    /// The time that guests are told, so that requests which depend on it can be replayed.
    pub clock: Option<Timestamp>,
}

impl Surroundings {
    /// The real world, with the config's paths starting as given.
    pub fn new(paths: Paths) -> Self {
        let logins = paths.base.join(".autorag").join("logins");
        Self {
            paths,
            private_paths: vec![logins.clone()],
            logins,
            transport: None,
            runner: None,
            dialer: None,
            is_replay: false,
            clock: None,
        }
    }
}

/// All that one instance's connector can reach.
#[derive(Clone)]
pub struct Grant {
    config: String,
    pub(crate) files: Arc<FileGrant>,
    pub(crate) http: Arc<HttpGrant>,
    pub(crate) commands: Arc<CommandGrant>,
    pub(crate) mail: Arc<MailGrant>,
    oauth: Option<OAuth>,
    limits: Limits,
    needs_secrets: bool,
    pub(crate) clock: Option<Timestamp>,
    has_extraction: bool,
}

impl Grant {
    /// Resolves the needs. It reads secrets, and touches neither the network nor the granted files.
    pub fn resolve(
        manifest: &Manifest,
        instance: &InstanceConfig,
        surroundings: &Surroundings,
    ) -> Result<Self, ConfigError> {
        let limits = Limits::of(instance);
        let mut config = Value::Object(instance.connector.clone());
        let Surroundings { paths, logins, transport, dialer, runner, .. } = surroundings;
        let oauth = OAuth::resolve(manifest, instance, &mut config, paths, logins)?;
        let tokens = oauth.clone().map(|oauth| Arc::new(oauth) as Arc<dyn TokenSource>);
        let http = HttpGrant::resolve(
            manifest,
            instance,
            &mut config,
            tokens.as_ref(),
            limits.response_bytes,
            paths,
            transport.as_ref(),
        )?;
        let mail = MailGrant::resolve(manifest, instance, &mut config, oauth.as_ref(), paths, dialer.as_ref())?;
        let environment = Vec::from_iter(std::env::vars_os());
        let commands =
            CommandGrant::resolve(manifest, instance, &environment, limits.response_bytes, paths, runner.as_ref());

        let extraction = manifest.needs.extraction.as_ref();
        let has_extraction =
            extraction.is_some_and(|need| need.when.as_ref().is_none_or(|when| when.holds(&mut config)));

        let mut roots = Vec::new();
        for need in &manifest.needs.files {
            if !need.when.as_ref().is_none_or(|when| when.holds(&mut config)) {
                continue;
            }
            for (key, path) in need.config.strings(&mut config) {
                // It would grant the config's whole folder.
                if path.trim().is_empty() {
                    return Err(
                        instance.mistake(&format!("connector.{key}"), "the path is empty; name a file or folder")
                    );
                }
                let root = surroundings.paths.resolve(path);
                *path = encode_path(&root);
                roots.push(root);
            }
        }

        let ignore_files =
            (config[USE_IGNORE_FILES] != false).then(|| Arc::new(IgnoreFiles::new(manifest.folder.clone())));
        if let Value::Object(config) = &mut config {
            manifest.host_keys().iter().for_each(|(key, _)| drop(config.remove(key)));
            if manifest.needs.timezone {
                config.insert("systemTimezone".to_owned(), autorag_model::time::system_zone_name().into());
            }
        }
        let selection = Selection { ignore_files, ..Selection::default() };
        let files = FileGrant { roots, private: surroundings.private_paths.clone(), selection };
        Ok(Self {
            config: config.to_string(),
            files: Arc::new(files),
            http: Arc::new(http),
            commands: Arc::new(commands),
            mail: Arc::new(mail),
            oauth,
            limits,
            needs_secrets: !surroundings.is_replay,
            clock: surroundings.clock,
            has_extraction,
        })
    }

    /// What recognises the files that the connector hands over, if it does.
    pub fn detector(&self) -> Option<&Detector> {
        self.files.selection.detector.as_deref()
    }

    /// The same, without what lies at other instances' paths below its own, and without what a detector hands over.
    pub fn sharing_folders(self, instance: &InstanceKey, all: &RealPaths, detector: Option<Arc<Detector>>) -> Self {
        let FileGrant { roots, private, selection } = &*self.files;
        let (others, ignore_files) = (Arc::new(all.below(instance, roots)), selection.ignore_files.clone());
        let selection = Selection { others, ignore_files, detector, ..Selection::default() };
        Self { files: Arc::new(FileGrant { roots: roots.clone(), private: private.clone(), selection }), ..self }
    }

    /// The same, with no other files than some that were found under another grant. The `unread` ones fail.
    pub fn within(self, owner: &Self, found: HashSet<PathBuf>, unread: HashSet<PathBuf>) -> Self {
        let FileGrant { roots, private, selection } = &*owner.files;
        let (others, ignore_files) = (Arc::clone(&selection.others), selection.ignore_files.clone());
        let selection =
            Selection { others, ignore_files, view: Some(View::new(found, unread)), ..Selection::default() };
        Self { files: Arc::new(FileGrant { roots: roots.clone(), private: private.clone(), selection }), ..self }
    }

    /// What tells the changes that a connector with these traits would not notice.
    pub fn change_filter(&self, traits: &FolderTraits) -> ChangeFilter {
        let config: serde_json::Value = serde_json::from_str(&self.config).unwrap_or_default();
        let read = |key: &String| serde_json::from_value::<Vec<String>>(config[key].clone()).ok();
        let patterns = traits.excluded_by.as_ref().and_then(read).unwrap_or_default();
        ChangeFilter::new(traits, self.files.selection.ignore_files.is_some()).excluding(&patterns, self.paths())
    }

    /// What the host has noticed of the files in all calls so far.
    pub fn file_notes(&self) -> MutexGuard<'_, FileNotes> {
        self.files.selection.notes.lock()
    }

    /// Whether a file is on the disk, by its path as a guest writes it: absolute, or below a granted folder.
    pub fn has_file(&self, path: &str) -> bool {
        self.paths().iter().any(|root| root.join(decode_name(path)).is_file())
    }

    /// The `connector` object as the guest gets it: with absolute paths, and without secrets or the host's own keys.
    pub fn config(&self) -> &str {
        &self.config
    }

    /// Where each secret that it uses comes from.
    pub fn secrets(&self) -> impl Iterator<Item = &SecretSource> {
        self.http.secrets().iter().chain(&self.mail.secret)
    }

    /// What gets its access tokens, if the config has `oauth`.
    pub fn oauth(&self) -> Option<&OAuth> {
        self.oauth.as_ref()
    }

    /// What to do, if a secret that it cannot go without is not there.
    pub fn missing_secret(&self) -> Option<&str> {
        self.secrets().find_map(|secret| secret.missing.as_deref()).filter(|_| self.needs_secrets)
    }

    /// What one call may use.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Whether its documents may carry files for the host to extract.
    pub fn has_extraction(&self) -> bool {
        self.has_extraction
    }

    /// The files and folders that it may read.
    pub fn paths(&self) -> &[PathBuf] {
        &self.files.roots
    }

    /// The requests that it may make, and their secrets.
    pub fn http(&self) -> &HttpGrant {
        &self.http
    }
}
