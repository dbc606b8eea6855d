//! Reads a call's outcome from the end of its reply, as gRPC's specification says.

use std::error::Error;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, Response, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::policy::{Failure, Origin};
use crate::text;

pub const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");
const MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
const DETAILS: HeaderName = HeaderName::from_static("grpc-status-details-bin");

/// An answer from something that does not speak gRPC, such as a proxy's page of HTML.
#[derive(Debug, thiserror::Error)]
#[error(
    "the answer has HTTP status {0} and is not gRPC, so it may come from a proxy or a wrong endpoint"
)]
pub struct HttpError(StatusCode);

impl HttpError {
    pub fn check<B>(head: &Response<B>) -> Result<(), Self> {
        let headers = head.headers();
        let is_grpc = head.status() == StatusCode::OK
            && headers
                .get(CONTENT_TYPE)
                .is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        if is_grpc || headers.contains_key(GRPC_STATUS) { Ok(()) } else { Err(Self(head.status())) }
    }

    pub fn failure(&self) -> Failure {
        let code = match self.0.as_u16() {
            400 => Code::Internal,
            401 => Code::Unauthenticated,
            403 => Code::PermissionDenied,
            404 => Code::Unimplemented,
            429 | 502..=504 => Code::Unavailable,
            _ => Code::Unknown,
        };
        Failure::new(Origin::Http, code, self.to_string())
    }
}

pub fn connection_failed(error: &(dyn Error + 'static)) -> Failure {
    let why = text::with_causes(error);
    if error.downcast_ref().is_some_and(never_ran) {
        let message = format!("the server turned the call away before it ran: {why}");
        return Failure::new(Origin::TurnedAway, Code::Unavailable, message);
    }
    Failure::unreachable(format!("the connection failed: {why}"))
}

/// h2 gives a server's GOAWAY as the error of only the streams past its last id.
fn never_ran(error: &h2::Error) -> bool {
    error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
}

/// Only OK after a message shows that the task exists.
pub fn from_trailers(mut trailers: HeaderMap, after_message: bool) -> Result<(), Failure> {
    if after_message && trailers.get(GRPC_STATUS).is_some_and(|code| code == "0") {
        return Ok(());
    }
    make_readable(&mut trailers);
    Err(match Status::from_header_map(&trailers) {
        Some(status) if status.code() != Code::Ok => from_tonic(&status),
        Some(_) => Failure::unreachable("the answer says OK, but holds no task"),
        None => Failure::unreachable("the answer ends without a gRPC status"),
    })
}

/// tonic turns any status into UNKNOWN if its text is not UTF-8, and panics on details that are
/// not Base64.
pub fn make_readable(trailers: &mut HeaderMap) {
    if let Some(message) = trailers.remove(MESSAGE) {
        let text = percent_decode(message.as_bytes()).decode_utf8_lossy();
        let encoded = utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string();
        trailers.extend(encoded.try_into().map(|message| (MESSAGE, message)));
    }
    if let Some(details) = trailers.remove(DETAILS)
        && let Ok(details) = details.to_str().map(|text| text.trim_end_matches('='))
        && STANDARD_NO_PAD.decode(details).is_ok()
    {
        trailers.extend(details.try_into().map(|details| (DETAILS, details)));
    }
}

/// The code that tonic gives an error of the layers below it varies, but only those have a source.
pub fn from_tonic(status: &Status) -> Failure {
    match status.source() {
        Some(source) => {
            source.downcast_ref().map_or_else(|| connection_failed(source), HttpError::failure)
        }
        None => Failure {
            reason: status.get_details_error_info().map(|info| info.reason),
            retry_after: status.get_details_retry_info().and_then(|info| info.retry_delay),
            ..Failure::new(Origin::Service, status.code(), status.message())
        },
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tonic_types::ErrorDetails;

    use super::*;

    #[test]
    fn a_refusal_keeps_its_text_its_reason_and_its_delay() {
        let mut details = ErrorDetails::with_retry_info(Some(Duration::from_secs(3)));
        details.set_error_info("CONSUMER_INVALID", "googleapis.com", []);
        let mut trailers = HeaderMap::new();
        Status::with_error_details(Code::PermissionDenied, "100% of Zoë's", details)
            .add_header(&mut trailers)
            .unwrap();
        let failure = from_trailers(trailers, false).unwrap_err();
        assert_eq!((failure.origin, failure.code), (Origin::Service, Code::PermissionDenied));
        assert_eq!(failure.message, "100% of Zoë's");
        assert_eq!(failure.reason.as_deref(), Some("CONSUMER_INVALID"));
        assert_eq!(failure.retry_after, Some(Duration::from_secs(3)));
    }
}
