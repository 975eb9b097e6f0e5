//! Talking to the OpenID Connect provider. `openidconnect` checks signatures, issuer, audience, nonce and expiry.

use std::{collections::BTreeSet, io, time::Duration};

use autorag_engine::{
    Login,
    model::{
        audience::{folded, is_address},
        config::{OidcConfig, secret_variable},
        loopback::is_loopback,
        time::Timestamp,
    },
};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope, SubjectIdentifier, TokenResponse,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreErrorResponseType, CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata, CoreTokenResponse,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: usize = 4 << 20;
const GOOGLE: &str = "https://accounts.google.com";

/// Why a person is not let in. The text is for the log, and holds no secret.
#[derive(Debug)]
pub(crate) enum Refusal {
    /// The provider cannot be asked just now, or our client is set up wrongly.
    Unavailable(String),
    /// The provider does not vouch for them, or its answer is not to be believed.
    Rejected(String),
    /// They have no verified address at one of our domains.
    Unverified,
}

/// What a browser keeps between leaving for the provider and coming back.
#[derive(Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
    pub began_at: Timestamp,
}

/// A login, and the token with which it can be confirmed later.
pub(crate) struct Vouched {
    pub login: Login,
    pub refresh_token: Option<String>,
}

/// The claims that the standard does not name, such as groups.
#[derive(Debug, Serialize, Deserialize)]
struct Further {
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl AdditionalClaims for Further {}

pub(crate) struct Provider<'a> {
    config: &'a OidcConfig,
    client: CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>,
    scopes: Vec<String>,
}

impl<'a> Provider<'a> {
    /// Reads the provider's addresses and keys. Logins are rare, so they are never cached and never out of date.
    pub(crate) fn discover(config: &'a OidcConfig) -> Result<Self, Refusal> {
        let unset = |name| Refusal::Unavailable(format!("set {name}, which people.oidc.clientSecretEnv names"));
        let secret = config.client_secret_env.as_ref().map(|name| secret_variable(name).ok_or_else(|| unset(name)));
        let secret = secret.transpose()?.map(ClientSecret::new);
        let issuer = IssuerUrl::new(config.issuer.clone()).map_err(unavailable)?;
        let metadata = CoreProviderMetadata::discover(&issuer, &send).map_err(unavailable)?;
        let scopes = metadata.scopes_supported().into_iter().flatten().map(|scope| scope.to_string()).collect();
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(metadata, ClientId::new(config.client_id.clone()), secret)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody });
        Ok(Self { config, client, scopes })
    }

    /// The address at which a person signs in, and what their browser has to bring back.
    pub(crate) fn begin(self, callback: String) -> Result<(String, Attempt), Refusal> {
        let client = self.client.set_redirect_uri(RedirectUrl::new(callback).map_err(unavailable)?);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let offered = ["groups", "offline_access"].into_iter().filter(|name| self.scopes.iter().any(|it| it == name));
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(["email"].into_iter().chain(offered).map(|name| Scope::new(name.to_owned())))
            .set_pkce_challenge(challenge);
        // A refresh token is how we learn that someone has left. The standard gives one only after a consent. Google
        // has its own word for it, and Microsoft would ask an administrator each time.
        let is_google = self.config.issuer == GOOGLE;
        if is_google {
            request = request.add_extra_param("access_type", "offline");
        }
        if is_google
            || self.scopes.iter().any(|it| it == "offline_access") && !self.config.issuer.contains(".microsoftonline.")
        {
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state, nonce) = request.url();
        let (state, nonce, verifier) = (state.into_secret(), nonce.secret().clone(), verifier.into_secret());
        Ok((url.into(), Attempt { state, nonce, verifier, began_at: Timestamp::now() }))
    }

    /// Trades the code that the browser has brought for a login.
    pub(crate) fn finish(mut self, callback: String, code: String, attempt: Attempt) -> Result<Vouched, Refusal> {
        self.client = self.client.set_redirect_uri(RedirectUrl::new(callback).map_err(unavailable)?);
        let request = self.client.exchange_code(AuthorizationCode::new(code)).map_err(unavailable)?;
        let answer =
            request.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier)).request(&send).map_err(refused)?;
        let claims = self.id_claims(&answer, Some(&Nonce::new(attempt.nonce)))?;
        let subject = claims["sub"].as_str().ok_or_else(|| Refusal::Rejected("there is no ID token".to_owned()))?;
        let login = self.login(&answer, subject, &claims)?;
        Ok(Vouched { login, refresh_token: answer.refresh_token().map(|token| token.secret().clone()) })
    }

    /// Asks whether it still vouches for a person. `keep` is given the refresh token to use next time, come what may.
    pub(crate) fn confirm(&self, subject: &str, token: String, keep: impl FnOnce(String)) -> Result<Login, Refusal> {
        let token = RefreshToken::new(token);
        let request = self.client.exchange_refresh_token(&token).map_err(unavailable);
        let answer = request.and_then(|request| request.request(&send).map_err(refused));
        keep(answer.as_ref().ok().and_then(|answer| answer.refresh_token()).unwrap_or(&token).secret().clone());
        let answer = answer?;
        let claims = self.id_claims(&answer, None)?;
        if claims["sub"].as_str().is_some_and(|other| other != subject) {
            return Err(Refusal::Rejected("the ID token is another person's".to_owned()));
        }
        self.login(&answer, subject, &claims)
    }

    /// The verified claims of the ID token, or null if there is none. That of a refresh has no nonce of its own.
    fn id_claims(&self, answer: &CoreTokenResponse, nonce: Option<&Nonce>) -> Result<Value, Refusal> {
        type Token = IdToken<Further, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;
        let Some(token) = answer.id_token() else { return Ok(Value::Null) };
        let token: Token = token.to_string().parse().map_err(unavailable)?;
        let verifier = self.client.id_token_verifier();
        let claims = match nonce {
            Some(nonce) => token.claims(&verifier, nonce),
            None => token.claims(&verifier, |_: Option<&Nonce>| Ok(())),
        };
        Ok(json!(claims.map_err(|error| Refusal::Rejected(autorag_net::causes(&error)))?))
    }

    fn login(&self, answer: &CoreTokenResponse, subject: &str, of_token: &Value) -> Result<Login, Refusal> {
        let groups_claim = self.config.groups_claim.as_deref().unwrap_or("groups");
        // Many providers keep all but the subject out of the ID token.
        let mut of_user = Value::Null;
        if of_token["email"].is_null() || of_token[groups_claim].is_null() {
            let expected = Some(SubjectIdentifier::new(subject.to_owned()));
            if let Ok(request) = self.client.user_info(answer.access_token().clone(), expected) {
                of_user = json!(request.request::<Further, CoreGenderClaim, _>(&send).map_err(unavailable)?);
            }
        }
        let address = [of_token, &of_user].into_iter().find_map(|claims| verified_address(self.config, claims));
        let listed = [of_token, &of_user].into_iter().map(|claims| &claims[groups_claim]).find(|it| !it.is_null());
        let names = listed.into_iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        Ok(Login {
            address: address.ok_or(Refusal::Unverified)?,
            subject: (self.config.issuer.clone(), subject.to_owned()),
            groups: names.filter_map(Value::as_str).map(folded).collect::<BTreeSet<_>>(),
            confirmed_at: Timestamp::now(),
            is_refused: false,
            predecessors: 0,
        })
    }
}

