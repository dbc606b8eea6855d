//! The hosts that tasks may be sent to.

use std::str::FromStr;

use serde::Deserialize;
use url::{Host, Url};

/// Judges by the URL alone: a name that merely resolves to loopback does not count.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

pub fn may_reach(allowed: &[HostPattern], url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    is_loopback(url)
        || allowed.iter().any(|HostPattern(pattern)| match pattern.strip_prefix('*') {
            Some(suffix) => host.ends_with(suffix),
            None => host == pattern,
        })
}

/// A host, `*.` and a domain, or `*`.
#[derive(Clone)]
pub struct HostPattern(String);

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "*" {
            return Ok(Self(text.to_owned()));
        }
        let (wildcard, host) = text.strip_prefix("*.").map_or(("", text), |domain| ("*.", domain));
        let parsed = Host::parse(host).or_else(|_| Host::parse(&format!("[{host}]")));
        match parsed {
            Ok(parsed) if !host.contains(['*', ',']) => Ok(Self(format!("{wildcard}{parsed}"))),
            _ => Err(
                "give one host without a scheme, port or path, such as api.example.com or *.example.com",
            ),
        }
    }
}

/// A scheme, a host and perhaps a port.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(pub Url);

impl FromStr for BaseUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_origin = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str() == url.origin().ascii_serialization() + "/"
        };
        let url = Url::parse(text).ok().filter(is_origin);
        url.map(Self)
            .ok_or("give a scheme, host and port without a path, such as http://localhost:8080")
    }
}

impl TryFrom<String> for BaseUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_reached_only_if_it_is_loopback_or_matches_a_pattern() {
        let allowed =
            ["API.example.com", "*.internal.test", "2001:db8::1"].map(|host| host.parse().unwrap());
        let reached =
            |host: &str| may_reach(&allowed, &Url::parse(&format!("http://{host}/")).unwrap());
        for host in [
            "localhost:1",
            "LOCALHOST",
            "127.0.0.9",
            "[::1]",
            "api.example.com:8",
            "a.b.internal.test",
            "[2001:db8::1]",
        ] {
            assert!(reached(host), "{host}");
        }
        for host in [
            "localhost.test",
            "127.0.0.1.test",
            "localhost@a.test",
            "xapi.example.com",
            "internal.test",
            "xinternal.test",
            "0.0.0.0",
        ] {
            assert!(!reached(host), "{host}");
        }
    }

    #[test]
    fn a_pattern_or_base_url_with_too_many_or_too_few_parts_is_refused() {
        for text in ["", "http://a.test", "a.test:80", "a.test,b.test", "*a.test"] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
        for text in
            ["localhost:8080", "ftp://localhost", "http://localhost/app", "http://me@localhost"]
        {
            assert!(text.parse::<BaseUrl>().is_err(), "{text}");
        }
    }
}
