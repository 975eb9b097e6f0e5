//! What a manifest asks for, in plain words. `connector update` compares these lines, so each holds all of its need.

use autorag_engine::model::{
    manifest::{
        Argument, CommandNeed, Credential, Filled, HttpNeed, MailNeed, MailProvider, Manifest, OAuthProvider, Route,
        When,
    },
    text::one_line,
};
use serde_json::Value;

/// One line for each thing that the connector may do, to follow "It may".
pub fn describe(manifest: &Manifest) -> Vec<String> {
    describe_beside(manifest, &[])
}

/// The same for comparing with another version. The routes that its `other` needs have too get a line of their own,
/// which is the same for both.
pub(crate) fn describe_beside(manifest: &Manifest, other: &[HttpNeed]) -> Vec<String> {
    let needs = &manifest.needs;
    let mut lines = Vec::new();
    for need in &needs.files {
        lines.push(format!(
            "read the files or folders that you name in `{}`{}",
            need.config.as_str(),
            condition(&need.when)
        ));
    }
    for need in &needs.http {
        let same_place = other.iter().filter(|other| requests(other, &[]) == requests(need, &[]));
        let known: Vec<&Route> = same_place.flat_map(|other| &other.allow).collect();
        let (mut shared, own): (Vec<&Route>, Vec<&Route>) = need.allow.iter().partition(|route| known.contains(route));
        shared.sort_by_key(|route| (&route.path, &route.method));
        lines.extend([shared, own].iter().filter(|routes| !routes.is_empty()).map(|routes| requests(need, routes)));
    }
    lines.dedup();
    lines.extend(needs.commands.iter().flat_map(|(program, need)| commands(program, need)));
    lines.extend(needs.mail.iter().map(mail));
    lines.extend(needs.mail.iter().flat_map(|need| &need.providers).flat_map(mail_provider));
    lines.extend(needs.credentials.iter().flat_map(|(name, credential)| secret(name, credential)));
    lines.extend(
        needs
            .extraction
            .iter()
            .map(|need| format!("have the host turn the files that it delivers into text{}", condition(&need.when))),
    );
    if needs.timezone {
        lines.push("know this machine's time zone".to_owned());
    }
    let reaches_its_own_choice = needs.http.iter().any(|need| need.public || need.url.is_some())
        || needs.mail.iter().any(|need| !need.providers.is_empty());
    let sources = needs.files.len() + needs.http.len() + needs.commands.len() + needs.mail.iter().len();
    if reaches_its_own_choice && sources > 1 {
        lines.push("pass on what it reads from one of these, inside its requests to another".to_owned());
    }
    lines.iter().map(|line| one_line(line)).collect()
}

fn commands(program: &str, need: &CommandNeed) -> Vec<String> {
    let variables = need.env.iter().map(|name| format!("${name}")).collect::<Vec<_>>().join(", ");
    let variables = if variables.is_empty() { variables } else { format!(", passing it {variables}") };
    let when = condition(&need.when);
    let start = format!(
        "start `{program}`, or the program that you name in `{}`, OUTSIDE THE SANDBOX and with your rights{variables}{when}",
        need.path_key
    );
    let line = |template: &Vec<Argument>| {
        format!("run `{program}{}`{when}", template.iter().map(argument).collect::<String>())
    };
    std::iter::once(start).chain(need.templates.values().map(line)).collect()
}

fn argument(argument: &Argument) -> String {
    // Quoted, a literal cannot pass for several, or for a part that the operator fills.
    let literal = |text: &String| {
        let is_plain = !text.is_empty()
            && text.chars().all(|character| character.is_ascii_alphanumeric() || "-_=.,:/@+".contains(character));
        if is_plain { text.clone() } else { format!("{text:?}") }
    };
    let Filled { flag, slot, config, default, optional, when } = match argument {
        Argument::Literal(text) => return format!(" {}", literal(text)),
        Argument::Filled(filled) => filled,
    };
    let default = default.as_ref().map(|default| format!(", else {}", literal(default))).unwrap_or_default();
    let value = match (config, slot) {
        (Some(key), Some(_)) => Some(format!("<a path below your {}{default}>", key.as_str())),
        (Some(key), None) => Some(format!("<your {}{default}>", key.as_str())),
        (None, Some(slot)) => Some(format!("<any {slot}>")),
        (None, None) => None,
    };
    let words = flag.iter().cloned().chain(value).collect::<Vec<_>>().join(" ");
    if *optional || when.is_some() {
        format!(" [{words}{}]", condition(when).replace('`', ""))
    } else {
        format!(" {words}")
    }
}

fn mail(need: &MailNeed) -> String {
    let token = need.credential.as_ref().map(|name| format!(" or with the secret `{name}`")).unwrap_or_default();
    let scopes =
        need.scopes.as_ref().map(|scopes| format!(" (OAuth scopes: {})", scopes.join(", "))).unwrap_or_default();
    format!(
        "read, and not change, all mail of the IMAP account that you name in `host` and `user`; the host logs in with \
         the password that `passwordEnv` or `passwordFile` names{token}{scopes}{}",
        condition(&need.when)
    )
}

fn mail_provider(MailProvider { host, domains, oauth, .. }: &MailProvider) -> Vec<String> {
    let domains = domains.join(", ");
    let login =
        format!("have the host send your password or token to {host}, without `host` and for a `user` at {domains}");
    let tokens = oauth.iter().flat_map(|provider| oauth_login(&format!("the token for {host}"), provider));
    [login].into_iter().chain(tokens).collect()
}

