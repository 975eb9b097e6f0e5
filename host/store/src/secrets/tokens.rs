//! One pass over a text for private keys, and for the tokens that a vendor's prefix and length make unmistakable.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex::Regex;

use super::{is_random, keys, regex};

/// The prefixes of each kind of token, and what follows them. If that has a group, only the group is secret.
pub(super) const TOKENS: &[(&[&str], &str)] = &[
    // Our own.
    (&["arh_"], r"[0-9a-f]{48}\b"),
    (&["AGE-SECRET-KEY-1"], "[A-Z0-9]{58}"),
    // The opening line of a PEM key in Base64, as Kubernetes keeps it: PKCS #8, RSA, EC, OpenSSH.
    (&["LS0tLS1CRUdJTiB"], "(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZB)[A-Za-z0-9+/=]{60,}"),
    (&["otpauth://"], r"[^\s]{1,300}?[?&]secret=([A-Za-z2-7]{16,})"),
    // AWS, Azure, Google.
    (&["AKIA", "ASIA"], r"[A-Z0-9]{16}\b"),
    (&["aws_secret_access_key", "AWS_SECRET_ACCESS_KEY", "SecretAccessKey"], r#"[\\"' :=]{1,8}([A-Za-z0-9+/]{40})"#),
    (&["AccountKey="], "[A-Za-z0-9+/]{86}=="),
    (&["AIza"], r"[\w-]{35}"),
    (&["GOCSPX-"], r"[\w-]{28}"),
    (&["ya29."], r"[\w.-]{60,}"),
    // GitHub, GitLab, Atlassian, Linear, Notion.
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], "[A-Za-z0-9]{36,}"),
    (&["github_pat_"], r"\w{82,}"),
    (&["glpat-", "glrt-", "gldt-"], r"[\w-]{20,}(?:\.[\w.]{9,})?"),
    (&["ATATT3"], r"[\w=-]{100,}"),
    (&["lin_api_", "ntn_"], "[A-Za-z0-9]{40,}"),
    // Slack, Discord.
    (&["xox"], "[abceprs]-([0-9][A-Za-z0-9-]{30,})"),
    (&["xapp-"], "[0-9]-[A-Za-z0-9-]{30,}"),
    (&["hooks.slack.com/services/"], "T[A-Z0-9]{8,12}/B[A-Z0-9]{8,12}/([A-Za-z0-9]{24})"),
    (&["/api/webhooks/"], r"[0-9]{17,20}/([\w-]{60,})"),
    // Anthropic, OpenAI, OpenRouter, Hugging Face, Groq.
    (&["sk-"], r"(?:ant|proj|svcacct|admin|or-v1)-([\w-]{60,})|[A-Za-z0-9]{48}\b"),
    (&["hf_"], r"[A-Za-z0-9]{34}\b"),
    (&["gsk_"], r"[A-Za-z0-9]{52}\b"),
    // npm, PyPI, RubyGems, Docker Hub.
    (&["npm_"], r"[A-Za-z0-9]{36}\b"),
    (&["pypi-AgE"], r"[\w-]{60,}"),
    (&["rubygems_"], "[0-9a-f]{48}"),
    (&["dckr_pat_"], r"[\w-]{27,}"),
    // Stripe, Shopify, SendGrid, DigitalOcean, Vault, Tailscale.
    (&["sk_live_", "rk_live_", "sk_test_", "whsec_"], "[A-Za-z0-9]{24,}"),
    (&["shpat_", "shpss_"], "[0-9a-f]{32}"),
    (&["SG."], r"[\w-]{22}\.[\w-]{43}"),
    (&["dop_v1_"], "[0-9a-f]{64}"),
    (&["hvs."], r"[\w-]{90,}"),
    (&["tskey-"], r"[a-z]{3,8}-([A-Za-z0-9-]{30,})"),
];

struct Scanner {
    /// The tokens' prefixes, and after them the keys' openings.
    prefixes: AhoCorasick,
    /// For each token's prefix, what follows it. It is compiled when that prefix is first met.
    rests: Vec<(&'static str, OnceLock<Regex>)>,
}

static SCANNER: LazyLock<Scanner> = LazyLock::new(|| {
    let prefixes = TOKENS.iter().flat_map(|(prefixes, _)| *prefixes).chain(&keys::OPENINGS);
    let mut builder = AhoCorasick::builder();
    // With this kind of match, and at most 64 prefixes, the search is vectorised.
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::DFA));
    let rests = TOKENS.iter().flat_map(|(prefixes, rest)| prefixes.iter().map(|_| (*rest, OnceLock::new())));
    Scanner { prefixes: builder.build(prefixes).expect("the prefixes are few and short"), rests: rests.collect() }
});

/// Where the secrets are, in order. A token's prefix is no secret, and tells a reader what was there.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let (mut secrets, mut next) = (Vec::new(), 0);
    for prefix in SCANNER.prefixes.find_iter(text) {
        if prefix.start() < next {
            continue;
        }
        let Some((pattern, compiled)) = SCANNER.rests.get(prefix.pattern().as_usize()) else {
            secrets.extend(keys::body(text, prefix.end()));
            next = secrets.last().map_or(0, |last| last.end);
            continue;
        };
        if is_inside_word(text, prefix.start()) {
            continue;
        }
        let pattern = compiled.get_or_init(|| regex(&format!("^(?:{})", ascii(pattern))));
        let Some(rest) = pattern.captures(&text[prefix.end()..]) else { continue };
        let secret = rest.get(1).unwrap_or(rest.get_match());
        next = prefix.end() + secret.end();
        if is_random(secret.as_str()) {
            secrets.push(prefix.end() + secret.start()..next);
        }
    }
    secrets
}

/// A letter or digit before a prefix makes it part of another word, unless that ends an escape such as `\n` or `%3D`.
fn is_inside_word(text: &str, start: usize) -> bool {
    let (before, after) = text.as_bytes().split_at(start);
    after[0].is_ascii_alphanumeric()
        && before.last().is_some_and(u8::is_ascii_alphanumeric)
        && !matches!(before, [.., b'\\', _] | [.., b'%', _, _])
}

/// Korean writes a particle straight after a token, and that is no part of it.
fn ascii(pattern: &str) -> String {
    pattern.replace(r"\w", "[[:word:]]").replace(r"\b", r"(?-u:\b)")
}
