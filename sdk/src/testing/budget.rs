//! The test host's answer to whether a sync should pause. It follows the real host's, by the simulated clock.

use std::time::Duration;

use crate::Timestamp;

#[derive(Default)]
pub(super) struct Budget {
    /// The time from the start of one refresh to that of the next. Without one there is no limit.
    pub interval: Option<Duration>,
    /// The partitions that got no turn for their backlogs in the last refresh.
    pub waiting: Vec<String>,
    /// Whether the running sync has been told to pause.
    pub has_paused: bool,
    began: Timestamp,
    deadline: Option<Timestamp>,
    is_news_round: bool,
    has_been_asked: bool,
}

impl Budget {
    pub fn begin_refresh(&mut self, now: Timestamp) {
        self.began = now;
        self.deadline = None;
    }

    pub fn begin_sync(&mut self, is_news_round: bool) {
        self.is_news_round = is_news_round;
        self.has_paused = false;
        self.has_been_asked = false;
    }

    pub fn should_pause(&mut self, now: Timestamp) -> bool {
        let has_had_a_step = std::mem::replace(&mut self.has_been_asked, true);
        self.has_paused |= self.is_news_round || self.is_spent(now) && has_had_a_step;
        self.has_paused
    }

    /// The first call marks the end of the news. Backlogs get at least as long as that took.
    pub fn is_spent(&mut self, now: Timestamp) -> bool {
        let Some(interval) = self.interval else { return false };
        let (began, news) = (self.began.millis(), now.millis() - self.began.millis());
        let length = (interval.as_millis() as i64).max(2 * news);
        now >= *self.deadline.get_or_insert(Timestamp::from_millis(began + length))
    }
}
