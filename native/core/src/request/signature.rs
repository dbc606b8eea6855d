//! The HMAC-SHA256 of a body. A row with a key of its own is signed at its check, so that the key
//! is kept nowhere. Any other is signed as it is sent, with the sink's key of that moment.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use prost::Message;
use sha2::Sha256;

use super::body::Body;
use super::encoding::{Outline, Request};
use super::fault::Fault;
use crate::settings::Signature;
use crate::wire::{Field, Pair};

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
    key: Option<&str>,
    request: &mut Request,
    body: Option<&dyn Body>,
    most_body_bytes: usize,
) -> Result<(), Fault> {
    let is_taken = |header: &Pair| header.name().eq_ignore_ascii_case(&signature.header);
    if request.headers.iter().any(is_taken) {
        request.headers.to_mut().retain(|header| !is_taken(header));
    }
    match key {
        Some("") => Err(Fault::new(Field::SigningKey, "it is empty, so anyone could sign")),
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

/// The body of an encoded HTTP request that does not have the signature's header yet.
pub fn unsigned_body(signature: &Signature, request: &Bytes) -> Option<Bytes> {
    let http = Outline::decode(request.clone()).ok()?.task.http?;
    let is_signed = http
        .headers
        .iter()
        .any(|header| header.name.eq_ignore_ascii_case(signature.header.as_bytes()));
    (!is_signed).then_some(http.body)
}
