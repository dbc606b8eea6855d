//! UpdateQueue's mask.

use prost_reflect::{DynamicMessage, FieldDescriptor};
use tonic::Status;

use crate::api::schema::{self, QUEUE};
use crate::api::{same_fields, v2};
use crate::status::quoted;

/// Returns `current` with the masked fields of `given`.
pub fn apply(
    paths: &[String],
    given: &v2::Queue,
    current: &v2::Queue,
) -> Result<v2::Queue, Status> {
    let (from, mut to) = (schema::reflect(QUEUE, given), schema::reflect(QUEUE, current));
    // Copying this output-only field would bring an override into being.
    for path in paths.iter().filter(|path| *path != "app_engine_routing_override.host") {
        let fields = schema::resolve(&schema::message(QUEUE), path, |f, name| f.name() == name)
            .filter(|fields| !fields.iter().rev().skip(1).any(FieldDescriptor::is_list))
            .ok_or_else(|| {
                let path = quoted(path);
                Status::invalid_argument(format!("updateMask names no field of Queue: {path}."))
            })?;
        copy(&fields, &from, &mut to);
    }
    Ok(same_fields(&to))
}

fn copy(path: &[FieldDescriptor], from: &DynamicMessage, to: &mut DynamicMessage) {
    match path {
        [field] if from.has_field(field) => to.set_field(field, from.get_field(field).into_owned()),
        [field] => to.clear_field(field),
        [field, rest @ ..] if from.has_field(field) || to.has_field(field) => {
            let from = from.get_field(field);
            if let Some((from, to)) =
                from.as_message().zip(to.get_field_mut(field).as_message_mut())
            {
                copy(rest, from, to);
            }
        }
        _ => {}
    }
}
