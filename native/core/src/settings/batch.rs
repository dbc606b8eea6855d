//! The options that put many rows in one task.

use std::time::Duration;

use super::framing::Framing;
use super::options::Options;
use crate::Error;
use crate::wire::{Description, Field};

#[derive(Clone, Debug)]
pub struct Batching {
    pub max_rows: usize,
    /// Of the body before compression. None leaves it to the size of a task.
    pub max_bytes: Option<usize>,
    /// None under exactly-once. No task is created before its checkpoint, and a writer that is
    /// paced would close its batches ever emptier.
    pub max_wait: Option<Duration>,
    pub framing: Framing,
}

impl Batching {
    pub(super) fn parse(
        options: &Options,
        description: &Description,
    ) -> Result<Option<Self>, Error> {
        let Some(max_rows) = options.get("sink.batch.max-rows") else { return Ok(None) };
        refuse_named_tasks(options)?;
        let framing = Framing::parse(options, description)?;
        let max_bytes: Option<usize> = options.get("sink.batch.max-bytes");
        let least = framing.size(1, 1);
        if let Some(bytes) = max_bytes.filter(|&bytes| bytes < least) {
            let rule = format!("a batch with its wrapper takes at least {least} bytes");
            return Err(options.invalid("sink.batch.max-bytes", bytes, rule));
        }
        let is_staged = options.get::<&str>("sink.delivery-guarantee") == "exactly-once";
        let max_wait = (!is_staged).then(|| options.get("sink.batch.max-wait"));
        Ok(Some(Self { max_rows, max_bytes, max_wait, framing }))
    }
}

fn refuse_named_tasks(options: &Options) -> Result<(), Error> {
    let names = &options.names;
    let other = if options.is_set("sink.schedule.lead-time") {
        names.option("sink.schedule.lead-time")
    } else if names.rows_supply(Field::TaskId) {
        format!("a task id ({})", names.source(Field::TaskId))
    } else {
        return Ok(());
    };
    Err(Error::Settings(format!(
        "{} cannot go with {other}: after a restart batches are cut at other rows, so no name stands for the same \
         rows. Remove one of them. To keep a restart from doubling batched rows, set {}.",
        names.option("sink.batch.max-rows"),
        match names.data_stream {
            true => "deliveryGuarantee(EXACTLY_ONCE)",
            false => "'sink.delivery-guarantee' = 'exactly-once'",
        }
    )))
}
