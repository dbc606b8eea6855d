//! Where the service is, and who calls it.

use std::path::PathBuf;

use http::Uri;

use super::options::Options;
use super::syntax::{check_account, file_path};
use crate::Error;

#[derive(Clone, Debug)]
pub struct Service {
    /// `http` for an emulator, which gets no credentials, and `https` otherwise.
    pub origin: Uri,
    pub key_file: Option<PathBuf>,
    pub impersonate: Option<String>,
}

impl Service {
    pub(super) fn parse(options: &Options) -> Result<Self, Error> {
        for other in ["service-account-key-file", "impersonate-service-account", "endpoint"] {
            let why = "an emulator is called in plaintext, without credentials";
            options.refuse_both("emulator-endpoint", other, why)?;
        }
        let emulator = options.parse("emulator-endpoint", |value| origin(value, "http", None))?;
        let endpoint = options.parse("endpoint", |value| origin(value, "https", Some(443)))?;
        let key_file = (options.get::<Option<&str>>("service-account-key-file").map(key_file))
            .transpose()
            .map_err(|rule| options.invalid("service-account-key-file", "(not shown)", rule))?;
        Ok(Self {
            origin: emulator.or(endpoint).expect("the endpoint has a default"),
            key_file,
            impersonate: options.parse("impersonate-service-account", |email| {
                check_account(email).map(str::to_owned)
            })?,
        })
    }

    pub fn is_emulator(&self) -> bool {
        self.origin.scheme_str() == Some("http")
    }
}

fn key_file(value: &str) -> Result<PathBuf, &'static str> {
    if value.is_empty() || value.starts_with('{') || value.contains('\n') {
        return Err("give the path of the key file on the TaskManagers, not its contents");
    }
    match value.split_once(':').map(|(kind, place)| (kind.trim().to_lowercase(), place.trim())) {
        Some((kind, place)) if kind == "file" => Ok(file_path(place)),
        Some((kind, place)) if kind == "env" || place.starts_with("//") => {
            Err("a key is read from a file on each TaskManager; write its path, or file:PATH")
        }
        _ => Ok(value.into()),
    }
}

fn origin(value: &str, scheme: &str, default_port: Option<u16>) -> Result<Uri, String> {
    let (given, address) = value.split_once("://").unwrap_or((scheme, value));
    if !given.eq_ignore_ascii_case(scheme) {
        return Err(format!(
            "it must be {scheme}; 'emulator-endpoint' is for plaintext and 'endpoint' for TLS"
        ));
    }
    let shape = || "write it as host:port, such as localhost:8123".to_owned();
    let address = address.trim_end_matches('/');
    let authority: http::uri::Authority = address.parse().map_err(|_| shape())?;
    let host = authority.host();
    let port = if host == address { default_port } else { authority.port_u16() };
    match port {
        Some(port @ 1..) if !host.is_empty() && !address.contains('@') => {
            format!("{scheme}://{host}:{port}").parse().map_err(|_| shape())
        }
        _ => Err(shape()),
    }
}
