//! HTTP methods, and which of them carry a body.

use crate::api::HttpMethod::{self, Delete, Get, Head, Options, Patch, Post, Put};
use crate::text::quoted;

pub fn parse(method: Option<&str>) -> Result<HttpMethod, String> {
    let Some(method) = method.map(str::trim) else { return Ok(Post) };
    [Post, Get, Head, Put, Delete, Patch, Options]
        .into_iter()
        .find(|known| known.as_str_name().eq_ignore_ascii_case(method))
        .ok_or_else(|| {
            format!(
                "{} is no method; use POST, GET, HEAD, PUT, DELETE, PATCH or OPTIONS",
                quoted(method)
            )
        })
}

pub fn allows_body(method: HttpMethod) -> bool {
    matches!(method, Post | Put | Patch)
}

/// Whether a row with this method, as typed, needs its body. A row with an unknown method does:
/// its dead letter should be whole.
pub fn carries_body(method: Option<&str>) -> bool {
    parse(method).map_or(true, allows_body)
}
