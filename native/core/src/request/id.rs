//! Task ids. Running jobs and the service's memory of names depend on these encodings, so they
//! never change.

use sha2::{Digest, Sha256};

use super::encoding::Request;

pub fn hashed(task_id: &[u8]) -> String {
    hex(&Sha256::digest(task_id))
}

pub fn random() -> String {
    hex(&rand::random::<[u8; 16]>())
}

/// Hashes a version byte and then each part behind its length, as eight big-endian bytes.
pub fn keyed(key: &[u8], owner: Option<&str>, request: &Request, schedule_micros: i128) -> String {
    let mut hash = Sha256::new_with_prefix([if owner.is_some() { 2 } else { 1 }]);
    let mut part = |bytes: &[u8]| {
        hash.update((bytes.len() as u64).to_be_bytes());
        hash.update(bytes);
    };
    part(key);
    let target = if request.app_engine { "app-engine" } else { "http" };
    let (method, to) = (request.method.as_str_name(), request.routing);
    for text in [target, method, &request.url, to.service, to.version, to.instance] {
        part(text.as_bytes());
    }
    part(schedule_micros.to_string().as_bytes());
    if let Some(owner) = owner {
        part(owner.as_bytes());
    }
    hex(&hash.finalize())
}

/// The pieces of a task's full name.
pub fn name<'a>(queue: &'a str, id: &'a str) -> [&'a str; 3] {
    [queue, "/tasks/", id]
}

/// Several times faster than `hex::encode`, which goes by characters.
fn hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; 2 * bytes.len()];
    hex::encode_to_slice(bytes, &mut digits).expect("each byte has two digits");
    String::from_utf8(digits).expect("digits are ASCII")
}
