//! App Engine routing.

use tonic::Status;

use super::names;
use crate::api::v2::AppEngineRouting;
use crate::status::require;

pub fn set_host(queue: &str, routing: &mut AppEngineRouting) -> Result<(), Status> {
    require!(
        routing.instance.is_empty() || !routing.service.is_empty() || !routing.version.is_empty(),
        "If instance is set then service or version must also be set."
    );
    let app = match names::project(queue).split_once(':') {
        Some((domain, app)) => format!("{app}.{domain}"),
        None => names::project(queue).to_owned(),
    };
    routing.host = labels(routing).chain([&app, "appspot.com"]).collect::<Vec<_>>().join(".");
    Ok(())
}

/// The service keeps only a task's host, and splits it again for a reply.
pub fn split_from_host(routing: &AppEngineRouting) -> AppEngineRouting {
    let [instance, version, service] = match labels(routing).collect::<Vec<_>>()[..] {
        [version, service] => ["", version, service],
        [instance, version, service] => [instance, version, service],
        _ => [""; 3],
    }
    .map(str::to_owned);
    AppEngineRouting { instance, version, service, host: routing.host.clone() }
}

fn labels(routing: &AppEngineRouting) -> impl Iterator<Item = &str> {
    let ids = [&routing.instance, &routing.version, &routing.service];
    ids.into_iter().filter(|id| !id.is_empty()).flat_map(|id| id.split('.'))
}
