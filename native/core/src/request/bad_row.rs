//! Describes a row that cannot become a task, as far as the failure policy needs.

use super::address::without_secrets;
use super::body::Body;
use super::dead_letter::{self, Letter};
use super::signature::{self, SinkKey};
use crate::settings::Settings;
use crate::text::{one_line, or_hex, quoted};
use crate::wire::{BadRow, Detail, Pair, TaskRecord};

/// What a bad row keeps of its body, and again of all its texts. Twice what a task may hold.
const KEPT_BYTES: usize = 2 << 20;

/// A request that may break any rule.
#[derive(Debug)]
pub struct FailedTask {
    pub queue: String,
    pub name: Option<String>,
    pub record: TaskRecord,
    pub place: Option<Place>,
}

/// Tells two letters of one subtask apart. The replay recipe names a task by its letter's reason.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Record(u64),
    /// For a batch or a restored task, which is no one record.
    Refusal(u64),
}

impl FailedTask {
    /// For a task that the service refused.
    pub fn signed(mut self, key: &dyn SinkKey, settings: &Settings) -> Self {
        signature::sign_as_if_sent(&mut self.record, key, settings);
        self
    }

    pub fn into_bad_row(
        self,
        code: &str,
        reason: &str,
        settings: &Settings,
        now_millis: i64,
    ) -> BadRow {
        let reason = one_line(reason.trim_end_matches('.'), 2000);
        let reason = format!("{reason}. The row: {}.", self.identify());
        let dead_letter = match settings.detail {
            Detail::Reason => String::new(),
            _ => {
                let (queue, name, record) = (&self.queue, self.name.as_deref(), &self.record);
                let letter = Letter { code, reason: &reason, queue, name, record };
                dead_letter::write(letter, settings, now_millis)
            }
        };
        let rows = self.record.batch_rows.max(1);
        let audited = settings.audits.then(|| TaskRecord {
            key: self.record.key.clone(),
            task_id: self.record.task_id.clone(),
            schedule_seconds: self.record.schedule_seconds,
            schedule_nanos: self.record.schedule_nanos,
            ..TaskRecord::default()
        });
        let record = (settings.detail == Detail::Everything).then_some(self.record);
        BadRow { reason, queue: self.queue, record, dead_letter, code: code.into(), rows, audited }
    }

    /// Enough to find the row, and nothing secret.
    pub fn identify(&self) -> String {
        let record = &self.record;
        let id = (record.task_id.as_ref().map(|id| format!("task id {}", quoted(&or_hex(id)))))
            .or_else(|| Some(format!("task {}", self.name.as_ref()?.rsplit('/').next()?)));
        let marks = [
            (record.batch_rows > 1).then(|| format!("a batch of {} rows", record.batch_rows)),
            self.place.map(|place| match place {
                Place::Record(number) => format!("record {number} of this subtask"),
                Place::Refusal(number) => format!("refusal {number} of this subtask"),
            }),
            id,
            (!self.queue.is_empty()).then(|| format!("queue {}", one_line(&self.queue, 400))),
            record.url.as_ref().map(|url| format!("URL {}", quoted(&without_secrets(url)))),
        ];
        marks.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// What the service's text may repeat, and a message may not.
    pub fn private_texts(&self) -> impl Iterator<Item = &str> {
        let url = self.record.url();
        let query = url.split_once('?').map_or("", |(_, query)| query);
        let body = std::str::from_utf8(self.record.body()).unwrap_or_default();
        [url, query, body].into_iter().chain(self.record.headers.iter().map(Pair::value))
    }

    pub fn account(&self) -> Option<&str> {
        self.record.oidc_email.as_deref().or(self.record.oauth_email.as_deref())
    }
}

/// Gives a bad row its body, and cuts it to a size that costs no other row anything.
pub fn keep_start(record: &mut TaskRecord, body: Option<&dyn Body>, detail: Detail) {
    if let Some(body) = body.filter(|_| detail != Detail::Reason) {
        record.body = Some(body.start(KEPT_BYTES));
        if body.size() > KEPT_BYTES {
            record.whole_body_bytes = Some(body.size() as i64);
        }
    }
    record.key.iter_mut().chain(&mut record.task_id).for_each(|id| id.truncate(KEPT_BYTES));
    let pairs = record.url_variables.iter_mut().chain(&mut record.headers);
    let texts = [&mut record.queue, &mut record.url, &mut record.problem_detail]
        .into_iter()
        .chain(pairs.flat_map(|pair| [&mut pair.name, &mut pair.value]));
    let mut left = KEPT_BYTES;
    for text in texts.flatten() {
        // Half, so that the texts after a huge one stay whole.
        let most = (left / 2).max(64);
        if text.len() > most {
            *text = format!(
                "{}[cut from {} bytes]",
                &text[..text.floor_char_boundary(most)],
                text.len()
            );
        }
        left = left.saturating_sub(text.len());
    }
}
