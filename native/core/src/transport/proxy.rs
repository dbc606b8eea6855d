//! The proxy that the environment names.

use std::fmt::{self, Display};

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

pub struct Proxy {
    pub intercept: Intercept,
    variable: &'static str,
}

impl Proxy {
    /// The one through which this origin is reached, if there is one.
    pub fn for_origin(origin: &Uri) -> Result<Option<Self>, String> {
        let names = [["HTTPS_PROXY", "https_proxy"], ["ALL_PROXY", "all_proxy"]];
        let Some((variable, address)) = names.into_iter().find_map(first_set) else {
            return Ok(None);
        };
        // Go, Java and most programs but curl take `*.example.com` as well as `.example.com`.
        let matcher = Matcher::builder().https(address).no(no_proxy().replace("*.", ".")).build();
        let Some(intercept) = matcher.intercept(origin) else { return Ok(None) };
        match intercept.uri().scheme_str().unwrap_or_default() {
            "http" => Ok(Some(Self { intercept, variable })),
            scheme => Err(format!(
                "{variable} names a {scheme}:// proxy, which the sink cannot use. Set HTTPS_PROXY to an http:// \
                 one, through which TLS is tunnelled, or add {} to NO_PROXY.",
                origin.host().unwrap_or_default()
            )),
        }
    }
}

impl Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.variable, self.intercept.uri())
    }
}

/// What to add to a failure to reach a token server. google-cloud-auth reads NO_PROXY by itself.
pub fn advice_for_tokens() -> &'static str {
    if no_proxy().contains("*.") {
        ". Requests for tokens ignore an entry of NO_PROXY that starts with '*.'; write it without the star"
    } else {
        ""
    }
}

fn no_proxy() -> String {
    first_set(["NO_PROXY", "no_proxy"]).map(|(_, hosts)| hosts).unwrap_or_default()
}

fn first_set(names: [&'static str; 2]) -> Option<(&'static str, String)> {
    let (name, value) =
        names.into_iter().find_map(|name| Some((name, std::env::var(name).ok()?)))?;
    (!value.is_empty()).then_some((name, value))
}
