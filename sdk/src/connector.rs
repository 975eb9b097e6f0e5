//! The trait that authors implement, and its conversions to and from JSON.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Blob, Error, ErrorKind, Membership, OriginalRequest, Result, SyncRun};

/// A datasource. Each method runs in a fresh sandbox, so nothing survives between calls but the cursor and
/// [`state`](crate::state).
pub trait Connector {
    /// The `connector` object of `config.json`. Its doc comments become the descriptions in the config schema.
    type Config: DeserializeOwned + JsonSchema;

    /// The manifest as JSON, usually `include_str!("../manifest.json")`. The SDK adds `configSchema`.
    const MANIFEST: &'static str;

    /// Finds the config mistakes that types cannot express. It runs with nothing granted.
    fn check(_config: &Self::Config) -> Result<(), ConfigError> {
        Ok(())
    }

    /// Lists the parts of the source that are synced side by side and fail alone. By default there is one.
    /// `known` are the ids of the partitions that the host has synced before.
    fn partitions(_config: &Self::Config, _known: &[String]) -> Result<Plan> {
        Ok(Plan::new([Partition::new("all")]))
    }

    /// Delivers one partition's documents.
    fn sync(config: &Self::Config, run: &mut SyncRun) -> Result<()>;

    /// Reads a document that was delivered with an [origin](crate::Document::origin), or its attachment, as it is at
    /// the source. If it has become another, return [`OriginalRequest::changed`]. There is no state here.
    fn original(_config: &Self::Config, request: &OriginalRequest) -> Result<Blob> {
        Err(Error::new(ErrorKind::NotFound, format!("the connector cannot read {} again", request.id)))
    }

    /// Lists who belongs to the [audiences](crate::Document::audience), if the manifest has `permissions`. The host
    /// asks every few minutes, with the cursor of the last answer, and with none once for each reconcile. Leave out an
    /// audience whose members cannot all be read, and count it with [`report`](crate::report). There is no state here.
    fn audiences(_config: &Self::Config, _cursor: Option<&str>) -> Result<Membership> {
        Ok(Membership::default())
    }
}

/// A mistake in the config. The operator sees it whole, and the command exits with 2.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigError {
    /// Its place under `connector`, such as `feeds[2].url`.
    pub key: String,
    /// What is wrong and what to write instead.
    pub message: String,
}

impl ConfigError {
    /// A mistake at `key`.
    pub fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Error::new(ErrorKind::NotConfigured, format!("{}: {}", error.key, error.message))
    }
}

/// The unit of parallelism, error isolation and resume: a channel, a mailbox, a feed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition {
    /// The same in every refresh.
    pub id: String,
    /// What the operator's terminal calls it.
    pub name: String,
    /// The setting it comes from, by which diagnostics name it.
    pub config_key: Option<String>,
    /// How much work it is, for the time estimate.
    pub size: Option<u64>,
    pub(crate) data: String,
}

impl Partition {
    /// A partition that is named after its id.
    pub fn new(id: impl Into<String>) -> Self {
        let id = id.into();
        Self { name: id.clone(), id, config_key: None, size: None, data: String::new() }
    }

    /// Sets what the operator's terminal calls it.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Sets the setting it comes from, such as `feeds[2]`.
    pub fn config_key(mut self, key: impl Into<String>) -> Self {
        self.config_key = Some(key.into());
        self
    }

    /// Sets how much work it is, in any unit that all partitions share.
    pub fn size(mut self, size: u64) -> Self {
        self.size = Some(size);
        self
    }

    /// Attaches what its sync reads with [`SyncRun::data`].
    pub fn data(mut self, data: &impl Serialize) -> Result<Self> {
        self.data = serde_json::to_string(data)?;
        Ok(self)
    }
}

/// What a refresh is to sync.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The partitions to sync.
    pub partitions: Vec<Partition>,
    /// Known partitions that are certainly deleted or excluded.
    pub gone: Vec<String>,
    pub(crate) shared: String,
}

impl Plan {
    /// A plan to sync these partitions. A known one that is not among them is kept and reported as orphaned.
    pub fn new(partitions: impl IntoIterator<Item = Partition>) -> Self {
        Self { partitions: partitions.into_iter().collect(), ..Self::default() }
    }

    /// Confirms that these partitions are deleted or excluded, so that their documents go.
    /// Lost access looks the same as deletion: when in doubt, leave the partition out.
    pub fn gone(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.gone.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Attaches what every sync reads with [`SyncRun::shared`].
    pub fn shared(mut self, shared: &impl Serialize) -> Result<Self> {
        self.shared = serde_json::to_string(shared)?;
        Ok(self)
    }
}

pub(crate) fn manifest<C: Connector>() -> String {
    // The host explains a manifest that is not an object better than a trap here could.
    let Ok(Value::Object(mut manifest)) = serde_json::from_str(C::MANIFEST) else {
        return C::MANIFEST.to_owned();
    };
    let settings =
        schemars::generate::SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<C::Config>();
    manifest.entry("configSchema").or_insert(schema.to_value());
    Value::Object(manifest).to_string()
}

pub(crate) fn parse_config<C: Connector>(json: &str) -> Result<C::Config, ConfigError> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
        let key = error.path().to_string();
        let message = error.inner().to_string();
        // The position is one in the host's copy of the config, not in the operator's file.
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        ConfigError::new(key.trim_start_matches('.'), message)
    })
}

pub(crate) fn check<C: Connector>(json: &str) -> Result<(), ConfigError> {
    C::check(&parse_config::<C>(json)?)
}

pub(crate) fn sync<C: Connector>(json: &str, mut run: SyncRun) -> Result<()> {
    let outcome = C::sync(&parse_config::<C>(json)?, &mut run);
    // Documents read before a failure are still delivered.
    run.flush();
    outcome
}
