//! Bearer tokens.
//!
//! Each is one record, named by the SHA-256 of its secret and read at each request. So the secret is stored nowhere,
//! making and revoking need no lock, and both are in effect at once, on every host of a cluster.

use std::{io, path::Path, time::Duration};

use autorag_engine::{
    Engine, Records, Role, StoreError,
    model::{
        audience::folded,
        config::StoreBackend,
        time::{Timestamp, rfc3339},
    },
    sha256,
};
use serde::{Deserialize, Serialize};

/// Lets people, and scanners for leaked secrets, tell what a token is.
const PREFIX: &str = "arh_";

/// An id is this much of the hash.
const ID_LENGTH: usize = 12;

/// The tokens of one workspace, and of its cluster.
#[derive(Clone)]
pub struct Tokens {
    /// New ones go to the last. Those that a host made before it joined a cluster stay its own, but people's end, since
    /// their logins are not in the cluster.
    places: Vec<Records>,
}

/// How a person's token came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Issuer {
    /// The operator made it, so it needs no login.
    Operator,
    /// A sign-in gave it to a browser.
    Session,
    /// The person made it for an agent.
    Person,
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
    /// The address of the person as whom it reads.
    pub person: Option<String>,
    /// Whether a sign-in gave it to a browser.
    pub is_session: bool,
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
    /// Whether it works only while the provider vouches for its person.
    #[serde(skip)]
    pub(crate) needs_login: bool,
}

/// A token's record. Nothing is optional, so that a damaged one cannot pass for the operator's or for a lasting one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    name: String,
    #[serde(deserialize_with = "Option::deserialize")]
    profile: Option<Holder>,
    created_at: Timestamp,
    #[serde(deserialize_with = "Option::deserialize")]
    expires_at: Option<Timestamp>,
}

/// A person stands inside `profile`, so that no reader can overlook them and give the token the whole profile.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Holder {
    Profile(String),
    Person { name: String, person: String, issuer: Issuer },
}

impl Tokens {
    /// The tokens of an engine's config. Nothing is read or created until they are used.
    pub fn of(engine: &Engine) -> Self {
        let mut tokens = Self::in_workspace(&engine.config().workspace);
        if engine.config().store.backend != StoreBackend::Embedded {
            tokens.places.push(engine.workspace().stores.records("tokens"));
        }
        tokens
    }

    /// Those in a workspace itself, for when there is no sound config.
    pub fn in_workspace(workspace: &Path) -> Self {
        Self { places: vec![Records::in_folder(&workspace.join(".autorag/tokens"))] }
    }

    /// Makes a token, and answers with it and its secret.
    pub fn create(
        &self,
        name: &str,
        role: &Role,
        issuer: Issuer,
        lifetime: Option<Duration>,
    ) -> Result<(Token, String), StoreError> {
        let created_at = Timestamp::now();
        let end = |lifetime: Duration| {
            let millis = i64::try_from(lifetime.as_millis()).ok().and_then(|it| it.checked_add(created_at.millis()));
            millis.and_then(Timestamp::from_millis).ok_or_else(|| io::Error::other("it would outlast the year 9999"))
        };
        let profile = match role.clone() {
            Role::Operator => None,
            Role::Profile(name) => Some(Holder::Profile(name)),
            Role::Person { address, profile } => Some(Holder::Person { name: profile, person: address, issuer }),
            Role::DefaultAgent => return Err(io::Error::other("a token needs a profile").into()),
        };
        let saved = Saved { name: name.to_owned(), profile, created_at, expires_at: lifetime.map(end).transpose()? };
        let secret = new_secret()?;
        let hash = sha256(secret.as_bytes());
        self.places[self.places.len() - 1].put(&hash, &saved)?;
        Ok((saved.into_token(&hash), secret))
    }

    /// All tokens, oldest first, and the hashes of those that cannot be read and so admit nobody.
    pub fn list(&self) -> Result<(Vec<Token>, Vec<String>), StoreError> {
        let (mut tokens, mut damaged) = (Vec::new(), Vec::new());
        for (index, place) in self.places.iter().enumerate() {
            for (hash, saved) in place.list::<Saved>()? {
                match saved {
                    Some(saved) => tokens.push(self.found_in(index, saved.into_token(&hash))),
                    None => damaged.push(hash),
                }
            }
        }
        tokens.sort_by_key(|token| token.created_at);
        Ok((tokens, damaged))
    }

