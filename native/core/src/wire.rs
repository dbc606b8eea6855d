//! What crosses JNI, generated from `schema/wire.proto`.

pub(crate) mod envelope;

use prost::Message;

use crate::Error;

include!(concat!(env!("OUT_DIR"), "/wire.rs"));

pub(crate) fn decode<M: Message + Default>(bytes: impl bytes::Buf) -> Result<M, Error> {
    M::decode(bytes).map_err(|error| {
        Error::Failed(format!(
            "The native runtime got damaged bytes ({error}). If they are from Flink's state, restore from an earlier checkpoint."
        ))
    })
}

impl Pair {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: Some(name.into()), value: Some(value.into()) }
    }
}

impl Measure {
    pub fn new(path: &[&str], value: impl TryInto<i64>) -> Self {
        Self {
            path: path.iter().map(|&part| part.into()).collect(),
            value: value.try_into().unwrap_or(i64::MAX),
        }
    }
}

#[cfg(test)]
mod tests;
