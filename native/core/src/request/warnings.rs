//! What is worth a warning about a request, which is still sent.

use std::collections::HashSet;

use super::encoding::Request;
use super::{headers, timing};
use crate::wire::TaskRecord;

/// Rows may make up any number of header names.
const MAX_NAMED_HEADERS: usize = 100;
const START_OF_2000_MICROS: i128 = 946_684_800_000_000;

/// Says each thing about rows once.
#[derive(Default)]
pub struct RowWarnings {
    pub unsaid: Vec<String>,
    named_headers: HashSet<String>,
    missed_content_type: bool,
    saw_ancient_time: bool,
}

impl RowWarnings {
    pub fn look_at(&mut self, request: &Request, row: &TaskRecord, has_body: bool) {
        for header in &row.headers {
            let (name, is_empty) = (header.name().trim(), header.value().trim().is_empty());
            if self.named_headers.len() < MAX_NAMED_HEADERS
                && let Some(warning) =
                    headers::loss(name, is_empty, request.token.is_some(), request.app_engine)
                && self.named_headers.insert(name.to_ascii_lowercase())
            {
                self.unsaid.push(format!("{warning} The task is sent. This is said once."));
            }
        }
        if let Some(micros) = timing::schedule_micros(row).filter(|&at| at < START_OF_2000_MICROS)
            && !std::mem::replace(&mut self.saw_ancient_time, true)
        {
            self.unsaid.push(format!(
                "A row's schedule time is {}, before the year 2000. That is nearly always epoch seconds read as \
                 milliseconds: use TO_TIMESTAMP_LTZ(seconds, 0), or Instant.ofEpochSecond. This is said once.",
                timing::timestamp(micros)
            ));
        }
        if has_body
            && !self.missed_content_type
            && !request.headers.iter().any(|h| h.name().eq_ignore_ascii_case("content-type"))
        {
            self.missed_content_type = true;
            self.unsaid.push(
                "A task has a body and no Content-Type header, so its handler may not read it. Add \
                 one, such as 'http.headers.Content-Type' = 'application/json'. This is said once."
                    .into(),
            );
        }
    }
}
