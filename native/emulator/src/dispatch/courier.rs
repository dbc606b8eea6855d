//! The HTTP client.

use std::error::Error;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http::{HeaderValue, Method, header};
use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use tokio::net::TcpSocket;

use crate::emulator::Emulator;
use crate::hosts::may_reach;
use crate::log;
use crate::service::{Answer, Outgoing, Token};

const MAX_REDIRECTS: usize = 10;
const SHORTAGE_PAUSE: Duration = Duration::from_millis(100);

pub struct Courier {
    emulator: Arc<Emulator>,
    /// Built on first use, since that reads the machine's certificates.
    client: OnceLock<reqwest::Result<Client>>,
}

impl Courier {
    pub fn new(emulator: Arc<Emulator>) -> Self {
        #[expect(deprecated, reason = "the other provider, aws-lc, adds megabytes")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Self { emulator, client: OnceLock::new() }
    }

    pub async fn send(&self, request: &Outgoing) -> Answer {
        self.exchange(request.clone()).await.unwrap_or_else(|failure| failure)
    }

    async fn exchange(&self, mut request: Outgoing) -> Result<Answer, Answer> {
        if !request.is_sendable() {
            let method = &request.method;
            return Err(Answer::Unreachable(format!(
                "the queue's method, {method}, takes no body"
            )));
        }
        if let Some(token) = &request.token {
            let value = self.authorization(token).await.map_err(Answer::Unreachable)?;
            request.headers.insert(header::AUTHORIZATION, value);
        }
        let mut response = self.call(&mut request).await?;
        for _ in 0..MAX_REDIRECTS {
            if !self.redirect(&mut request, &response) {
                break;
            }
            drop(response);
            response = self.call(&mut request).await?;
        }
        let retry_after = response.headers().get(header::RETRY_AFTER);
        let seconds = retry_after.and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
        Ok(Answer::Http {
            status: response.status().as_u16(),
            retry_after: seconds.map(|seconds| Duration::from_secs(seconds.into())),
        })
    }

    async fn authorization(&self, token: &Token) -> Result<HeaderValue, String> {
        let token = match token {
            Token::OidcToken(token) => {
                self.emulator.issuer.token(&token.service_account_email, &token.audience).await?
            }
            Token::OauthToken(_) => "emulator-oauth-token".to_owned(),
        };
        HeaderValue::try_from(format!("Bearer {token}")).map_err(|error| error.to_string())
    }

    /// Takes the time that it needs off the request's deadline. While the emulator itself has no
    /// socket to spare it waits, which costs the task neither time nor an attempt.
    async fn call(&self, request: &mut Outgoing) -> Result<Response, Answer> {
        loop {
            while !has_spare_socket() {
                tokio::time::sleep(SHORTAGE_PAUSE).await;
            }
            let client = self.client().as_ref().map_err(|error| unreachable(error))?;
            let call = client.request(request.method.clone(), request.url.clone());
            let call = call.headers(request.headers.clone()).body(request.body.clone());
            let start = tokio::time::Instant::now();
            match tokio::time::timeout(request.deadline, call.send()).await {
                Err(_) => return Err(Answer::TimedOut),
                Ok(Err(error)) if error.is_connect() && !has_spare_socket() => {}
                Ok(Err(error)) => return Err(unreachable(&error.without_url())),
                Ok(Ok(response)) => {
                    request.deadline = request.deadline.saturating_sub(start.elapsed());
                    return Ok(response);
                }
            }
        }
    }

    /// Turns the request into the one that the response asks for, if that may be followed.
    fn redirect(&self, request: &mut Outgoing, response: &Response) -> bool {
        let status = response.status().as_u16();
        let location = response.headers().get(header::LOCATION);
        let Some(url) = location
            .filter(|_| request.follows_redirects && matches!(status, 301..=303 | 307 | 308))
            .and_then(|location| request.url.join(location.to_str().ok()?).ok())
        else {
            return false;
        };
        if !may_reach(&self.emulator.options.allowed_hosts, &url) {
            let host = url.host_str().unwrap_or_default();
            log::line(format_args!("redirect not followed: allow it with --allow-host={host}"));
            return false;
        }
        if status <= 303 {
            request.method = Method::GET;
            request.body.clear();
            request.headers.remove(header::CONTENT_LENGTH);
            request.headers.remove(header::CONTENT_TYPE);
        }
        if url.origin() != request.url.origin() {
            request.headers.remove(header::AUTHORIZATION);
            request.headers.remove(header::COOKIE);
        }
        request.url = url;
        true
    }

    fn client(&self) -> &reqwest::Result<Client> {
        let builder = || {
            Client::builder()
                .no_proxy()
                .http1_title_case_headers()
                // A kept connection that the handler has just closed would cost an attempt.
                .pool_max_idle_per_host(0)
                .resolve_to_addrs(
                    "localhost",
                    &[(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()],
                )
                .redirect(Policy::none())
        };
        // A machine without certificates can still dispatch over plain HTTP.
        self.client
            .get_or_init(|| builder().build().or_else(|_| builder().tls_certs_only([]).build()))
    }
}

fn has_spare_socket() -> bool {
    TcpSocket::new_v4().is_ok()
}

fn unreachable(error: &(dyn Error + 'static)) -> Answer {
    let root_cause = std::iter::successors(Some(error), |&error| error.source()).last();
    Answer::Unreachable(root_cause.unwrap_or(error).to_string())
}
