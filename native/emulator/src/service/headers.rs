//! Which of a task's headers the service keeps. It refuses none.

use std::collections::HashMap;

pub type Headers = HashMap<String, String>;

const RESERVED: [&str; 14] = [
    "Accept-Encoding",
    "Connection",
    "Content-Length",
    "From",
    "Host",
    "Keep-Alive",
    "Proxy-Authorization",
    "Proxy-Connection",
    "TE",
    "Transfer-Encoding",
    "Upgrade",
    "Via",
    "X-Forwarded-For",
    "X-Google",
];
const RESERVED_PREFIXES: [&str; 2] = ["X-Google-", "X-AppEngine-"];
const MAX_HEADER_BYTES: usize = 8188;

/// A header that was not stored.
pub struct Dropped {
    pub name: String,
    pub reason: &'static str,
}

pub fn clean(headers: &mut Headers) -> Vec<Dropped> {
    let mut dropped = Vec::new();
    headers.retain(|name, value| match check_name(name).and_then(|()| clean_value(name, value)) {
        Ok(cleaned) => {
            *value = cleaned;
            true
        }
        Err(reason) => {
            dropped.push(Dropped { name: name.clone(), reason });
            false
        }
    });
    dropped
}

pub fn check_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':') {
        Err("its name is empty or has a space, a colon or a character outside printable ASCII")
    } else if RESERVED.iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
        || RESERVED_PREFIXES.iter().any(|prefix| starts_with(name, prefix))
    {
        Err("the service reserves its name")
    } else {
        Ok(())
    }
}

pub fn clean_value(name: &str, value: &str) -> Result<String, &'static str> {
    let value = value.split('\0').next().unwrap_or_default().replace(['\r', '\n'], "_");
    if value.is_empty() {
        Err("its value is empty")
    } else if !value.bytes().all(|byte| byte.is_ascii_graphic() || b" \t".contains(&byte)) {
        Err("its value has a character outside printable ASCII")
    } else if name.len() + value.len() > MAX_HEADER_BYTES {
        Err("its name and value are over 8,188 bytes")
    } else {
        Ok(value)
    }
}

pub fn starts_with(name: &str, prefix: &str) -> bool {
    name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// Removes a header in every letter case, and returns one of its spellings with its value.
pub fn take(headers: &mut Headers, name: &str) -> Option<(String, String)> {
    headers.extract_if(|key, _| key.eq_ignore_ascii_case(name)).max()
}
