//! The circuit breaker for rows that cannot be read. A format that throws on every row, or whose
//! registry is down, would otherwise give the whole stream to the failure policy.

use crate::Error;
use crate::settings::Settings;
use crate::text::one_line;
use crate::wire::TaskRecord;

/// Counts where rows are read. For held tasks that is not where the job is failed.
#[derive(Default)]
pub struct UnreadableRows(u32);

impl UnreadableRows {
    pub fn count(&mut self, record: &mut TaskRecord) {
        let is_unreadable = record.problem.is_some() && record.problem_code.is_none();
        self.0 = if is_unreadable { self.0.saturating_add(1) } else { 0 };
        record.unreadable_in_a_row = self.0;
    }
}

pub fn check_count(record: &TaskRecord, settings: &Settings) -> Result<(), Error> {
    let limit = settings.recovery.max_consecutive_refusals.unwrap_or(usize::MAX);
    if (record.unreadable_in_a_row as usize) < limit {
        return Ok(());
    }
    let cause =
        record.problem_cause.as_ref().map(|cause| format!(", caused by {}", one_line(cause, 1000)));
    Err(Error::Failed(format!(
        "{limit} rows in a row could not be read, so the fault may be in every row: the circuit breaker fails the job \
         under every failure policy. The last: {}{}. Correct the query or the format's options, or bring back what the \
         format depends on. If the rows really are bad, raise {}, or set it to 0.",
        one_line(record.problem().trim_end_matches('.'), 1000),
        cause.unwrap_or_default().trim_end_matches('.'),
        settings.names.option("sink.recovery.max-consecutive-refusals"),
    )))
}