    /// Ends the token with this id, or all of the person with this address, or all with this name that the operator
    /// made. It answers with them.
    pub fn revoke(&self, target: &str) -> Result<Vec<Token>, StoreError> {
        let address = Some(folded(target));
        self.revoke_where(|token| {
            token.id == target || token.person == address || token.name == target && !token.needs_login
        })
    }

    pub(crate) fn revoke_where(&self, is_to_go: impl Fn(&Token) -> bool) -> Result<Vec<Token>, StoreError> {
        let mut revoked = Vec::new();
        for place in &self.places {
            for (hash, saved) in place.list::<Saved>()? {
                if let Some(token) = saved.map(|saved| saved.into_token(&hash)).filter(&is_to_go) {
                    place.delete(&hash)?;
                    revoked.push(token);
                }
            }
        }
        Ok(revoked)
    }

    /// The token whose secret has this hash, expired or not.
    pub(crate) fn find(&self, hash: &str) -> Result<Option<Token>, StoreError> {
        for (index, place) in self.places.iter().enumerate() {
            if let Some(saved) = place.get::<Saved>(hash)? {
                return Ok(Some(self.found_in(index, saved.into_token(hash))));
            }
        }
        Ok(None)
    }

    fn found_in(&self, place: usize, token: Token) -> Token {
        let is_left_behind = token.person.is_some() && place + 1 < self.places.len();
        Token { expired: token.expired || is_left_behind, ..token }
    }
}

impl Token {
    /// Whom it stands for.
    pub fn role(&self) -> Role {
        match (self.profile.clone(), self.person.clone()) {
            (None, _) => Role::Operator,
            (Some(profile), None) => Role::Profile(profile),
            (Some(profile), Some(address)) => Role::Person { address, profile },
        }
    }
}

impl Saved {
    fn into_token(self, hash: &str) -> Token {
        let Self { name, profile, created_at, expires_at } = self;
        let (profile, person, issuer) = match profile {
            None => (None, None, Issuer::Operator),
            Some(Holder::Profile(name)) => (Some(name), None, Issuer::Operator),
            Some(Holder::Person { name, person, issuer }) => (Some(name), Some(person), issuer),
        };
        Token {
            id: hash[..ID_LENGTH].to_owned(),
            name,
            profile,
            person,
            is_session: issuer == Issuer::Session,
            created_at: Some(created_at),
            expires_at,
            expired: expires_at.is_some_and(|end| end <= Timestamp::now()),
            needs_login: issuer != Issuer::Operator,
        }
    }
}

/// 192 random bits, which need no slow hash.
pub(crate) fn new_secret() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes.iter().fold(PREFIX.to_owned(), |secret, byte| format!("{secret}{byte:02x}")))
}

#[test]
fn a_record_that_lost_a_field_admits_nobody() {
    let folder = tempfile::tempdir().unwrap();
    let tokens = Tokens::in_workspace(folder.path());
    let role = Role::Person { address: "mira@example.org".into(), profile: "team".into() };
    let (_, secret) = tokens.create("laptop", &role, Issuer::Person, Some(Duration::from_secs(60))).unwrap();
    let hash = sha256(secret.as_bytes());
    assert_eq!(tokens.find(&hash).unwrap().unwrap().role(), role);

    let whole: serde_json::Value = tokens.places[0].get(&hash).unwrap().unwrap();
    for (object, field) in [("", "profile"), ("", "expiresAt"), ("/profile", "person"), ("/profile", "issuer")] {
        let mut damaged = whole.clone();
        damaged.pointer_mut(object).unwrap().as_object_mut().unwrap().remove(field).unwrap();
        tokens.places[0].put(&hash, &damaged).unwrap();
        assert!(tokens.find(&hash).is_err(), "{field}");
        assert_eq!(tokens.list().unwrap().1, std::slice::from_ref(&hash));
    }
}
