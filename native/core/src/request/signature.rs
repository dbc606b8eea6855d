//! The HMAC-SHA256 of a body. A row with a key of its own is signed at its check, so that the key
//! is kept nowhere. Any other is signed as it is sent, with the sink's key of that moment.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use prost::Message;
use sha2::Sha256;

use super::body::Body;
use super::encoding::{Outline, Request};
use super::fault::{Fault, UNREADABLE};
use crate::settings::{Settings, Signature};
use crate::wire::{Detail, Field, Pair, TaskRecord};

/// Reads the key for the rows that have none of their own.
pub trait SinkKey: Send {
    fn read(&self) -> Option<String>;
}

impl SinkKey for Option<String> {
    fn read(&self) -> Option<String> {
        self.clone()
    }
}

/// The value of the signature's header.
pub fn sign(signature: &Signature, key: impl AsRef<[u8]>, body: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_ref()).expect("HMAC takes a key of any size");
    let digest = mac.chain_update(body).finalize().into_bytes();
    let text = if signature.base64 { BASE64_STANDARD.encode(digest) } else { hex::encode(digest) };
    format!("{}{text}", signature.prefix)
}

/// Leaves the request with the signature's header only if the row has a key.
pub fn sign_row(
    signature: &Signature,
    key: Option<&[u8]>,
    request: &mut Request,
    body: Option<&dyn Body>,
    most_body_bytes: usize,
) -> Result<(), Fault> {
    let is_taken = |header: &Pair| is_signature(signature, header);
    if request.headers.iter().any(is_taken) {
        request.headers.to_mut().retain(|header| !is_taken(header));
    }
    match key {
        Some([]) => Err(Fault::new(Field::SigningKey, "it is empty, so anyone could sign")),
        None if signature.key.is_none() => Err(Fault::new(
            Field::SigningKey,
            "it is NULL, and the sink has no key to fall back on; give each row a key",
        )),
        None => Ok(()),
        Some(key) => {
            // A body that is cut here is too large to be sent.
            let body = body.map(|body| body.start(most_body_bytes)).unwrap_or_default();
            request
                .headers
                .to_mut()
                .push(Pair::new(&signature.header, sign(signature, key, &body)));
            Ok(())
        }
    }
}

/// As [`sign_row`], for a row that failed its check, so that its dead letter can be sent again.
pub fn sign_bad_row(
    bad: &mut TaskRecord,
    key: Option<&[u8]>,
    sinks: &dyn SinkKey,
    settings: &Settings,
) {
    let Some(signature) = signature_of(bad, settings) else { return };
    bad.headers.retain(|header| !is_signature(signature, header));
    let unreadable = bad.problem_code() == UNREADABLE;
    if bad.whole_body_bytes.is_some() || (unreadable && bad.body.is_none()) {
        return;
    }
    match key {
        Some([]) => {}
        Some(key) => {
            bad.headers.push(Pair::new(&signature.header, sign(signature, key, bad.body())))
        }
        // Its own key may be what could not be read.
        None if unreadable && settings.names.rows_supply(Field::SigningKey) => {}
        None => sign_as_if_sent(bad, sinks, settings),
    }
}

/// For a bad row that has met its check, and so has a signature if it had a key.
pub fn sign_as_if_sent(bad: &mut TaskRecord, sinks: &dyn SinkKey, settings: &Settings) {
    if let Some(signature) = signature_of(bad, settings)
        && !bad.headers.iter().any(|header| is_signature(signature, header))
        && let Some(key) = sinks.read()
    {
        bad.headers.push(Pair::new(&signature.header, sign(signature, key, bad.body())));
    }
}

fn signature_of<'a>(bad: &TaskRecord, settings: &'a Settings) -> Option<&'a Signature> {
    settings.signature.as_ref().filter(|_| !bad.app_engine && settings.detail != Detail::Reason)
}

fn is_signature(signature: &Signature, header: &Pair) -> bool {
    header.name().trim().eq_ignore_ascii_case(&signature.header)
}

/// The body of an encoded HTTP request that does not have the signature's header yet.
pub fn unsigned_body(signature: &Signature, request: &Bytes) -> Option<Bytes> {
    let http = Outline::decode(request.clone()).ok()?.task.http?;
    let is_signed = http
        .headers
        .iter()
        .any(|header| header.name.eq_ignore_ascii_case(signature.header.as_bytes()));
    (!is_signed).then_some(http.body)
}
