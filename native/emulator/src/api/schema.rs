//! The descriptors of the v2 API, from which JSON, update masks and filters are derived.

use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, MessageDescriptor};
use serde_json::Value;
use serde_path_to_error::{Deserializer, Track};

pub const QUEUE: &str = "google.cloud.tasks.v2.Queue";

/// `descriptors.py` writes the file.
static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(&include_bytes!("descriptors.bin")[..]).expect("a descriptor set")
});

/// Takes a full name, or a bare one from Cloud Tasks' own package.
pub fn message(name: &str) -> MessageDescriptor {
    POOL.get_message_by_name(name)
        .or_else(|| POOL.get_message_by_name(&format!("google.cloud.tasks.v2.{name}")))
        .expect("a message of the API")
}

pub fn reflect(type_name: &str, value: &impl prost::Message) -> DynamicMessage {
    DynamicMessage::decode(message(type_name), value.encode_to_vec().as_slice())
        .expect("a message that fits its descriptor")
}

/// The fields along a path such as `retry_config.max_attempts`.
pub fn resolve(
    root: &MessageDescriptor,
    path: &str,
    is_named: impl Fn(&FieldDescriptor, &str) -> bool,
) -> Option<Vec<FieldDescriptor>> {
    let mut within = Some(root.clone());
    path.split('.')
        .map(|name| {
            let field = within.take()?.fields().find(|field| is_named(field, name))?;
            within = field.kind().as_message().cloned();
            Some(field)
        })
        .collect()
}

/// The error names the field.
pub fn from_json(kind: MessageDescriptor, json: Value) -> Result<DynamicMessage, String> {
    let mut track = Track::new();
    let message = DynamicMessage::deserialize(kind, Deserializer::new(json, &mut track));
    message.map_err(|error| serde_path_to_error::Error::new(track.path(), error).to_string())
}