/// The address in one set of claims, if the same set says that it is verified.
fn verified_address(config: &OidcConfig, claims: &Value) -> Option<String> {
    let address = folded(claims["email"].as_str()?);
    // Microsoft has a claim of its own. A Google account outlives the job whose address it has, unless it is the company's.
    let is_verified = claims["email_verified"] == true || claims["xms_edov"] == true;
    let is_managed = config.issuer != GOOGLE || claims["hd"].is_string() || address.ends_with("@gmail.com");
    Some(address).filter(|address| is_verified && is_managed && is_address(address) && config.admits(address))
}

fn unavailable(error: impl std::error::Error + 'static) -> Refusal {
    Refusal::Unavailable(autorag_net::causes(&error))
}

fn refused(
    error: RequestTokenError<io::Error, openidconnect::StandardErrorResponse<CoreErrorResponseType>>,
) -> Refusal {
    match &error {
        RequestTokenError::ServerResponse(answer) if *answer.error() == CoreErrorResponseType::InvalidGrant => {
            Refusal::Rejected(answer.to_string())
        }
        _ => unavailable(error),
    }
}

/// Sends one request, and follows no redirect.
fn send(request: HttpRequest) -> io::Result<HttpResponse> {
    let is_local = request.uri().host().is_some_and(is_loopback);
    if request.uri().scheme_str() != Some("https") && !is_local {
        return Err(io::Error::other("the provider names an address that is not https://"));
    }
    let exchange = async {
        let builder = autorag_net::client_builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none());
        let client = if is_local { builder.no_proxy() } else { builder }.build()?;
        let answer = client.execute(request.try_into()?).await?;
        let mut response = HttpResponse::default();
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        let body = autorag_net::read_body(answer, |size| size <= MAX_ANSWER_BYTES).await?;
        Ok::<_, reqwest::Error>(response.map(|_| body.unwrap_or_default()))
    };
    autorag_net::runtime().block_on(exchange).map_err(io::Error::other)
}

#[test]
fn only_a_verified_address_at_our_domain_counts() {
    let config = |issuer| {
        serde_json::from_value(json!({"issuer": issuer, "clientId": "c", "domains": ["Example.org"]})).unwrap()
    };
    for (issuer, claims, counts) in [
        ("https://id.example", json!({"email": "Ava@example.org", "email_verified": true}), true),
        ("https://id.example", json!({"email": "ava@example.org", "xms_edov": true}), true),
        ("https://id.example", json!({"email": "ava@example.org", "email_verified": false}), false),
        ("https://id.example", json!({"email": "ava@example.org"}), false),
        ("https://id.example", json!({"preferred_username": "ava@example.org", "email_verified": true}), false),
        ("https://id.example", json!({"email": "ava@notexample.org", "email_verified": true}), false),
        ("https://id.example", json!({"email": "ava@other.example@example.org", "email_verified": true}), false),
        (GOOGLE, json!({"email": "ava@example.org", "email_verified": true, "hd": "example.org"}), true),
        (GOOGLE, json!({"email": "ava@example.org", "email_verified": true}), false),
    ] {
        assert_eq!(
            verified_address(&config(issuer), &claims),
            counts.then(|| "ava@example.org".to_owned()),
            "{claims}"
        );
    }
}
