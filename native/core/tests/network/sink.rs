//! Drives a client as Java does.

use std::time::{Duration, Instant};

use cloudtasks_core::roles::{Goal, Writer, open_writer};
use cloudtasks_core::wire::{Description, Pair, Subtask, TaskRecord};
use prost::Message;

pub const QUEUE: &str = "projects/shop/locations/us-east1/queues/emails";
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Sink {
    client: Box<dyn Writer>,
    written: usize,
}

impl Sink {
    pub fn open(options: &[(&str, &str)]) -> Result<Self, String> {
        Self::open_as(None, options)
    }

    pub fn open_as(subtask: Option<Subtask>, options: &[(&str, &str)]) -> Result<Self, String> {
        let options =
            [("queue", QUEUE)].iter().chain(options).map(|(key, value)| Pair::new(*key, *value));
        let settings = Description { options: options.collect(), subtask, ..Default::default() };
        let client = open_writer(&settings.encode_to_vec()).map_err(|error| error.to_string())?;
        Ok(Self { client, written: 0 })
    }

    /// Writes tasks whose URLs all differ.
    pub fn write(&mut self, count: usize) -> Result<(), String> {
        for _ in 0..count {
            self.written += 1;
            let record = TaskRecord {
                url: Some(format!("https://handler.test/{}", self.written)),
                ..Default::default()
            };
            self.client.write(&record.encode_to_vec(), None, 0).unwrap();
            self.wait(Goal::Room)?;
        }
        Ok(())
    }

    pub fn create(&mut self, count: usize) -> Result<(), String> {
        self.write(count)?;
        self.wait(Goal::Flushed)
    }

    pub fn wait(&mut self, goal: Goal) -> Result<(), String> {
        let status = self.client.wait(goal, PATIENCE);
        assert!(status.must_poll || !status.busy, "a wait does not end");
        match status.must_poll {
            true => Err(self.client.poll(0).fatal.expect("there are no bad rows")),
            false => Ok(()),
        }
    }

    pub fn warnings(&mut self) -> Vec<String> {
        self.client.poll(0).warnings
    }

    /// Failed attempts since the last poll.
    pub fn errors(&mut self) -> i64 {
        let counters = self.client.poll(0).counters;
        counters.iter().filter(|c| c.path[0] == "errorClass").map(|c| c.value).sum()
    }

    pub fn gauge(&mut self, name: &str) -> i64 {
        self.client.poll(0).gauges.iter().find(|gauge| gauge.path == [name]).unwrap().value
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "the condition does not come to hold");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T, String>, words: &[&str]) -> String {
    let reason = outcome.err().expect("it should fail");
    assert!(words.iter().all(|word| reason.contains(word)), "expected {words:?} in {reason:?}");
    reason
}
