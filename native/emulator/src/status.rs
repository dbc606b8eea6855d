//! The statuses that calls end with.

use prost::Message;
use prost_types::Any;
use tonic::{Code, Status};

use crate::api::rpc;

/// Returns INVALID_ARGUMENT with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(tonic::Status::invalid_argument(format!($($message)+))),
        }
    };
}
pub(crate) use require;

pub fn entity_not_found() -> Status {
    Status::not_found("Requested entity was not found.")
}

pub fn with_detail(code: Code, message: String, detail: Any) -> Status {
    let whole = rpc::Status { code: code.into(), message: message.clone(), details: vec![detail] };
    Status::with_details(code, message, whole.encode_to_vec().into())
}

pub fn to_message(status: &Status) -> rpc::Status {
    rpc::Status {
        code: status.code().into(),
        message: status.message().to_owned(),
        details: rpc::Status::decode(status.details()).unwrap_or_default().details,
    }
}

pub fn code_name(code: Code) -> &'static str {
    rpc::Code::try_from(i32::from(code)).unwrap_or(rpc::Code::Unknown).as_str_name()
}

/// Short enough for a gRPC trailer, and safe in a log line.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
