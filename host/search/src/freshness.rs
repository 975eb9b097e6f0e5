//! How an instance's refreshes have gone, as one caller may know it.
//!
//! A receipt counts the whole instance. A caller that sees only a part is told of a shortfall only if it concerns the
//! instance as a whole or a document in that part, or denied documents would show in the answer.

use autorag_model::{
    access::InstanceAccess,
    diagnostic::{Code, Diagnostic, Severity},
    schedule::Schedule,
    time::Timestamp,
};
use autorag_store::Snapshot;
use autorag_workspace::{FileCount, LastRefresh};

/// A search warns once so many refreshes in a row have failed, or one has and the last success is a day old.
const STALE_AFTER_FAILURES: u32 = 3;
const STALE_AFTER_MS: i64 = 24 * 3_600_000;

pub(crate) struct Freshness {
    pub ok: bool,
    /// How many refreshes in a row have failed.
    pub failures: u32,
    pub last_success_at: Option<Timestamp>,
    /// Whether the last refresh has ended, and has read all that it could.
    is_read: bool,
}

impl Freshness {
    /// For a caller, or with `None` for the operator.
    pub(crate) fn of(last: &LastRefresh, access: Option<&InstanceAccess>) -> Self {
        let has_ended = last.began_at <= last.ended_at;
        let is_unaffected = access.filter(|access| !access.is_unrestricted()).zip(last.unread_scopes.as_ref());
        if is_unaffected
            .is_some_and(|(access, unread)| unread.iter().all(|it| access.profile_grant().admit(it, &[], ()).is_none()))
        {
            return Self { ok: true, failures: 0, last_success_at: last.ended_at, is_read: has_ended };
        }
        let last_success_at = if last.ok { last.ended_at } else { last.succeeded_at };
        Self { ok: last.ok, failures: last.failures, last_success_at, is_read: last.complete && has_ended }
    }

    /// Whether nothing is left unread of what the caller may see in the store.
    pub(crate) fn is_complete(&self, snapshot: Option<&Snapshot>, access: Option<&InstanceAccess>) -> bool {
        let lacks_text =
            |snapshot| FileCount::of(snapshot, access).is_ok_and(|all| all.iter().any(FileCount::is_curable));
        self.is_read && !snapshot.is_some_and(lacks_text)
    }

    /// When the source counts as stale: a day after its last success, or later if its schedule allows no two
    /// refreshes by then. One that is refreshed only on request goes stale only by failing.
    pub(crate) fn stale_at(&self, schedule: Option<Schedule>, now: Timestamp) -> Option<Timestamp> {
        let Some(success) = self.last_success_at else { return Some(now) };
        let next = |time| schedule.as_ref()?.after(time, time);
        let second_run = next(success).and_then(next).or((self.failures > 0).then_some(success))?;
        Some(second_run.max(success.plus(STALE_AFTER_MS)))
    }

    /// A warning for a search, if the source has long been failing.
    pub(crate) fn staleness(&self) -> Option<Diagnostic> {
        let is_old = self.last_success_at.is_some_and(|success| success.plus(STALE_AFTER_MS) < Timestamp::now());
        if self.failures < STALE_AFTER_FAILURES && !(self.failures > 0 && is_old) {
            return None;
        }
        let since =
            self.last_success_at.map_or("none has succeeded".to_owned(), |at| format!("the last success was at {at}"));
        let message = format!(
            "its refreshes are failing and {since}, so hits may be out of date; `autorag-host status` says why"
        );
        Some(Diagnostic::new(Code::DatasourceStale, Severity::Warning, message))
    }
}
