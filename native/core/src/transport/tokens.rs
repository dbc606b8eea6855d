//! The headers that authorize a call. google-cloud-auth caches the token and renews it early.

use std::error::Error;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use google_cloud_auth::credentials::{CacheableResource, Credentials};
use google_cloud_auth::errors::CredentialsError;
use http::HeaderMap;
use tonic::Code;

use super::{credentials, proxy};
use crate::policy::{Failure, Origin};
use crate::settings::Service;
use crate::text;

const ASK_EVERY: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// The most that AIP-4117 lets a file allow its executable. The library applies the file's limit.
const LONGEST_EXECUTABLE: Duration = Duration::from_secs(120);

/// Tells a late refusal of an old token from a refusal of the present one.
#[derive(Clone, Copy, PartialEq)]
pub struct TokenId(u64);

pub struct Tokens {
    service: Service,
    /// Dropped after any failure: the library would otherwise repeat its error or its token.
    credentials: Option<Credentials>,
    id: TokenId,
    other_headers: HeaderMap,
    /// The credentials' headers together with the others.
    headers: HeaderMap,
    fresh_until: Instant,
    fetch: Option<BoxFuture<'static, Result<(Credentials, HeaderMap), Failure>>>,
    last_fetch_failed: bool,
}

impl Tokens {
    pub fn new(service: &Service, other_headers: HeaderMap) -> Result<Self, String> {
        let mut tokens = Self {
            credentials: (!service.is_emulator())
                .then(|| credentials::load(service))
                .transpose()?,
            service: service.clone(),
            id: TokenId(0),
            headers: other_headers.clone(),
            other_headers,
            fresh_until: Instant::now(),
            fetch: None,
            last_fetch_failed: false,
        };
        tokens.ensure_fresh(tokens.fresh_until);
        Ok(tokens)
    }

    /// Whether `current` may be used. If not, `fetched` tells when to ask again.
    pub fn ensure_fresh(&mut self, now: Instant) -> bool {
        let fresh =
            self.service.is_emulator() || (self.credentials.is_some() && now < self.fresh_until);
        if !fresh && self.fetch.is_none() {
            self.fetch = Some(
                fetch(self.credentials.take(), self.service.clone(), self.last_fetch_failed)
                    .boxed(),
            );
        }
        fresh
    }

    pub async fn fetched(&mut self) -> Result<(), Failure> {
        let Some(fetch) = &mut self.fetch else { return std::future::pending().await };
        let fetched = fetch.await;
        self.fetch = None;
        self.last_fetch_failed = fetched.is_err();
        let (credentials, headers) = fetched?;
        self.credentials = Some(credentials);
        self.fresh_until = Instant::now() + ASK_EVERY;
        self.headers = self.other_headers.clone();
        self.headers.extend(headers);
        Ok(())
    }

    pub fn current(&self) -> (TokenId, HeaderMap) {
        (self.id, self.headers.clone())
    }

    pub fn discard(&mut self, refused: TokenId) {
        if refused == self.id {
            self.id.0 += 1;
            self.credentials = None;
            self.fetch = None;
        }
    }

    pub async fn caller(&self) -> String {
        if self.service.is_emulator() {
            "the emulator's anonymous caller".into()
        } else {
            credentials::account(&self.service).await
        }
    }
}

async fn fetch(
    credentials: Option<Credentials>,
    service: Service,
    pause: bool,
) -> Result<(Credentials, HeaderMap), Failure> {
    if pause {
        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
    }
    let refused = |why| Failure::new(Origin::Setup, Code::Unauthenticated, why);
    let credentials =
        credentials.map_or_else(|| credentials::load(&service), Ok).map_err(refused)?;
    let quota_project = credentials::quota_project().map_err(refused)?;
    let cannot =
        |why| format!("cannot get an access token: {why}{}", credentials::advice(&service));
    let unreachable = |why| Failure::unreachable(cannot(why) + proxy::advice_for_tokens());
    let timeout = match credentials::may_run_executables() {
        true => FETCH_TIMEOUT + LONGEST_EXECUTABLE,
        false => FETCH_TIMEOUT,
    };
    match tokio::time::timeout(timeout, credentials.headers(Default::default())).await {
        Ok(Ok(CacheableResource::New { mut data, .. })) => {
            data.extend(quota_project);
            Ok((credentials, data))
        }
        Ok(Ok(CacheableResource::NotModified)) => unreachable!("no entity tag was given"),
        Ok(Err(error)) if may_pass(&error) => Err(unreachable(cause(&error))),
        Ok(Err(error)) => Err(refused(cannot(cause(&error)))),
        Err(_) => Err(unreachable(format!("no answer in {}", text::duration(timeout)))),
    }
}

/// The library retries impersonation for a minute, and then calls the outage permanent.
fn may_pass(error: &CredentialsError) -> bool {
    error.is_transient()
        || (layers(error)
            .filter_map(|layer| layer.downcast_ref::<google_cloud_gax::error::Error>()))
        .any(|call| call.is_exhausted() || call.is_timeout())
}

/// The library wraps its error several times, and only the innermost says what happened.
fn cause(error: &CredentialsError) -> String {
    text::with_causes(
        layers(error).filter(|layer| layer.is::<CredentialsError>()).last().unwrap_or(error),
    )
}

fn layers(error: &CredentialsError) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |&layer| layer.source())
}

#[cfg(test)]
mod tests {
    use google_cloud_gax::error::Error as CallError;

    use super::*;

    /// The errors are wrapped as the library wraps them. To get them from it takes over a minute.
    #[test]
    fn an_outage_that_outlasts_the_librarys_retries_may_still_pass() {
        let http = |status| CallError::http(status, HeaderMap::new(), Default::default());
        for (call, passes) in [
            (CallError::exhausted(http(503)), true),
            (CallError::timeout("no answer"), true),
            (http(403), false),
        ] {
            let inner = CredentialsError::new(false, "failed to fetch token", call);
            let error = CredentialsError::new(false, "failed", CallError::authentication(inner));
            assert_eq!(may_pass(&error), passes, "{error:?}");
        }
    }
}