fn secret(name: &str, credential: &Credential) -> Vec<String> {
    let default =
        credential.env.as_ref().map(|variable| format!(", or else the one in ${variable}")).unwrap_or_default();
    let mut lines = vec![format!(
        "have the host use, without showing it, the secret `{name}` that `{name}Env` or `{name}File` names{default}"
    )];
    lines.extend(credential.oauth.iter().flat_map(|provider| oauth_login(&format!("`{name}`"), provider)));
    lines
}

fn oauth_login(token: &str, provider: &OAuthProvider) -> Vec<String> {
    let place =
        |url: &Option<String>| url.as_deref().map_or("the address that you name in `oauth`".to_owned(), address);
    let scopes = if provider.scopes.is_empty() { "no scope".to_owned() } else { provider.scopes.join(", ") };
    let params: String = provider.params.iter().map(|(name, value)| format!(", with {name}={value}")).collect();
    let (consent, issuer) = (place(&provider.auth_url), place(&provider.token_url));
    let mut lines = vec![
        format!("get {token} by OAuth, if you set `oauth`: you consent at {consent} to {scopes}{params}"),
        format!("have the host send your OAuth client's secret and your login to {issuer}"),
    ];
    lines.extend(
        provider
            .revoke_url
            .iter()
            .map(|url| format!("have the host send your login to {}, when you log out", address(url))),
    );
    lines
}

fn requests(need: &HttpNeed, allowed: &[&Route]) -> String {
    let named = need.config.as_ref().map(|key| format!("the address that you name in `{}`", key.as_str()));
    let place = match (named, &need.url) {
        (Some(named), Some(url)) => format!("{}, or {named}", address(url)),
        (Some(named), None) => named,
        (None, Some(url)) => address(url),
        (None, None) => {
            return format!("send GET requests to any public address, without credentials{}", condition(&need.when));
        }
    };
    let routes: Vec<String> = allowed.iter().map(|route| String::from((*route).clone())).collect();
    let extent = if need.whole_origin { "anywhere at the host of" } else { "below" };
    let secret = need.credential.as_ref().map(|name| format!(", with the secret `{name}`")).unwrap_or_default();
    let writes = allowed.iter().any(|route| !matches!(route.method.as_str(), "GET" | "HEAD"));
    let effect = match (
        writes,
        need.read_only_post && allowed.iter().all(|route| matches!(route.method.as_str(), "GET" | "HEAD" | "POST")),
    ) {
        (false, _) => "",
        (true, true) => " (its author says that those POSTs only read)",
        (true, false) => " (THESE CAN CHANGE DATA THERE)",
    };
    format!("send {} {extent} {place}{secret}{}{effect}", routes.join(", "), condition(&need.when))
}

/// The address as it would be dialled, so that `https://bank.example@other.example` and look-alike letters show.
fn address(written: &str) -> String {
    let dialled = |url: url::Url| format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    url::Url::parse(written).map_or_else(|_| written.to_owned(), dialled)
}

fn condition(when: &Option<When>) -> String {
    let Some(when) = when else { return String::new() };
    let list = |values: &[Value]| {
        let words: Vec<String> =
            values.iter().map(|value| if value.is_null() { "unset".to_owned() } else { value.to_string() }).collect();
        words.join(" or ")
    };
    let tests =
        [when.one_of.as_deref().map(list), (!when.not_in.is_empty()).then(|| format!("not {}", list(&when.not_in)))];
    format!(", when `{}` is {}", when.config.as_str(), tests.into_iter().flatten().collect::<Vec<_>>().join(" and "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(needs: Value) -> Vec<String> {
        describe(
            &Manifest::parse(&json!({"name": "a", "version": "1", "description": "A.", "needs": needs}).to_string())
                .unwrap(),
        )
    }

    #[test]
    fn a_command_is_shown_with_every_argument() {
        let full = json!({"flag": "--full", "when": {"config": "deep", "in": [true]}});
        let template = json!(["cat", "a b", {"config": "remote", "slot": "path"}, {"flag": "-n", "slot": "count", "optional": true}, full]);
        assert_eq!(
            lines(
                json!({"commands": {"tool": {"install": "get it", "env": ["TOOL_*"], "templates": {"cat": template}}}})
            ),
            [
                "start `tool`, or the program that you name in `binaryPath`, OUTSIDE THE SANDBOX and with your rights, passing it $TOOL_*",
                "run `tool cat \"a b\" <a path below your remote> [-n <any count>] [--full, when deep is true]`",
            ]
        );
    }

    #[test]
    fn mail_and_oauth_show_where_a_login_goes() {
        let oauth = json!({"authUrl": "https://id.test/auth", "tokenUrl": "https://id.test@other.test/token", "scopes": ["read"]});
        let lines = lines(json!({
            "mail": {"credential": "token", "scopes": ["imap"], "when": {"config": "backend", "in": ["imap", null]}},
            "credentials": {"token": {"scheme": "oauth", "env": "A_TOKEN", "oauth": oauth}},
        }));
        assert!(
            lines[0].ends_with("or with the secret `token` (OAuth scopes: imap), when `backend` is \"imap\" or unset"),
            "{lines:#?}"
        );
        assert!(lines[1].ends_with("or else the one in $A_TOKEN"));
        assert!(lines[2].ends_with("you consent at https://id.test/auth to read"));
        assert!(lines[3].ends_with("your login to https://other.test/token"));
    }

    #[test]
    fn writing_and_passing_on_are_pointed_out() {
        let lines =
            lines(json!({"files": [{"config": "path"}], "http": [{"url": "https://a.test/v1/", "allow": ["PUT /x"]}]}));
        assert_eq!(lines[1], "send PUT /x below https://a.test/v1 (THESE CAN CHANGE DATA THERE)");
        assert!(lines[2].starts_with("pass on what it reads"));
    }
}
