//! The checks of Google's front end, which some official clients fail on a plaintext channel.

use std::time::Duration;

use tonic::Status;
use tonic::metadata::MetadataMap;

use crate::status::quoted;

const DEADLINE_LIMIT: Duration = Duration::from_secs(30);

pub fn check(metadata: &MetadataMap, routing_key: &str, resource: &str) -> Result<(), Status> {
    let header = |name| metadata.get(name).and_then(|value| value.to_str().ok());
    if header("grpc-timeout").and_then(timeout).is_some_and(|timeout| timeout >= DEADLINE_LIMIT) {
        return Err(Status::invalid_argument(
            "The deadline cannot be more than 30s in the future.",
        ));
    }
    let mut parameters =
        url::form_urlencoded::parse(header("x-goog-request-params").unwrap_or_default().as_bytes());
    if !parameters.any(|(key, value)| key == routing_key && value == resource) {
        return Err(Status::invalid_argument(format!(
            "The x-goog-request-params header must set {routing_key} to {}, percent-encoded.",
            quoted(resource)
        )));
    }
    Ok(())
}

fn timeout(text: &str) -> Option<Duration> {
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Some(unit * count.parse::<u32>().ok()?)
}
