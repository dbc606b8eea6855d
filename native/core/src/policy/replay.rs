//! A row that fails the job fails each restart too, and each would create the tasks before that row
//! again. So after two such restarts, further ones send nothing that could double, but for a rare
//! one that finds out whether the cause has passed.

use std::mem::replace;
use std::time::Duration;

use crate::text;
use crate::wire::{ReplayNews, Replays};

/// With the first run, a task is created three times.
const FREE_REPLAYS: u32 = 2;
/// As long as a queue remembers a name, so tasks without ids double no more often than others.
const FIRST_WAIT: Duration = Duration::from_secs(3600);
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);
/// Long enough for the row to come again, and for a call to show whether the service takes tasks.
const PROOF_MILLIS: i64 = 10_000;

/// One writer's part in a restart that a row has caused. Times are in epoch milliseconds.
pub struct Replay {
    earlier: Replays,
    first_task: Option<i64>,
    first_unnamed: Option<i64>,
    barriers_since_task: u32,
    told: ReplayNews,
}

impl Replay {
    pub fn new(earlier: Replays) -> Self {
        let told = ReplayNews::NoNews;
        Self { earlier, first_task: None, first_unnamed: None, barriers_since_task: 0, told }
    }

    /// Returns whether there is news that must not wait. An error is why the task must not be sent.
    pub fn admit(&mut self, is_named: bool, now: i64) -> Result<bool, String> {
        if is_named || self.first_unnamed.is_some() || self.told == ReplayNews::Passed {
            self.first_task.get_or_insert(now);
            return Ok(false);
        }
        if let Some(past_free) = self.earlier.count.checked_sub(FREE_REPLAYS) {
            let wait = (FIRST_WAIT * (1 << past_free.min(5))).min(LONGEST_WAIT);
            let left = self.earlier.latest_millis + wait.as_millis() as i64 - now;
            if left > 0 {
                return Err(self.refusal(Duration::from_secs((left as u64).div_ceil(60_000) * 60)));
            }
        }
        self.first_task.get_or_insert(now);
        self.first_unnamed = Some(now);
        Ok(true)
    }

    pub fn barrier(&mut self) {
        self.barriers_since_task += u32::from(self.first_task.is_some());
    }

    /// Flink starts a checkpoint when the last has ended, so a second barrier shows progress.
    pub fn news(&mut self, has_created: bool, now: i64) -> ReplayNews {
        let is_proven = |since: Option<i64>| since.is_some_and(|since| now - since >= PROOF_MILLIS);
        let state = match self.first_unnamed {
            _ if self.barriers_since_task >= 2 && is_proven(self.first_task) => ReplayNews::Passed,
            None => ReplayNews::NoNews,
            first if is_proven(first) && !has_created => ReplayNews::Harmless,
            Some(_) => ReplayNews::MayDouble,
        };
        if replace(&mut self.told, state) == state { ReplayNews::NoNews } else { state }
    }

    fn refusal(&self, left: Duration) -> String {
        format!(
            "{} [This restart sends nothing: {} restarts have met that failure already, and each created the tasks \
             since the last checkpoint again, as they have no ids. The next try is in {}. Restoring the job from its \
             last checkpoint ends the wait.]",
            self.earlier.cause,
            self.earlier.count,
            text::duration(left),
        )
    }
}

#[cfg(test)]
mod tests {
    use ReplayNews::*;

    use super::*;

    const HOUR: i64 = 3_600_000;

    #[test]
    fn a_job_that_restarts_each_minute_for_a_week_sends_twice_and_then_ever_more_rarely() {
        let (mut earlier, mut sent_at_minutes) = (Replays::default(), Vec::new());
        for minute in 0..7 * 24 * 60 {
            let mut replay = Replay::new(earlier.clone());
            assert_eq!(replay.admit(true, minute * 60_000), Ok(false));
            if replay.admit(false, minute * 60_000).is_ok() {
                assert_eq!(replay.news(false, minute * 60_000), MayDouble);
                (earlier.count, earlier.latest_millis) = (earlier.count + 1, minute * 60_000);
                sent_at_minutes.push(minute);
            }
        }
        let hours = Vec::from_iter(sent_at_minutes.iter().map(|minute| minute / 60));
        assert_eq!(hours, [0, 0, 1, 3, 7, 15, 31, 55, 79, 103, 127, 151]);
    }

    #[test]
    fn a_restart_that_meets_an_outage_counts_only_once_it_creates_a_task() {
        let mut replay = Replay::new(Replays::default());
        assert_eq!((replay.admit(false, 0), replay.admit(false, 1)), (Ok(true), Ok(false)));
        let news = [(false, 1), (false, 2), (false, HOUR), (true, HOUR)];
        assert_eq!(
            news.map(|(created, now)| replay.news(created, now)),
            [MayDouble, NoNews, Harmless, MayDouble]
        );
    }

    #[test]
    fn only_checkpoints_that_cover_rows_show_that_the_row_is_passed() {
        let mut replay =
            Replay::new(Replays { count: 2, latest_millis: HOUR, ..Default::default() });
        (0..5).for_each(|_| replay.barrier());
        assert_eq!(replay.news(false, HOUR), NoNews);
        replay.admit(true, HOUR).unwrap();
        assert!(replay.admit(false, HOUR).unwrap_err().contains("The next try is in 1 h"));
        (0..2).for_each(|_| replay.barrier());
        assert_eq!([1000, 10_000].map(|later| replay.news(true, HOUR + later)), [NoNews, Passed]);
        assert_eq!(replay.admit(false, HOUR + 10_000), Ok(false));
    }
}
