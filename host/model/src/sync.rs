//! What passes between a connector and the store during a refresh.

use serde::{Deserialize, Serialize};

/// How much a sync is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Deliver what is new since the cursor.
    Incremental,
    /// Also look for edits and deletions, however old.
    Reconcile,
    /// Deliver everything.
    Full,
}

/// The unit of parallelism, error isolation and resume: a channel, a mailbox, a feed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// The same in every refresh.
    pub id: String,
    /// What the operator's terminal calls it. It may be private.
    pub name: String,
    /// The setting that the connector says it comes from.
    pub config_key: Option<String>,
    /// How much work it is, beside the instance's other partitions.
    pub size: Option<u64>,
    /// What the connector tells its own sync.
    pub data: String,
}

/// What a refresh is to sync.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The partitions to sync.
    pub partitions: Vec<Partition>,
    /// The ids of partitions that are certainly deleted or excluded.
    pub gone: Vec<String>,
    /// What the connector tells all of its syncs.
    pub shared: String,
}

/// A document's id and version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// The document's id.
    pub id: String,
    /// The document's version.
    pub version: String,
}

/// Why an item is not indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipKind {
    /// It is left out on purpose.
    Ignored,
    /// It should have been read, so the sync is not complete.
    Unread,
}

/// What kind of failure a connector or a capability reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ErrorKind {
    /// A setting or a secret is missing or wrong.
    NotConfigured,
    /// The source cannot be reached just now.
    Unavailable,
    /// The file or resource does not exist.
    NotFound,
    /// The credentials were refused.
    Auth,
    /// The account, or the sandbox, does not allow it.
    Permission,
    /// The service asked for too long a wait.
    RateLimited,
    /// The source's answer cannot be read.
    InvalidData,
    /// Anything else.
    Other,
}

/// A failure that a connector or a capability reports.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct SourceError {
    /// What kind of failure it is.
    pub kind: ErrorKind,
    /// A key that selects a hint. It comes from the guest, so it is looked up and never shown.
    pub reason: Option<String>,
    /// Free text, for the operator's terminal alone.
    pub detail: String,
}

impl SourceError {
    /// A failure with one of the host's own reasons.
    pub fn new(kind: ErrorKind, reason: Reason, detail: impl Into<String>) -> Self {
        Self { kind, reason: Some(reason.key().to_owned()), detail: detail.into() }
    }
}

macro_rules! reasons {
    ($($name:ident $key:literal $hint:literal,)*) => {
        /// The host's own reasons for a skipped item or a failure. A manifest may give any of them a better hint.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason {
            $(#[doc = $hint] $name,)*
        }

        impl Reason {
            /// The key that crosses the sandbox's boundary.
            pub fn key(self) -> &'static str {
                match self { $(Self::$name => $key,)* }
            }

            /// What the operator is told for a key.
            pub fn hint(key: &str) -> Option<&'static str> {
                match key { $($key => Some($hint),)* _ => None }
            }
        }
    };
}

reasons! {
    Unreadable "unreadable" "could not be read; run with --verbose to see which and why",
    TooLarge "too-large" "an answer or a program's output is larger than limits.responseMb, or an item than the connector's own limit; raise that (--verbose says which)",
    DocumentTooLarge "document-too-large" "the text is larger than limits.documentMb; raise it",
    Cap "cap" "a cap in the config was reached; raise or remove it",
    MaxDocuments "max-documents" "connector.maxDocuments was reached; raise or remove it",
    Crashed "crashed" "the connector crashed while reading; run with --verbose to see which",
    ItemMemory "item-memory" "the connector ran out of memory while reading; raise limits.memoryMb (--verbose says which)",
    ItemStall "item-stall" "the connector made no progress for too long while reading; raise limits.stallSeconds (--verbose says which)",
    InvalidDocument "invalid-document" "the connector gave an invalid id, part or metadata; run with --verbose and tell its author",
    MissingPath "missing-path" "the path does not exist; check the setting, or mount its volume",
    FileDenied "file-denied" "the path cannot be read; check its permissions, and that no symlink leads out of it",
    OpenFiles "open-files" "too many files are open; raise the hard limit (`ulimit -Hn`, or LimitNOFILE in a systemd unit), or lower maxConcurrentRefreshes",
    InCloud "in-cloud" "iCloud, OneDrive or another drive has taken these files off the disk, and they are not downloaded to be read; mark their folder to be kept on this device",
    IgnoreFile "ignore-file" "an ignore file, such as .autoragignore or .gitignore, names these files and folders; set connector.useIgnoreFiles to false to index them",
    UnreadableIgnoreFile "unreadable-ignore-file" "an ignore file cannot be read, so neither is its folder; check its permissions, and save it as UTF-8 (--verbose names it)",
    HandedOver "handed-over" "it is mail or chat, which its own connector reads",
    ExportAttachment "export-attachment" "these files accompany mail or a chat export, and are not indexed by themselves; copy one elsewhere to search it",
    NotGranted "not-granted" "the connector asked for something that its manifest does not declare; run with --verbose to see what",
    PrivateAddress "private-address" "the address is loopback or private, and the config does not name its origin",
    MissingSecret "missing-secret" "a secret is not set",
    Network "network" "the connection failed; check the address, the network and any proxy or caFile",
    Certificate "certificate" "the server's certificate is not trusted, has expired or is for another name; for a private authority, or a proxy that inspects TLS, set connector.caFile",
    Timeout "timeout" "no answer came in time; try again, or raise connector.timeoutMs",
    Redirects "redirects" "the address redirects in a loop, or to one that the connector may not reach; run with --verbose",
    BadUrl "bad-url" "an address is not an http or https URL",
    LongWait "long-wait" "the service asks for a longer wait than limits.maxWaitSeconds; the next refresh goes on from here",
    RefusedCursor "refused-cursor" "the service refused its own cursor to the next page, so the rest is unread and nothing was deleted; the next refresh tries again",
    Busy "busy" "the service's rate limit is spent just now, so the check could not finish; try again later",
    MissingProgram "missing-program" "a program that the connector runs is not installed; install it, or set connector.binaryPath",
    ProgramFailed "program-failed" "a program could not be started; check that its file may be executed",
    MissingSetting "missing-setting" "a setting that the program needs is missing or starts with `-`; run with --verbose to see which",
    EmbeddingEgress "embedding-egress" "a variable would make the program send content to a remote embedder, so it was not started; unset it",
    MailLogin "mail-login" "the mail server refused the login; check connector.user and the token or password, which for many providers must be an app password",
    MailTls "mail-tls" "no secure connection to the mail server was made, so no password was sent; check connector.tls, port and caFile",
    MailMechanism "mail-mechanism" "the mail server does not offer this kind of login; check connector.tls, and whether it wants a password or OAuth",
    MailBusy "mail-busy" "the mail server takes no connection just now; try again later, or lower limits.parallelism",
    NotImap "not-imap" "the server does not answer in IMAP; check connector.host, port and tls",
    LoginExpired "login-expired" "the login has expired or was revoked",
    LoginNotSaved "login-not-saved" "the renewed login could not be saved; check the disk, and the permissions of the workspace",
    OAuthClient "oauth-client" "the provider refused the OAuth client or its scopes; check connector.oauth",
    Changed "changed" "it has changed at its source since it was indexed; run refresh",
    OriginalTooLarge "original-too-large" "it is over 256 MiB; open it by its path or its link",
    WouldLoseMost "would-lose-most" "most of the source seems gone, so nothing was deleted; if it really is, run refresh --force",
    WouldEmpty "would-empty" "the source now looks empty, so nothing was deleted; if it really is, run refresh --force",
}
