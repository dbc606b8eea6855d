//! Queue names.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use http::HeaderValue;
use percent_encoding::utf8_percent_encode;

use super::syntax::ALL_BUT_UNRESERVED;
use crate::text::quoted;

const CACHED_QUEUES: usize = 8192;

#[derive(Debug)]
pub struct Queue {
    pub name: String,
    /// The value of `x-goog-request-params` for CreateTask.
    pub routing: HeaderValue,
    /// Of the name, since each task has its queue looked up several times.
    hash: u64,
}

impl Queue {
    fn new(name: String) -> Arc<Self> {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Arc::new(Self {
            routing: Self::routing("parent", &name),
            hash: HASHER.hash_one(&name),
            name,
        })
    }

    pub fn project(&self) -> &str {
        self.name.split('/').nth(1).unwrap_or_default()
    }

    pub fn location(&self) -> &str {
        self.name.split('/').nth(3).unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// One of so many slots, always the same for this queue.
    pub fn slot(&self, slots: usize) -> usize {
        self.hash as usize % slots
    }

    pub fn routing(field: &str, name: &str) -> HeaderValue {
        let value = format!("{field}={}", utf8_percent_encode(name, ALL_BUT_UNRESERVED));
        value.try_into().expect("percent-encoded text is a header value")
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.name == other.name
    }
}

impl Eq for Queue {}

impl Hash for Queue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// The sink's own queue, and the project and location that complete a bare queue id.
#[derive(Clone, Debug, Default)]
pub struct QueueDefaults {
    pub project: Option<String>,
    pub location: Option<String>,
    pub queue: Option<Arc<Queue>>,
}

impl QueueDefaults {
    pub fn project(id: &str) -> Result<String, String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || ":.-".contains(c);
        check_id("project", id, allowed, "letters, digits, hyphens, colons or periods")
    }

    pub fn location(id: &str) -> Result<String, String> {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        check_id("location", id, allowed, "lower-case letters, digits or hyphens, such as us-east1")
    }

    /// Sets the sink's own queue, whose full name also supplies the project and location.
    pub fn with_queue(&self, queue: &str) -> Result<Self, String> {
        let [project, location, id] = self.parts(queue)?;
        for (key, set, named) in
            [("project", &self.project, &project), ("location", &self.location, &location)]
        {
            if let Some(set) = set.as_ref().filter(|set| *set != named) {
                return Err(format!("'{key}' is {}; remove it or make the two agree", quoted(set)));
            }
        }
        let queue = Queue::new(full_name([&project, &location, &id]));
        Ok(Self { project: Some(project), location: Some(location), queue: Some(queue) })
    }

    pub fn is_fixed(&self, queue: &Arc<Queue>) -> bool {
        self.queue.as_ref() == Some(queue)
    }

    fn parts(&self, queue: &str) -> Result<[String; 3], String> {
        let parts: Vec<_> = queue.splitn(7, '/').collect();
        let (project, location, id) = match (&parts[..], &self.project, &self.location) {
            (&["projects", project, "locations", location, "queues", id], ..) => {
                (project, location, id)
            }
            (&[id], Some(project), Some(location)) => (project.as_str(), location.as_str(), id),
            ([_], ..) => {
                return Err("a queue id needs 'project' and 'location'; set both, or write \
                            projects/PROJECT/locations/LOCATION/queues/QUEUE"
                    .into());
            }
            _ => {
                return Err(
                    "write a queue id, or projects/PROJECT/locations/LOCATION/queues/QUEUE".into(),
                );
            }
        };
        let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let id = check_id("queue", id, allowed, "letters, digits or hyphens")?;
        Ok([Self::project(project)?, Self::location(location)?, id])
    }
}

pub fn is_queue_name(text: &str) -> bool {
    QueueDefaults::default().parts(text).is_ok()
}

fn full_name([project, location, id]: [&String; 3]) -> String {
    format!("projects/{project}/locations/{location}/queues/{id}")
}

fn check_id(kind: &str, id: &str, allowed: fn(char) -> bool, what: &str) -> Result<String, String> {
    if (1..=100).contains(&id.len()) && id.chars().all(allowed) {
        Ok(id.into())
    } else {
        Err(format!("a {kind} id is 1 to 100 {what}"))
    }
}

/// Finds the queue that a row names, remembering the recent ones.
pub struct Queues {
    defaults: QueueDefaults,
    cache: HashMap<String, Arc<Queue>>,
}

impl Queues {
    pub fn new(defaults: QueueDefaults) -> Self {
        Self { defaults, cache: HashMap::new() }
    }

    pub fn find(&mut self, given: Option<&str>) -> Result<Arc<Queue>, String> {
        let Some(given) = given.map(str::trim) else {
            let missing = "it is NULL, and the sink has no queue to fall back on";
            return self.defaults.queue.clone().ok_or_else(|| missing.into());
        };
        if let Some(queue) = self.cache.get(given) {
            return Ok(queue.clone());
        }
        let parts = (self.defaults.parts(given))
            .map_err(|rule| format!("{} is no queue: {rule}", quoted(given)))?;
        let queue = Queue::new(full_name(parts.each_ref()));
        if self.cache.len() == CACHED_QUEUES {
            self.cache.clear();
        }
        self.cache.insert(given.into(), queue.clone());
        Ok(queue)
    }
}
