//! Replies and errors as JSON.

use http::StatusCode;
use prost_reflect::{DynamicMessage, SerializeOptions};
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::api::schema;
use crate::server::{self, Response};
use crate::status::{code_name, to_message};

/// What the system parameters ask for.
#[derive(Default)]
pub struct Style {
    enum_numbers: bool,
    compact: bool,
}

impl Style {
    /// Says whether it is a system parameter.
    pub fn take_parameter(&mut self, name: &str, value: &str) -> bool {
        match (name.trim_start_matches('$'), value) {
            ("alt", "json") => {}
            ("alt", "json;enum-encoding=int") => self.enum_numbers = true,
            ("prettyPrint", _) => self.compact = matches!(value, "false" | "0"),
            ("access_token" | "key" | "quotaUser" | "fields" | ".xgafv", _) => {}
            _ => return false,
        }
        true
    }

    pub fn message(&self, type_name: &str, bytes: &[u8]) -> Response {
        let message = DynamicMessage::decode(schema::message(type_name), bytes);
        self.response(StatusCode::OK, &self.to_json(&message.expect("a reply of this type")))
    }

    pub fn error(&self, status: &Status) -> Response {
        let code = http_status(status.code());
        let mut error = self.to_json(&schema::reflect("google.rpc.Status", &to_message(status)));
        error["code"] = code.into();
        error["status"] = code_name(status.code()).into();
        self.response(code.try_into().unwrap_or_default(), &json!({"error": error}))
    }

    fn to_json(&self, message: &DynamicMessage) -> Value {
        let options = SerializeOptions::new().use_enum_numbers(self.enum_numbers);
        let json = message.serialize_with_options(serde_json::value::Serializer, &options);
        let mut json = json.expect("a message whose times and types are valid");
        drop_zero_fractions(&mut json);
        json
    }

    fn response(&self, status: StatusCode, json: &Value) -> Response {
        let text = if self.compact { json.to_string() } else { format!("{json:#}\n") };
        server::response(status, "application/json; charset=UTF-8", text)
    }
}

/// The service writes a rate of 500.0 as `500`.
fn drop_zero_fractions(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) => {
            if let Some(whole) = number.as_f64().filter(|number| number.fract() == 0.0) {
                *json = (whole as i64).into();
            }
        }
        _ => {}
    }
}

/// From the comments of `google.rpc.Code`.
fn http_status(code: Code) -> u16 {
    match code {
        Code::Ok => 200,
        Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => 400,
        Code::Unauthenticated => 401,
        Code::PermissionDenied => 403,
        Code::NotFound => 404,
        Code::AlreadyExists | Code::Aborted => 409,
        Code::ResourceExhausted => 429,
        Code::Cancelled => 499,
        Code::Unknown | Code::Internal | Code::DataLoss => 500,
        Code::Unimplemented => 501,
        Code::Unavailable => 503,
        Code::DeadlineExceeded => 504,
    }
}
