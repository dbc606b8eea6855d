//! A queue's overrides for its HTTP tasks.

use tonic::Status;
use url::Host;

use super::headers;
use super::tokens::{self, Token};
use crate::api::same_fields;
use crate::api::v2::uri_override::{Scheme, UriOverrideEnforceMode};
use crate::api::v2::{HttpMethod, HttpTarget, UriOverride};
use crate::api::v2beta3::http_target::AuthorizationHeader;
use crate::status::{quoted, require};

const REFUSAL: &str = "Error in parsing HttpTarget.";

pub fn accept(target: &mut HttpTarget) -> Result<(), Status> {
    target.uri_override.iter().try_for_each(check_uri)?;
    let method = target.http_method;
    require!(HttpMethod::try_from(method).is_ok(), "{REFUSAL} httpMethod {method} is unknown.");
    target.header_overrides.retain(|entry| entry.header.is_some());
    for header in target.header_overrides.iter().filter_map(|entry| entry.header.as_ref()) {
        let name = &header.key;
        require!(
            headers::check_name(name).is_ok()
                && !name.eq_ignore_ascii_case("User-Agent")
                && !headers::starts_with(name, "X-CloudTasks-"),
            "{REFUSAL} Header name {} is empty, malformed or reserved.",
            quoted(name)
        );
    }
    token(target).iter().try_for_each(tokens::check_email)
}

pub fn token(target: &HttpTarget) -> Option<Token> {
    target.authorization_header.as_ref().map(|token| match token {
        AuthorizationHeader::OauthToken(token) => Token::OauthToken(same_fields(token)),
        AuthorizationHeader::OidcToken(token) => Token::OidcToken(same_fields(token)),
    })
}

fn check_uri(uri: &UriOverride) -> Result<(), Status> {
    require!(*uri != UriOverride::default(), "{REFUSAL} uriOverride is empty.");
    if let Some(host) = &uri.host {
        require!(
            Host::parse(host).is_ok(),
            "{REFUSAL} Invalid host {}: give one without a scheme, port or path.",
            quoted(host)
        );
    }
    let port = uri.port.unwrap_or(0);
    require!(port >= 0, "{REFUSAL} The port cannot be negative, but is {port}.");
    require!(
        Scheme::try_from(uri.scheme.unwrap_or(0)).is_ok()
            && UriOverrideEnforceMode::try_from(uri.uri_override_enforce_mode).is_ok(),
        "{REFUSAL} The scheme or the enforce mode is unknown."
    );
    Ok(())
}
