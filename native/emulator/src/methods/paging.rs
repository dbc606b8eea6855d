//! Pages of a list. A token holds the list's parent and the position of the last item shown.

use std::fmt::Display;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use tonic::Status;

use crate::api::v2::Page;
use crate::status::require;

/// Below the 4 MiB that gRPC clients accept by default, with room for one more task.
const PAGE_BYTES: usize = 2 << 20;

pub fn size(asked: i32, most: usize) -> Result<usize, Status> {
    require!(asked >= 0, "pageSize cannot be negative, but is {asked}.");
    Ok(if asked == 0 { most } else { most.min(asked as usize) })
}

/// Without a token, the position before all others.
pub fn position<T: FromStr + Default>(parent: &str, token: &str) -> Result<T, Status> {
    if token.is_empty() {
        return Ok(T::default());
    }
    let text = BASE64.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.and_then(|text| text.strip_prefix(parent)?.strip_prefix(' ')?.parse().ok()).ok_or_else(
        || Status::invalid_argument("Invalid page_token: it does not come from this list."),
    )
}

/// Takes the items of one page, which has a token unless it is empty.
pub fn fill(
    parent: &str,
    items: &mut impl Iterator<Item = (impl Display, Vec<u8>)>,
    size: usize,
) -> Page {
    let (mut page, mut bytes, mut last) = (Page::default(), 0, None);
    for (position, item) in items.take(size) {
        bytes += item.len();
        page.items.push(item);
        last = Some(position);
        if bytes > PAGE_BYTES {
            break;
        }
    }
    if let Some(last) = last {
        page.next_page_token = BASE64.encode(format!("{parent} {last}"));
    }
    page
}
