//! Gzip for a body.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::body::{Body, LARGEST_PLAIN_BODY};
use super::fault::Fault;
use crate::settings::Names;
use crate::wire::{Field, Pair, TaskRecord};

const CONTENT_ENCODING: &str = "Content-Encoding";

pub fn has_content_encoding(record: &TaskRecord) -> bool {
    record.headers.iter().any(|header| header.name().trim().eq_ignore_ascii_case(CONTENT_ENCODING))
}

/// For a sink that frames or compresses bodies.
pub fn refuse_content_encoding(row: &TaskRecord, names: &Names) -> Result<(), Fault> {
    if !has_content_encoding(row) {
        return Ok(());
    }
    let option = names.option("body.compression");
    let rule = format!("it has a {CONTENT_ENCODING}, which only {option} sets; leave it out");
    Err(Fault::new(Field::Headers, rule))
}

/// Returns the compressed body, and gives the row the header that says so.
pub fn gzip(row: &mut TaskRecord, body: &dyn Body) -> Result<Vec<u8>, Fault> {
    if body.size() > LARGEST_PLAIN_BODY {
        let rule = format!(
            "it takes {} bytes before compression, and the limit is {LARGEST_PLAIN_BODY}; send a reference to the \
             data instead",
            body.size()
        );
        return Err(Fault::new(Field::Body, rule));
    }
    row.headers.push(Pair::new(CONTENT_ENCODING, "gzip"));
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&body.start(usize::MAX)).expect("a Vec grows");
    Ok(encoder.finish().expect("a Vec grows"))
}
