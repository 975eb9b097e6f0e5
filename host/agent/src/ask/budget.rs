//! What one question may spend. The orchestrator's last call is set aside, so that exploring cannot starve the answer.

use std::time::{Duration, Instant};

use autorag_model::config::AgentsConfig;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

/// The share of the tokens and of the time that only the answer may use.
const RESERVE: f64 = 0.25;

/// A reply that is cut shorter than this holds no tool call.
const LEAST_REPLY_TOKENS: u64 = 256;

/// What a question has spent.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// The calls of either model.
    pub steps: u32,
    /// The tokens that they read and wrote, as their servers report them, else as estimated.
    pub tokens: u64,
}

pub(super) struct Budget<'a> {
    limits: &'a AgentsConfig,
    began: Instant,
    /// Calls in flight count with all that they may use.
    spent: Mutex<Usage>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Research,
    Answer,
}

/// Leave for one call.
pub(super) struct Reservation {
    pub reply_tokens: u64,
    pub deadline: Instant,
    prompt_tokens: u64,
}

/// The config key of the limit that was reached.
pub(super) type Limit = &'static str;
pub(super) const TOKENS: Limit = "agents.maxTotalTokens";
pub(super) const TIME: Limit = "agents.timeoutMs";

impl<'a> Budget<'a> {
    pub(super) fn new(limits: &'a AgentsConfig) -> Self {
        Self { limits, began: Instant::now(), spent: Mutex::default() }
    }

    pub(super) fn allow(&self, purpose: Purpose, prompt_tokens: u64) -> Result<Reservation, Limit> {
        let (share, spare_steps) = if purpose == Purpose::Answer { (1.0, 0) } else { (1.0 - RESERVE, 1) };
        let deadline = self.deadline(share);
        let mut spent = self.spent.lock();
        let tokens = (self.limits.max_total_tokens as f64 * share) as u64;
        let left = tokens.saturating_sub(spent.tokens.saturating_add(prompt_tokens));
        if spent.steps + spare_steps >= self.limits.max_steps {
            return Err("agents.maxSteps");
        } else if left < LEAST_REPLY_TOKENS {
            return Err(TOKENS);
        } else if Instant::now() >= deadline {
            return Err(TIME);
        }
        // Others run beside this call.
        let reply_tokens = if purpose == Purpose::Answer { left } else { (left / 8).max(LEAST_REPLY_TOKENS) };
        spent.steps += 1;
        spent.tokens += prompt_tokens + reply_tokens;
        Ok(Reservation { reply_tokens, deadline, prompt_tokens })
    }

    pub(super) fn research_time_left(&self) -> Duration {
        self.deadline(1.0 - RESERVE).saturating_duration_since(Instant::now())
    }

    fn deadline(&self, share: f64) -> Instant {
        // A year stands for no limit, and cannot overflow.
        self.began + Duration::from_millis(self.limits.timeout_ms.min(365 * 86_400_000)).mul_f64(share)
    }

    /// Replaces what a call was allowed with what it used.
    pub(super) fn settle(&self, allowance: Reservation, used: u64) {
        let mut spent = self.spent.lock();
        spent.tokens = (spent.tokens - allowance.prompt_tokens - allowance.reply_tokens).saturating_add(used);
    }

    pub(super) fn usage(&self) -> Usage {
        *self.spent.lock()
    }
}
