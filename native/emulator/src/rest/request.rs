//! The message of a REST call.

use std::borrow::Cow;

use prost::Message;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::api::rpc::{BadRequest, bad_request::FieldViolation};
use crate::api::{any, schema};
use crate::methods::Method;
use crate::status::{quoted, with_detail};

/// Protobuf reads messages that follow each other as one, in which the later values win. So the
/// body, each parameter and the path are encoded on their own.
pub fn encode(
    method: &Method,
    resource: &str,
    parameters: &[(Cow<str>, Cow<str>)],
    body: &[u8],
) -> Result<Vec<u8>, Status> {
    let request = schema::message(method.route.request_type);
    let mut message = Vec::new();
    if !method.route.body.is_empty() && !body.trim_ascii().is_empty() {
        let json: Value = serde_json::from_slice(body).map_err(|error| {
            Status::invalid_argument(format!("Invalid JSON payload received. {error}."))
        })?;
        message = match method.route.body {
            "*" => from_json(&request, json),
            field => from_json(&request, json!({field: json})),
        }?;
    }
    for (name, value) in parameters {
        message.extend(from_parameter(&request, name, value)?);
    }
    message.extend(from_parameter(&request, method.key, resource)?);
    Ok(message)
}

fn from_parameter(request: &MessageDescriptor, path: &str, text: &str) -> Result<Vec<u8>, Status> {
    let is_named =
        |field: &FieldDescriptor, name: &str| [field.name(), field.json_name()].contains(&name);
    let fields = schema::resolve(request, path, is_named).ok_or_else(|| {
        bad_request(&format!("Unknown name {}: Cannot bind query parameter.", quoted(path)))
    })?;
    let value = match (fields.last().map(FieldDescriptor::kind), text.parse::<i32>()) {
        (Some(Kind::Enum(_)), Ok(number)) => number.into(),
        (Some(Kind::Message(kind)), _) if kind.name() == "FieldMask" => camel_case(text).into(),
        _ => text.into(),
    };
    from_json(
        request,
        fields.iter().rfold(value, |inner: Value, field| json!({field.name(): inner})),
    )
}

fn from_json(request: &MessageDescriptor, json: Value) -> Result<Vec<u8>, Status> {
    match schema::from_json(request.clone(), json) {
        Ok(message) => Ok(message.encode_to_vec()),
        Err(error) => Err(bad_request(&format!("{error:.300}."))),
    }
}

/// A mask's JSON form is in camelCase, but people and some clients send the fields' own names.
fn camel_case(paths: &str) -> String {
    let before = std::iter::once(' ').chain(paths.chars());
    let letters = paths.chars().zip(before).filter(|(letter, _)| *letter != '_');
    letters.map(|(c, before)| if before == '_' { c.to_ascii_uppercase() } else { c }).collect()
}

fn bad_request(problem: &str) -> Status {
    let description = format!("Invalid JSON payload received. {problem}");
    let violation = FieldViolation { description: description.clone(), ..Default::default() };
    let detail = any("google.rpc.BadRequest", &BadRequest { field_violations: vec![violation] });
    with_detail(Code::InvalidArgument, description, detail)
}
