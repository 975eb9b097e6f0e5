//! Personal bearer tokens.
//!
//! Each is one file, named by the SHA-256 of its secret and read at each request. So the secret is stored nowhere,
//! making and revoking need no lock, and both are in effect at once.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use autorag_engine::{
    model::{
        config::Config,
        time::{Timestamp, rfc3339},
    },
    sha256,
};
use serde::{Deserialize, Serialize};

/// Lets people, and scanners for leaked secrets, tell what a token is.
const PREFIX: &str = "arh_";

/// An id is this much of the hash.
const ID_LENGTH: usize = 12;

/// The tokens of one workspace.
#[derive(Clone, Debug)]
pub struct Tokens {
    folder: PathBuf,
}

/// What is known of a token, which is not its secret.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Token {
    /// Names it in lists and in the audit log.
    pub id: String,
    /// The person or program that it was made for.
    pub name: String,
    /// The profile that it selects. An operator's token has none.
    pub profile: Option<String>,
    /// When it was made.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
    /// When it stops working, if ever.
    #[serde(serialize_with = "rfc3339")]
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// Whether it has.
    pub expired: bool,
}

/// A token's file. Nothing is optional, so that a damaged one cannot pass for the operator's or for a lasting one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    name: String,
    #[serde(deserialize_with = "Option::deserialize")]
    profile: Option<String>,
    created_at: Timestamp,
    #[serde(deserialize_with = "Option::deserialize")]
    expires_at: Option<Timestamp>,
}

impl Tokens {
    /// The tokens in a config's workspace. Nothing is read or created until they are used.
    pub fn of(config: &Config) -> Self {
        Self::in_workspace(&config.workspace)
    }

    /// The same, for when there is no sound config.
    pub fn in_workspace(workspace: &Path) -> Self {
        Self { folder: workspace.join(".autorag/tokens") }
    }

    /// Makes a token, and answers with it and its secret. Without a profile it is the operator's.
    pub fn create(&self, name: &str, profile: Option<&str>, lifetime: Option<Duration>) -> io::Result<(Token, String)> {
        let created_at = Timestamp::now();
        let end = |lifetime: Duration| {
            let millis = i64::try_from(lifetime.as_millis()).ok().and_then(|it| it.checked_add(created_at.millis()));
            millis.and_then(Timestamp::from_millis).ok_or_else(|| io::Error::other("it would outlast the year 9999"))
        };
        let expires_at = lifetime.map(end).transpose()?;
        let saved = Saved { name: name.to_owned(), profile: profile.map(str::to_owned), created_at, expires_at };
        let secret = new_secret()?;
        let hash = sha256(secret.as_bytes());

        autorag_platform::create_private_folder(&self.folder)?;
        autorag_platform::write_atomically(&self.file(&hash), &serde_json::to_vec(&saved)?)?;
        self.sync();
        Ok((saved.into_token(&hash), secret))
    }

    /// All tokens, oldest first, and the files among them that cannot be read and so admit nobody.
    pub fn list(&self) -> io::Result<(Vec<Token>, Vec<PathBuf>)> {
        let (mut tokens, mut damaged) = (Vec::new(), Vec::new());
        for (hash, file) in self.files()? {
            match read(&file) {
                Ok(saved) => tokens.push(saved.into_token(&hash)),
                Err(_) => damaged.push(file),
            }
        }
        tokens.sort_by_key(|token| token.created_at);
        Ok((tokens, damaged))
    }

    /// Ends the token with this id, or all that were made for this name, and answers with them.
    pub fn revoke(&self, id_or_name: &str) -> io::Result<Vec<Token>> {
        let mut revoked = Vec::new();
        for (hash, file) in self.files()? {
            let token = read(&file).map(|saved| saved.into_token(&hash));
            if let Some(token) = token.ok().filter(|token| token.id == id_or_name || token.name == id_or_name) {
                fs::remove_file(file)?;
                revoked.push(token);
            }
        }
        self.sync();
        Ok(revoked)
    }

    /// The token whose secret has this hash, expired or not.
    pub(crate) fn find(&self, hash: &str) -> io::Result<Option<Token>> {
        match read(&self.file(hash)) {
            Ok(saved) => Ok(Some(saved.into_token(hash))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn file(&self, hash: &str) -> PathBuf {
        self.folder.join(format!("{hash}.json"))
    }

    fn files(&self) -> io::Result<Vec<(String, PathBuf)>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<io::Result<Vec<_>>>()?,
        };
        let named = |entry: fs::DirEntry| {
            let hash = entry.file_name().to_str()?.strip_suffix(".json")?.to_owned();
            (hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| (hash, entry.path()))
        };
        Ok(entries.into_iter().filter_map(named).collect())
    }

    /// Keeps a power cut from bringing a revoked token back. Not every system can sync a folder.
    fn sync(&self) {
        let _ = autorag_platform::sync_folder(&self.folder);
    }
}

impl Saved {
    fn into_token(self, hash: &str) -> Token {
        let Self { name, profile, created_at, expires_at } = self;
        let expired = expires_at.is_some_and(|end| end <= Timestamp::now());
        Token { id: hash[..ID_LENGTH].to_owned(), name, profile, created_at: Some(created_at), expires_at, expired }
    }
}

fn read(file: &Path) -> io::Result<Saved> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

/// 192 random bits, which need no slow hash.
pub(crate) fn new_secret() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes.iter().fold(PREFIX.to_owned(), |secret, byte| format!("{secret}{byte:02x}")))
}

#[test]
fn a_file_that_lost_a_field_admits_nobody() {
    let folder = tempfile::tempdir().unwrap();
    let tokens = Tokens { folder: folder.path().join("tokens") };
    let (token, secret) = tokens.create("mira", Some("agent"), Some(Duration::from_secs(60))).unwrap();
    let hash = sha256(secret.as_bytes());
    assert_eq!(tokens.find(&hash).unwrap().unwrap().id, token.id);

    let whole: serde_json::Value = serde_json::from_slice(&fs::read(tokens.file(&hash)).unwrap()).unwrap();
    for field in ["profile", "expiresAt"] {
        let mut damaged = whole.clone();
        damaged.as_object_mut().unwrap().remove(field).unwrap();
        fs::write(tokens.file(&hash), damaged.to_string()).unwrap();
        assert!(tokens.find(&hash).is_err(), "{field}");
        assert_eq!(tokens.list().unwrap().1, [tokens.file(&hash)]);
    }
}
