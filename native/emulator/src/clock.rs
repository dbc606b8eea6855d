//! The emulator's time, and its forms in the API.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use prost_types::Timestamp;
use tonic::Status;

pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = HOUR.saturating_mul(24);
/// Longer spans are refused, so that no sum of times overflows.
pub const CENTURY: Duration = DAY.saturating_mul(36_525);

#[derive(Default)]
pub struct Clock {
    ahead: Duration,
}

impl Clock {
    pub fn now(&self) -> SystemTime {
        to_micros(SystemTime::now() + self.ahead)
    }

    pub fn advance(&mut self, by: Duration) -> Result<(), Status> {
        let ahead = self.ahead.saturating_add(by);
        if ahead > CENTURY {
            return Err(Status::invalid_argument("The clock cannot be more than 100 years ahead."));
        }
        self.ahead = ahead;
        Ok(())
    }
}

/// Zero if `to` is the earlier one.
pub fn between(from: SystemTime, to: SystemTime) -> Duration {
    to.duration_since(from).unwrap_or_default()
}

pub fn to_micros(time: SystemTime) -> SystemTime {
    time - Duration::from_nanos((between(UNIX_EPOCH, time).subsec_nanos() % 1000).into())
}

/// The service refuses no time for being early. One before 1970 is read as 1970, which every platform can hold.
pub fn read_time(field: &str, time: Timestamp) -> Result<SystemTime, Status> {
    const YEAR_10000: i64 = 253_402_300_800;
    let valid = time.seconds < YEAR_10000 && (0..1_000_000_000).contains(&time.nanos);
    let time = Timestamp { seconds: time.seconds.max(0), ..time };
    valid.then(|| SystemTime::try_from(time).ok()).flatten().ok_or_else(|| {
        Status::invalid_argument(format!(
            "Request contains an invalid argument: {field} is not a valid timestamp."
        ))
    })
}

pub fn read_duration(field: &str, span: prost_types::Duration) -> Result<Duration, Status> {
    Duration::try_from(span).ok().filter(|span| *span <= CENTURY).ok_or_else(|| {
        Status::invalid_argument(format!("{field} must be from 0s to 100 years, but is {span}."))
    })
}

pub fn write_duration(span: Duration) -> prost_types::Duration {
    prost_types::Duration {
        seconds: span.as_secs().try_into().unwrap_or(i64::MAX),
        nanos: span.subsec_nanos() as i32,
    }
}

pub fn rfc3339(time: SystemTime) -> String {
    Timestamp::from(time).to_string()
}
