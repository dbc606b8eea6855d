//! Where secret headers and the key of a signature come from.

use std::path::PathBuf;

use super::options::Options;
use super::syntax::{check_header_name, file_path};
use crate::Error;
use crate::wire::Field;

const NOT_SHOWN: &str = "(not shown)";

#[derive(Clone, Debug)]
pub struct SecretHeader {
    pub name: String,
    pub source: SecretSource,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub header: String,
    pub prefix: String,
    pub base64: bool,
    /// For the rows that have no key of their own.
    pub key: Option<SecretSource>,
}

#[derive(Clone, Debug)]
pub enum SecretSource {
    Variable(String),
    File(PathBuf),
}

impl SecretHeader {
    pub(super) fn parse_all(options: &Options) -> Result<Vec<Self>, Error> {
        let signature = options.get::<Option<&str>>("http.signature.header").unwrap_or_default();
        let mut headers: Vec<Self> = Vec::new();
        for (key, name, value) in options.under("http.secret-headers") {
            let invalid = |rule: String| options.invalid(key, NOT_SHOWN, rule);
            let name = check_header_name(name).map_err(invalid)?.to_owned();
            if headers.iter().any(|header| header.name.eq_ignore_ascii_case(&name)) {
                return Err(invalid("another secret header has this name; keep one".into()));
            }
            if signature.eq_ignore_ascii_case(&name) {
                return Err(invalid("the signature's header has this name; keep one".into()));
            }
            headers.push(Self { name, source: SecretSource::parse(value).map_err(invalid)? });
        }
        Ok(headers)
    }
}

impl Signature {
    pub(super) fn parse(options: &Options) -> Result<Option<Self>, Error> {
        let names = &options.names;
        let rows_have_keys = names.rows_supply(Field::SigningKey);
        let Some(header) = options.parse("http.signature.header", check_header_name)? else {
            return match rows_have_keys {
                true => Err(Error::Settings(format!(
                    "The key from {} signs nothing. Set {}, or remove the key.",
                    names.source(Field::SigningKey),
                    names.option("http.signature.header")
                ))),
                false => Ok(None),
            };
        };
        let key = (options.get::<Option<&str>>("http.signature.key").map(SecretSource::parse))
            .transpose()
            .map_err(|rule| options.invalid("http.signature.key", NOT_SHOWN, rule))?;
        if key.is_none() && !rows_have_keys {
            return Err(Error::Settings(format!(
                "The signature has no key. Set {} to env:VARIABLE or file:PATH, or give each row its own with {}.",
                names.option("http.signature.key"),
                if names.data_stream {
                    "signingKeyExtractor()"
                } else {
                    "METADATA FROM 'signing-key'"
                }
            )));
        }
        let prefix = options.parse("http.signature.prefix", |prefix| {
            let fits = prefix.len() <= 1000 && prefix.bytes().all(|c| matches!(c, b' '..=b'~'));
            fits.then(|| prefix.trim_start())
                .ok_or("use up to 1,000 printable ASCII characters".into())
        })?;
        Ok(Some(Self {
            header: header.into(),
            prefix: prefix.unwrap_or_default().into(),
            base64: options.get::<&str>("http.signature.encoding") == "base64",
            key,
        }))
    }
}

impl SecretSource {
    fn parse(value: &str) -> Result<Self, String> {
        let (kind, place) = value.split_once(':').unwrap_or_default();
        let place = place.trim();
        let source = match kind.trim().to_lowercase().as_str() {
            "env" if !place.is_empty() => Self::Variable(place.into()),
            "file" if !place.is_empty() => Self::File(file_path(place)),
            _ => return Err("write env:VARIABLE or file:PATH, not the secret".into()),
        };
        let is_name = |text: &str| text.chars().all(|c| c.is_alphanumeric() || c == '_');
        match place.split('{').skip(1).any(|rest| rest.split_once('}').is_some_and(|(name, _)| is_name(name))) {
            true => Err("a secret is the same for all rows, so its place cannot hold a {placeholder}; give each \
                         row its own through the metadata 'signing-key' or 'headers' (signingKeyExtractor() or \
                         withHeaders())"
                .into()),
            false => Ok(source),
        }
    }
}
