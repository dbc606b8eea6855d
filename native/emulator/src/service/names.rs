//! The grammar of resource names.

use tonic::{Code, Status};

use crate::api::{any, rpc};
use crate::status::{quoted, require, with_detail};

pub const LOCATION: &str = "projects/<PROJECT_ID>/locations/<LOCATION_ID>";
pub const QUEUE: &str = "projects/<PROJECT_ID>/locations/<LOCATION_ID>/queues/<QUEUE_ID>";
pub const TASK: &str =
    "projects/<PROJECT_ID>/locations/<LOCATION_ID>/queues/<QUEUE_ID>/tasks/<TASK_ID>";
pub const OPERATION: &str = "projects/<PROJECT_ID>/locations/<LOCATION_ID>/operations/<ID>";
pub const CMEK_CONFIG: &str = "projects/<PROJECT_ID>/locations/<LOCATION_ID>/cmekConfig";

const CONTINENTS: [&str; 8] =
    ["africa", "asia", "australia", "europe", "me", "northamerica", "southamerica", "us"];

/// Whether a name has the segments of one of the forms above, whatever its ids.
pub fn fits(form: &str, name: &str) -> bool {
    let mut segments = name.split('/');
    form.split('/').all(|part| segments.next().is_some_and(|s| part.starts_with('<') || part == s))
        && segments.next().is_none()
}

/// The front end's check of the resource that a call is about. It asks for a permission on the
/// name before anything reads the name, so a malformed one is denied.
pub fn authorize(form: &str, name: &str, permission: &str) -> Result<(), Status> {
    if name.is_empty() {
        return Err(invalid_project("The resource name is empty."));
    }
    if !name.starts_with("projects/") {
        return Err(Status::permission_denied(format!(
            "Permission denied on resource project {}. The name must be formatted: {form}.",
            quoted(name)
        )));
    }
    if !fits(form, name) {
        return Err(Status::permission_denied(format!(
            "The principal (user or service account) lacks IAM permission \"cloudtasks.{permission}\" \
             for the resource {} (or the resource may not exist). The name must be formatted: {form}.",
            quoted(name)
        )));
    }
    location(name)
}

/// Returns the location's name.
pub fn queue(name: &str) -> Result<&str, Status> {
    require!(fits(QUEUE, name), "Queue name must be formatted: {QUEUE}, but is {}.", quoted(name));
    location(name)?;
    require!(
        is_id(id(name), "-", 100),
        "Queue ID {} must be 1 to 100 letters, digits or hyphens.",
        quoted(id(name))
    );
    Ok(parent(name))
}

/// Returns the queue's name.
pub fn task(name: &str) -> Result<&str, Status> {
    require!(fits(TASK, name), "Task name must be formatted: {TASK}, but is {}.", quoted(name));
    queue(parent(name))?;
    require!(
        is_id(id(name), "-_", 500),
        "Task ID {} must be 1 to 500 letters, digits, hyphens or underscores.",
        quoted(id(name))
    );
    Ok(parent(name))
}

pub fn task_in(queue: &str, name: &str) -> Result<(), Status> {
    let own_queue = task(name)?;
    require!(
        own_queue == queue,
        "The queue name from request ({queue}) must be the same as the queue name in the named task ({own_queue})."
    );
    Ok(())
}

pub fn id(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or_default()
}

pub fn project(name: &str) -> &str {
    name.split('/').nth(1).unwrap_or_default()
}

fn parent(name: &str) -> &str {
    name.rsplitn(3, '/').nth(2).unwrap_or_default()
}

/// Checks the project and the location that a name begins with.
fn location(name: &str) -> Result<(), Status> {
    if !is_id(project(name), ":.-", usize::MAX) {
        return Err(invalid_project(&format!(
            "Project ID {} must have only letters, digits, hyphens, colons and periods.",
            quoted(project(name))
        )));
    }
    let location = name.split('/').nth(3).unwrap_or_default();
    require!(
        is_location(location),
        "Location '{}' is not a valid location. Give a region ID such as us-central1.",
        quoted(location).trim_matches('"')
    );
    Ok(())
}

/// Local set-ups invent locations such as `here`, so only a misspelt region is refused.
fn is_location(id: &str) -> bool {
    let is_region = |place: &str| {
        let letters = place.trim_end_matches(|c: char| c.is_ascii_digit());
        letters != place && !letters.is_empty() && letters.chars().all(|c| c.is_ascii_lowercase())
    };
    is_id(id, "-", usize::MAX)
        && !id.contains(|c: char| c.is_ascii_uppercase())
        && id
            .split_once('-')
            .is_none_or(|(at, place)| !CONTINENTS.contains(&at) || is_region(place))
}

fn invalid_project(cause: &str) -> Status {
    let info = rpc::ErrorInfo {
        reason: "RESOURCE_PROJECT_INVALID".to_owned(),
        domain: "googleapis.com".to_owned(),
        ..Default::default()
    };
    let message = format!("Invalid resource field value in the request. {cause}");
    with_detail(Code::InvalidArgument, message, any("google.rpc.ErrorInfo", &info))
}

fn is_id(id: &str, punctuation: &str, longest: usize) -> bool {
    (1..=longest).contains(&id.len())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
