//! A component from a file or a URL, read and compiled with nothing granted.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_engine::{
    Engine,
    model::{
        config::Paths,
        manifest::{Accepts, ExtractorManifest, Manifest},
        text::one_line,
    },
    sandbox::{Connector, LoadError},
    sha256,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Result, describe, describe::describe_beside, subject};

const MAX_COMPONENT_BYTES: usize = 256 << 20;

/// Where a component comes from.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// A file or a URL.
    pub place: &'a str,
    /// The SHA-256 that it must have.
    pub sha256: Option<&'a str>,
}

/// What a component is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// It reads a source.
    Connector,
    /// It turns files into text.
    Extractor,
}

impl Kind {
    pub(super) const ALL: [Self; 2] = [Self::Connector, Self::Extractor];

    /// The config's key under which such components are listed.
    pub(super) fn section(self) -> &'static str {
        match self {
            Self::Connector => "datasources",
            Self::Extractor => "extractors",
        }
    }
}

/// What a component says of itself.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// What it is for.
    pub kind: Kind,
    /// Its own name.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// What its author says it does.
    pub description: String,
    /// What it may do, in plain words.
    pub needs: Vec<String>,
    /// Its whole manifest.
    pub manifest: Value,
}

impl Summary {
    fn of_connector(manifest: &Manifest) -> Self {
        let (name, version, description) =
            (manifest.name.clone(), manifest.version.clone(), manifest.description.clone());
        Self { kind: Kind::Connector, name, version, description, needs: describe(manifest), manifest: json!(manifest) }
    }

    fn of_extractor(manifest: &ExtractorManifest) -> Self {
        let Accepts { starts_with_hex, extensions, media_types, text, fallback, .. } = &manifest.accepts;
        let offers = [
            (!extensions.is_empty()).then(|| format!("ends in .{}", extensions.join(", ."))),
            (!media_types.is_empty()).then(|| format!("has the type {}", media_types.join(", "))),
            (!starts_with_hex.is_empty()).then(|| format!("starts with the bytes {}", starts_with_hex.join(", "))),
            text.then(|| "looks like text".to_owned()),
            fallback.then(|| "no other extractor reads".to_owned()),
        ];
        let need = |which: String| one_line(&format!("decide the text of any source's file that {which}"));
        let (name, version, description) =
            (manifest.name.clone(), manifest.version.clone(), manifest.description.clone());
        let needs = offers.into_iter().flatten().map(need).collect();
        Self { kind: Kind::Extractor, name, version, description, needs, manifest: json!(manifest) }
    }

    /// Words the needs of two versions of a connector so that they differ route by route.
    pub(super) fn align_needs(&mut self, other: &mut Self) {
        let [own, others] = [&*self, &*other].map(|summary| Manifest::parse(&summary.manifest.to_string()));
        if let (Ok(own), Ok(others)) = (own, others) {
            self.needs = describe_beside(&own, &others.needs.http);
            other.needs = describe_beside(&others, &own.needs.http);
        }
    }

    pub(super) fn parse(manifest: &str) -> Option<Self> {
        let extractor = || ExtractorManifest::parse(manifest).ok().map(|manifest| Self::of_extractor(&manifest));
        Manifest::parse(manifest).ok().map(|manifest| Self::of_connector(&manifest)).or_else(extractor)
    }
}

/// A component that has been read, and is not yet kept anywhere new.
pub struct Component {
    /// What it says of itself.
    pub summary: Summary,
    /// Its SHA-256.
    pub sha256: String,
    pub(super) connector: Option<Arc<Connector>>,
    pub(super) file: Option<PathBuf>,
    pub(super) bytes: Vec<u8>,
}

impl Component {
    /// The component in this file or at this URL, else the added or built-in one of this name.
    pub fn find(engine: &Engine, name: &str) -> Result<Self> {
        if is_url(name) {
            return Self::fetch(engine, Source { place: name, sha256: None });
        }
        let (bytes, file) = subject::locate(engine, name)?;
        Self::load(engine, bytes, file)
    }

    /// The JSON Schema of a connector's settings, with the keys that the host reads itself.
    pub fn config_schema(&self) -> Option<&Value> {
        self.connector.as_ref().map(|connector| connector.config_schema())
    }

    pub(super) fn fetch(engine: &Engine, Source { place, sha256: expected }: Source<'_>) -> Result<Self> {
        if expected.is_some_and(|hash| hash.len() != 64 || !hash.bytes().all(|digit| digit.is_ascii_hexdigit())) {
            return Err(Error::Mistake("--sha256 takes 64 hex digits".to_owned()));
        }
        let is_local =
            url::Url::parse(place).is_ok_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")));
        if place.starts_with("http://") && !is_local && expected.is_none() {
            return Err(Error::Mistake(
                "anyone on the way can change what comes over http; use https, or pass --sha256".to_owned(),
            ));
        }
        let file = (!is_url(place)).then(|| Paths::starting_at(Path::new(".")).resolve(place));
        let bytes = match &file {
            Some(file) => subject::read(file)?,
            None => autorag_net::download(place, MAX_COMPONENT_BYTES)
                .map_err(|why| Error::Failed(format!("the download failed: {why}")))?,
        };
        // Before any of it is compiled or run.
        let hash = sha256(&bytes);
        if expected.is_some_and(|expected| !expected.eq_ignore_ascii_case(&hash)) {
            return Err(Error::Failed(format!(
                "the component's SHA-256 is {hash}, not the one given; nothing was changed"
            )));
        }
        Self::load(engine, bytes, file)
    }

    fn load(engine: &Engine, bytes: Vec<u8>, file: Option<PathBuf>) -> Result<Self> {
        let (summary, connector) = match engine.indexer().load(&bytes) {
            Ok(connector) => (Summary::of_connector(connector.manifest()), Some(connector)),
            Err(LoadError::IsExtractor) => {
                (Summary::of_extractor(engine.indexer().load_extractor(&bytes)?.manifest()), None)
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Self { summary, sha256: sha256(&bytes), connector, file, bytes })
    }
}

/// The hash of a component's file, if it can be read.
pub(super) fn hash_of(file: &Path) -> Option<String> {
    fs::read(file).ok().map(|bytes| sha256(&bytes))
}

fn is_url(place: &str) -> bool {
    place.starts_with("https://") || place.starts_with("http://")
}
