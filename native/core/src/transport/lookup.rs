//! Looks at the sink's fixed queue as it starts, for what would let a job run and deliver nothing,
//! or deliver elsewhere.

use std::sync::Arc;
use std::time::Duration;

use googleapis_tonic_google_cloud_tasks_v2beta3::google::cloud::tasks::v2beta3;
use http::HeaderMap;
use tonic::Code;
use tracing::warn;
use v2beta3::http_target::AuthorizationHeader;
use v2beta3::queue::{QueueType, State};
use v2beta3::uri_override::UriOverrideEnforceMode;

use super::connection::Stream;
use super::grpc::Call;
use crate::policy::Origin;
use crate::settings::{Queue, Settings};
use crate::text::quoted;

pub struct Lookup {
    queue: Arc<Queue>,
    option: String,
    timeout: Duration,
    app_engine: bool,
}

impl Lookup {
    pub fn wanted_by(settings: &Settings) -> Option<Self> {
        Some(Self {
            queue: settings.queues.queue.clone().filter(|_| settings.is_first_subtask)?,
            option: settings.names.option("queue"),
            timeout: settings.call_timeout(),
            app_engine: settings.may_use_app_engine,
        })
    }

    /// Any other failure says nothing about the queue: the role that creates tasks may not read it.
    pub async fn warn(self, stream: Stream, headers: HeaderMap) {
        let (Self { queue, option, timeout, app_engine }, channel) = (self, stream.channel());
        match tokio::time::timeout(timeout, Call { channel, headers }.get_queue(&queue)).await {
            Ok(Ok(mut found)) => {
                found.queue_type.take_if(|_| !app_engine);
                findings(&queue, &found)
                    .for_each(|finding| warn!("Queue {} {finding}", queue.name));
            }
            Ok(Err(failure))
                if (failure.origin, failure.code) == (Origin::Service, Code::NotFound) =>
            {
                warn!(
                    "Queue {} does not exist, so the job will fail at the first task for it. Create the queue, or \
                 correct {option}.",
                    queue.name
                )
            }
            _ => {}
        }
    }
}

fn findings(queue: &Queue, found: &v2beta3::Queue) -> impl Iterator<Item = String> {
    let gcloud = |verb| {
        let (id, location, project) = (queue.id(), queue.location(), queue.project());
        format!("gcloud tasks queues {verb} {id} --location={location} --project={project}")
    };
    let state = match found.state() {
        State::Paused => Some(format!(
            "is paused: it takes tasks, and delivers none. To deliver them, run: {}",
            gcloud("resume")
        )),
        State::Disabled => Some(
            "is disabled: it delivers no task. Put it back in the app's queue.yaml or queue.xml, and deploy that.".into(),
        ),
        _ => None,
    };
    let overrides =
        found.http_target.iter().flat_map(http_overrides).chain(routing_override(found));
    let overrides = Vec::from_iter(overrides).join(", ");
    let overrides = (!overrides.is_empty()).then(|| {
        format!(
            "overrides {overrides}, whatever the sink sets. If that is not meant, use another queue or clear the \
             override. To see it, run: {}",
            gcloud("describe")
        )
    });
    state.into_iter().chain(overrides)
}

/// Leaves out a query and the values of headers, which may be secret.
fn http_overrides(target: &v2beta3::HttpTarget) -> impl Iterator<Item = String> {
    let url = (target.uri_override.as_ref())
        .filter(|url| url.uri_override_enforce_mode() != UriOverrideEnforceMode::IfNotExists)
        .map(|url| {
            let parts = [
                url.scheme.map(|_| format!("scheme {}", url.scheme().as_str_name())),
                url.host.as_ref().map(|host| format!("host {}", quoted(host))),
                url.port.map(|port| format!("port {port}")),
                url.path_override.as_ref().map(|path| format!("path {}", quoted(&path.path))),
                url.query_override.as_ref().map(|_| "the query".into()),
            ];
            format!("the URL ({})", Vec::from_iter(parts.into_iter().flatten()).join(", "))
        });
    let method = (target.http_method() != v2beta3::HttpMethod::Unspecified)
        .then(|| format!("the method ({})", target.http_method().as_str_name()));
    let token = target.authorization_header.as_ref().map(|token| match token {
        AuthorizationHeader::OidcToken(token) => &token.service_account_email,
        AuthorizationHeader::OauthToken(token) => &token.service_account_email,
    });
    let token = token.map(|account| format!("the token (with that of {})", quoted(account)));
    let headers = target.header_overrides.iter().filter_map(|entry| entry.header.as_ref());
    let headers = headers.map(|header| format!("header {}", quoted(&header.key)));
    [url, method, token].into_iter().flatten().chain(headers)
}

fn routing_override(found: &v2beta3::Queue) -> Option<String> {
    let QueueType::AppEngineHttpQueue(app_engine) = found.queue_type.as_ref()?;
    let host = &app_engine.app_engine_routing_override.as_ref()?.host;
    Some(format!("the routing of App Engine tasks (to {})", quoted(host)))
}

#[cfg(test)]
mod tests {
    use v2beta3::http_target::{Header, HeaderOverride};

    use super::*;
    use crate::fixtures::settings;

    fn said(found: v2beta3::Queue) -> Vec<String> {
        findings(&settings(&[]).queues.queue.unwrap(), &found).collect()
    }

    #[test]
    fn only_a_queue_that_delivers_nothing_has_its_state_named() {
        let in_state =
            |state: State| said(v2beta3::Queue { state: state.into(), ..Default::default() });
        assert_eq!(in_state(State::Running), [""; 0]);
        assert!(in_state(State::Disabled)[0].starts_with("is disabled"));
        assert!(
            in_state(State::Paused)[0]
                .ends_with("gcloud tasks queues resume emails --location=us-east1 --project=shop")
        );
    }

    #[test]
    fn overrides_are_named_without_their_secrets() {
        let header = Header { key: "X-Key".into(), value: "hunter2".into() };
        let token =
            v2beta3::OidcToken { service_account_email: "a@b".into(), audience: String::new() };
        let target = v2beta3::HttpTarget {
            uri_override: Some(v2beta3::UriOverride {
                host: Some("other.test".into()),
                query_override: Some(v2beta3::QueryOverride { query_params: "key=hunter2".into() }),
                ..Default::default()
            }),
            http_method: v2beta3::HttpMethod::Put.into(),
            header_overrides: vec![HeaderOverride { header: Some(header) }],
            authorization_header: Some(AuthorizationHeader::OidcToken(token)),
        };
        let said =
            said(v2beta3::Queue { http_target: Some(target), ..Default::default() }).concat();
        assert!(
            said.starts_with(
                "overrides the URL (host 'other.test', the query), the method (PUT), the token (with that of 'a@b'), \
                 header 'X-Key', whatever"
            ),
            "{said}"
        );
    }
}
