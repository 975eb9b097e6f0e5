use std::{
    io::{self, IsTerminal, Write},
    process::Stdio,
    thread,
};

use autorag_engine::{
    Account,
    sandbox::oauth::{LoginError, Logout},
};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, BAD, DOUBTFUL, Failure, GOOD, Outcome, printable},
    prompt,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Consent in a browser, so that refreshes get their own access tokens
    Login {
        #[arg(value_name = "SKILL[/INSTANCE]")]
        name: String,
        /// Only print the consent page's address
        #[arg(long)]
        no_browser: bool,
    },
    /// Ask each provider whether its login still holds
    Status {
        /// What to check [default: all that use OAuth]
        #[arg(value_name = "SKILL[/INSTANCE]")]
        only: Vec<String>,
    },
    /// Revoke a login and delete it. What is indexed stays
    Logout {
        #[arg(value_name = "SKILL[/INSTANCE]")]
        name: String,
    },
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        match self {
            Self::Login { name, no_browser } => log_in(&engine.indexer().account(&name)?, no_browser, global.json),
            Self::Status { only } => status(&engine.indexer().accounts(&only)?, global.json),
            Self::Logout { name } => log_out(&engine.indexer().account(&name)?, global.json),
        }
    }
}

impl From<LoginError> for Failure {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::NotNeeded(_) => Self::Usage(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// Has the person consent in a browser, and answers with warnings.
pub(super) fn consent(Account { key, oauth, .. }: &Account, no_browser: bool) -> Result<Vec<String>, Failure> {
    let consent = oauth.begin_login()?;
    let name = printable(&key.to_string());
    output::note(format_args!("To let {name} read your account, open this page:\n\n{}\n", consent.url()));
    output::note("A browser on another machine ends on a page that cannot load. Paste that page's address here.");
    if !no_browser && io::stdin().is_terminal() {
        open_browser(consent.url());
    }
    Ok(prompt::while_reading(|pasted| consent.finish(pasted))?)
}

fn log_in(account: &Account, no_browser: bool, json: bool) -> Outcome {
    let (warnings, key) = (consent(account, no_browser)?, &account.key);
    let name = printable(&key.to_string());
    if json {
        output::json(&json!({"ok": true, "skill": key.skill, "instanceId": key.instance_id, "warnings": warnings}))?;
    } else {
        warnings.iter().for_each(|warning| warn(warning));
        writeln!(output::stdout(), "{name} is {GOOD}logged in{GOOD:#}; run `autorag-host refresh` to index it")?;
    }
    Ok(true)
}

/// If this fails, the address is on the terminal.
fn open_browser(url: &str) {
    let Some(mut opener) = autorag_platform::browser_opener(url) else { return };
    opener.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    thread::spawn(move || opener.status());
}

fn status(accounts: &[Account], json: bool) -> Outcome {
    let (mut ok, mut logins) = (true, Vec::new());
    for Account { key, oauth, .. } in accounts {
        let (flow, status) = (oauth.flow().name(), oauth.status());
        ok &= status.problem.is_none();
        if json {
            logins.push(json!({
                "skill": key.skill, "instanceId": key.instance_id, "ok": status.problem.is_none(), "flow": flow,
                "since": status.since, "scopes": status.scopes, "problem": status.problem,
            }));
            continue;
        }
        let verdict = match (&status.problem, status.since) {
            (Some(problem), _) => format!("{BAD}failed{BAD:#}: {}", printable(problem)),
            (None, Some(since)) => format!("{GOOD}logged in{GOOD:#} since {since}"),
            (None, None) => format!("{GOOD}ready{GOOD:#} ({flow})"),
        };
        writeln!(output::stdout(), "{:<24} {verdict}", printable(&key.to_string()))?;
    }
    if json {
        output::json(&json!({"ok": ok, "logins": logins}))?;
    } else if accounts.is_empty() {
        output::note("No datasource uses OAuth. docs/guide/auth.md says how to set connector.oauth.");
    }
    Ok(ok)
}

fn log_out(Account { key, oauth, .. }: &Account, json: bool) -> Outcome {
    let outcome = oauth.log_out()?;
    let (deleted, revoked) = (outcome != Logout::NotLoggedIn, outcome == Logout::Revoked);
    if outcome == Logout::Forgotten {
        warn("the provider did not confirm a revocation; remove the app's access in your account's settings");
    }
    if json {
        output::json(&json!({
            "ok": true, "skill": key.skill, "instanceId": key.instance_id, "deleted": deleted, "revoked": revoked,
        }))?;
    } else {
        let state = if deleted { "is logged out; what is indexed stays searchable" } else { "was not logged in" };
        writeln!(output::stdout(), "{} {state}", printable(&key.to_string()))?;
    }
    Ok(true)
}

fn warn(warning: &str) {
    output::note(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {}", printable(warning)));
}
