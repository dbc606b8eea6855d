//! A held task's key, as people read it.

use serde_json::json;

use crate::settings::Names;
use crate::text;

/// A key of one part as its text, and a PRIMARY KEY of several columns as a JSON array.
pub fn key_text(key: &[u8], names: &Names) -> String {
    if names.data_stream {
        return text::or_hex(key);
    }
    let (mut columns, mut rest) = (Vec::new(), key.get(1..).unwrap_or_default());
    while let Some((length, after)) = rest.split_first_chunk() {
        let length = usize::try_from(i32::from_be_bytes(*length)).ok();
        let (column, after) = after.split_at(length.unwrap_or(0).min(after.len()));
        columns.push(length.map(|_| text::or_hex(column)));
        rest = after;
    }
    match &columns[..] {
        [Some(only)] => only.clone(),
        _ => json!(columns).to_string(),
    }
}
