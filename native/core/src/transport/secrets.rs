//! Secret headers and the sink's signature, which join a request only as it is sent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;

use crate::api::{self, task::MessageType};
use crate::request::{Reserved, SinkKey, Task, check_header_value, sign, unsigned_body};
use crate::settings::{SecretHeader, SecretSource, Settings, Signature};
use crate::text::quoted;

const REREAD_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Secrets {
    sources: Arc<Sources>,
    values: Arc<Mutex<Arc<Values>>>,
}

struct Sources {
    headers: Vec<SecretHeader>,
    signature: Option<Signature>,
}

#[derive(Default)]
pub struct Values {
    pub texts: Arc<[String]>,
    /// A `CreateTaskRequest` of the secret headers alone.
    headers: Bytes,
    signature_and_key: Option<(Signature, String)>,
}

impl Secrets {
    /// A secret that cannot be read is an error beside the result, which then has none.
    pub fn read(settings: &Settings) -> (Self, Option<String>) {
        let (headers, signature) = (settings.secret_headers.clone(), settings.signature.clone());
        let sources = Arc::new(Sources { headers, signature });
        let read = sources.read();
        let error = read.as_ref().err().cloned();
        (Self { values: Arc::new(Mutex::new(Arc::new(read.unwrap_or_default()))), sources }, error)
    }

    pub fn current(&self) -> Option<Arc<Values>> {
        self.sources.all().next().map(|_| self.values.lock().clone())
    }

    pub fn reserved(&self) -> Reserved {
        Reserved {
            names: self.sources.headers.iter().map(|header| header.name.clone()).collect(),
            bytes: self.current().map_or(0, |values| values.signing(Some(Bytes::new())).len()),
        }
    }

    /// Picks up rotated files for as long as the runtime lives.
    pub fn watch_files(&self) {
        if self.sources.all().any(|source| matches!(source, SecretSource::File(_))) {
            tokio::spawn(self.clone().keep_reading());
        }
    }

    async fn keep_reading(self) {
        let mut warned = false;
        loop {
            tokio::time::sleep(REREAD_EVERY).await;
            let sources = self.sources.clone();
            let Ok(read) = tokio::task::spawn_blocking(move || sources.read()).await else {
                return;
            };
            if let (Err(error), false) = (&read, warned) {
                tracing::warn!("{error} The last good value stays in use.");
            }
            warned = read.map(|values| *self.values.lock() = Arc::new(values)).is_err();
        }
    }
}

/// Reads a file anew, since only a sender watches it.
impl SinkKey for Secrets {
    fn read(&self) -> Option<String> {
        let last_good = || Some(self.values.lock().signature_and_key.as_ref()?.1.clone());
        self.sources.read_key().unwrap_or_else(|_| last_good())
    }
}

impl Sources {
    fn read_key(&self) -> Result<Option<String>, String> {
        let source = self.signature.as_ref().and_then(|signature| signature.key.as_ref());
        source.map(|key| read("the signature's key", key, |_| Ok(()))).transpose()
    }

    fn all(&self) -> impl Iterator<Item = &SecretSource> {
        let key = self.signature.iter().flat_map(|signature| &signature.key);
        self.headers.iter().map(|header| &header.source).chain(key)
    }

    fn read(&self) -> Result<Values, String> {
        let mut headers = HashMap::new();
        for SecretHeader { name, source } in &self.headers {
            let what = format!("secret header {}", quoted(name));
            let value = read(&what, source, |value| check_header_value(name, value).map(drop))?;
            headers.insert(name.clone(), value);
        }
        let key = self.read_key()?;
        Ok(Values {
            texts: headers.values().chain(&key).cloned().collect(),
            headers: if headers.is_empty() { Bytes::new() } else { request_of(headers).into() },
            signature_and_key: self.signature.clone().zip(key),
        })
    }
}

impl Values {
    /// What follows the task's request on the wire. Protobuf merges the two.
    pub fn suffix(&self, task: &Task) -> Bytes {
        if task.app_engine {
            return Bytes::new();
        }
        let signature = self.signature_and_key.as_ref().map(|(signature, _)| signature);
        self.signing(signature.and_then(|signature| unsigned_body(signature, &task.request)))
    }

    fn signing(&self, body: Option<Bytes>) -> Bytes {
        let Some(((signature, key), body)) = self.signature_and_key.as_ref().zip(body) else {
            return self.headers.clone();
        };
        let header = (signature.header.clone(), sign(signature, key, &body));
        [&self.headers[..], &request_of([header].into())].concat().into()
    }
}

fn request_of(headers: HashMap<String, String>) -> Vec<u8> {
    let target = MessageType::HttpRequest(api::HttpRequest { headers, ..Default::default() });
    let task = api::Task { message_type: Some(target), ..Default::default() };
    api::CreateTaskRequest { task: Some(task), ..Default::default() }.encode_to_vec()
}

fn read(
    what: &str,
    source: &SecretSource,
    check: impl FnOnce(&str) -> Result<(), String>,
) -> Result<String, String> {
    let (place, text) = match source {
        SecretSource::Variable(variable) => (
            format!("environment variable {}", quoted(variable)),
            std::env::var(variable)
                .map_err(|_| "it is not set on this TaskManager, or is not UTF-8".into()),
        ),
        SecretSource::File(path) => {
            (format!("file {}", quoted(&path.to_string_lossy())), super::small_file::read(path))
        }
    };
    let value = text.and_then(|text| match text.trim() {
        "" => Err("it is empty".into()),
        value if value.contains('\0') => {
            Err("it holds a NUL, as UTF-16 does; save it as UTF-8".into())
        }
        value => check(value).map(|()| value.into()),
    });
    value.map_err(|why| format!("Cannot read {what} from {place}: {why}."))
}
