//! The rules for a task's or a queue's token.

use tonic::Status;
use url::Url;

use crate::hosts::{HostPattern, is_loopback, may_reach};
use crate::status::{quoted, require};

pub use crate::api::v2::http_request::AuthorizationHeader as Token;

const DEFAULT_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

pub struct TokenRules {
    /// If there is none, every account exists.
    pub accounts: Vec<String>,
    /// Those besides loopback that get a token over `http://`. The service makes no exception,
    /// but a local handler seldom has a certificate.
    pub plain_hosts: Vec<HostPattern>,
}

impl TokenRules {
    pub fn check(&self, token: &Token, url: &Url) -> Result<(), Status> {
        require!(
            url.scheme() == "https" || may_reach(&self.plain_hosts, url),
            "HttpRequest.url must start with https:// when the task has a token."
        );
        require!(
            matches!(token, Token::OidcToken(_))
                || url.host_str().is_some_and(|host| host.ends_with(".googleapis.com"))
                || is_loopback(url),
            "Invalid url for HttpRequest.oauth_token: its host must end with \".googleapis.com\"."
        );
        let email = account(token);
        if !self.accounts.is_empty() && !self.accounts.iter().any(|known| known == email) {
            let email = quoted(email);
            return Err(Status::not_found(format!("Service account {email} does not exist.")));
        }
        Ok(())
    }
}

pub fn check_email(token: &Token) -> Result<(), Status> {
    let email = account(token);
    require!(!email.is_empty(), "service_account_email must be set.");
    // The service gives no cause, and a client's handling of that is worth testing.
    require!(
        email.split('@').map(str::is_empty).eq([false, false]),
        "Request contains an invalid argument."
    );
    Ok(())
}

pub fn with_defaults(mut token: Token, url: &str) -> Token {
    let (field, default) = match &mut token {
        Token::OidcToken(token) => (&mut token.audience, url),
        Token::OauthToken(token) => (&mut token.scope, DEFAULT_SCOPE),
    };
    if field.is_empty() {
        field.push_str(default);
    }
    token
}

fn account(token: &Token) -> &str {
    match token {
        Token::OauthToken(token) => &token.service_account_email,
        Token::OidcToken(token) => &token.service_account_email,
    }
}
