use std::{io::Write, time::Duration};

use autorag_engine::{
    StoreError,
    model::{text::one_line, time::Timestamp},
    workspaces_of_broken_config,
};
use autorag_server::{Issuer, Token, Tokens};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, BOLD, DOUBTFUL, Failure, Outcome},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token for the profile that --profile names, or the person that --as does, and print it this once
    Create {
        /// The person or program that it is for
        #[arg(value_parser = name)]
        name: String,
        /// How long it lasts: a number with s, m, h, d or w, or `never`
        #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = lifetime)]
        expires: Lifetime,
        /// Make it the operator's: it reads by datasourceAccess, and sees and refreshes every datasource
        #[arg(long)]
        operator: bool,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token, or all of one person's
    Revoke {
        #[arg(value_name = "ID|NAME|EMAIL")]
        target: String,
    },
}

#[derive(Clone)]
pub struct Lifetime(Option<Duration>);

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let failed =
            |error: StoreError| Failure::Failed(format!("the tokens cannot be read or written: {}", error.advice()));
        match self {
            Self::Create { name, expires, operator } => {
                let (engine, profile) = (global.engine()?, global.profile.as_deref());
                if operator == profile.is_some() {
                    let advice = "say what the token may see, with --profile NAME, --as EMAIL or --operator";
                    return Err(Failure::Usage(advice.to_owned()));
                }
                engine.claim_workspace()?;
                global.person.iter().try_for_each(|address| engine.workspace().person(address).map(drop))?;
                let (token, secret) = Tokens::of(&engine)
                    .create(&name, &global.caller().role, Issuer::Operator, expires.0)
                    .map_err(failed)?;
                if global.json {
                    let mut answer = json!(token);
                    answer["token"] = secret.into();
                    output::json(&answer)?;
                } else {
                    writeln!(output::stdout(), "{secret}")?;
                    let Token { id, name, expires_at, .. } = token;
                    output::note(format_args!("Token {id} for {name}. Expires: {}.", date(expires_at)));
                    output::note("Only its hash is kept, so copy it now.");
                }
            }
            Self::List => {
                let (mut listed, mut damaged) = (Vec::new(), Vec::new());
                for tokens in in_use(global)? {
                    let (sound, unreadable) = tokens.list().map_err(failed)?;
                    listed.extend(sound);
                    damaged.extend(unreadable);
                }
                for hash in damaged {
                    output::note(format_args!(
                        "{DOUBTFUL}warning:{DOUBTFUL:#} the token {hash} cannot be read and admits nobody"
                    ));
                }
                print(&listed, "tokens", global)?;
            }
            Self::Revoke { target } => {
                let mut revoked = Vec::new();
                for tokens in in_use(global)? {
                    revoked.extend(tokens.revoke(target.trim()).map_err(failed)?);
                }
                if revoked.is_empty() {
                    let advice = "no token has that id or name; `autorag-host token list` shows them";
                    return Err(Failure::Failed(advice.to_owned()));
                }
                if !global.json {
                    output::note("Revoked:");
                }
                print(&revoked, "revoked", global)?;
            }
        }
        Ok(true)
    }
}

/// The tokens that `serve` takes. A mistake in the config does not stop a running `serve`, so it must not stop this.
fn in_use(global: &Global) -> Result<Vec<Tokens>, Failure> {
    let loaded = global.engine();
    // Without its file, the home config is loaded as an empty one.
    if let Ok(engine) = &loaded
        && engine.config().paths.config_file.as_ref().is_some_and(|file| file.exists())
    {
        return Ok(vec![Tokens::of(engine)]);
    }
    let workspaces = workspaces_of_broken_config(global.config.as_deref(), global.workspace.as_deref())?;
    match loaded {
        Err(mistake) if workspaces.is_empty() => return Err(mistake.into()),
        Err(mistake) => {
            output::note(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {}", output::printable(&mistake.to_string())));
        }
        Ok(_) => {}
    }
    Ok(workspaces.iter().map(|workspace| Tokens::in_workspace(workspace)).collect())
}

fn print(tokens: &[Token], key: &str, global: &Global) -> std::io::Result<()> {
    if global.json {
        return output::json(&json!({key: tokens}));
    }
    let profile = |token: &Token| {
        let person = token.person.as_ref().map(|address| format!(", as {address}")).unwrap_or_default();
        one_line(&format!("{}{person}", token.profile.as_deref().unwrap_or("(operator)")))
    };
    let names = tokens.iter().map(|token| token.name.chars().count()).fold("name".len(), usize::max);
    let profiles = tokens.iter().map(|token| profile(token).chars().count()).fold("profile".len(), usize::max);
    let mut out = output::stdout();
    writeln!(
        out,
        "{BOLD}{:<12}  {:<names$}  {:<profiles$}  {:<16}  expires{BOLD:#}",
        "id", "name", "profile", "created"
    )?;
    for token in tokens {
        let (name, profile) = (one_line(&token.name), profile(token));
        let (created, expires) = (date(token.created_at), date(token.expires_at));
        let expired = if token.expired { " (expired)" } else { "" };
        writeln!(out, "{}  {name:<names$}  {profile:<profiles$}  {created}  {expires}{expired}", token.id)?;
    }
    Ok(())
}

fn date(time: Option<Timestamp>) -> String {
    time.map_or("never".to_owned(), |time| time.local("%Y-%m-%d %H:%M"))
}

fn name(text: &str) -> Result<String, &'static str> {
    Some(one_line(text)).filter(|name| (1..=100).contains(&name.chars().count())).ok_or("give 1 to 100 characters")
}

fn lifetime(text: &str) -> Result<Lifetime, &'static str> {
    if text == "never" {
        return Ok(Lifetime(None));
    }
    crate::args::duration(text)
        .map(|lifetime| Lifetime(Some(lifetime)))
        .map_err(|_| "give a duration such as 12h or 90d, or `never`")
}
