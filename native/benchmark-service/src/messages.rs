//! CreateTask's request and reply. Every text is `Bytes`, so that decoding copies nothing.

use std::time::SystemTime;

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use prost_types::{Duration, Timestamp};

/// What gRPC puts before a message: a flag and the length.
pub const PREFIX_BYTES: usize = 5;
const USER_AGENT_ENTRY: &[u8] = b"\x0a\x0aUser-Agent\x12\x12Google-Cloud-Tasks";
const BASIC_VIEW: i32 = 1;

#[derive(Message)]
pub struct CreateTaskRequest {
    #[prost(bytes = "bytes", tag = "1")]
    pub parent: Bytes,
    #[prost(message, required, tag = "2")]
    task: Task,
}

#[derive(Message)]
struct Task {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
    #[prost(message, required, tag = "3")]
    http_request: HttpRequest,
    #[prost(message, optional, tag = "4")]
    schedule_time: Option<Timestamp>,
    #[prost(message, optional, tag = "5")]
    create_time: Option<Timestamp>,
    #[prost(message, optional, tag = "6")]
    dispatch_deadline: Option<Duration>,
    #[prost(int32, tag = "11")]
    view: i32,
}

#[derive(Message)]
struct HttpRequest {
    #[prost(bytes = "bytes", tag = "1")]
    url: Bytes,
    #[prost(int32, tag = "2")]
    method: i32,
    /// The entries of a map, still encoded.
    #[prost(bytes = "bytes", repeated, tag = "3")]
    headers: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "4")]
    body: Bytes,
}

impl CreateTaskRequest {
    pub fn read(mut message: Bytes) -> Option<Self> {
        let (_compressed, _length) = (message.try_get_u8().ok()?, message.try_get_u32().ok()?);
        Self::decode(message).ok().filter(|request| request.numbers().next().is_some())
    }

    /// Of its rows. The benchmark puts one in a body's first four bytes or, in JSON, in each `id`.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        const ID: &[u8] = b"\"id\":";
        let body = &self.task.http_request.body[..];
        let is_json = body.starts_with(b"{\"") || body.starts_with(b"[{");
        let ids = is_json.then(|| memchr::memmem::find_iter(body, ID)).into_iter().flatten();
        let in_json = ids.map(move |at| {
            let digits = body[at + ID.len()..].iter().take_while(|byte| byte.is_ascii_digit());
            digits.fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
        });
        in_json
            .chain(body.first_chunk().filter(|_| !is_json).map(|&start| u32::from_be_bytes(start)))
    }

    /// The task as Cloud Tasks returns it: all but the body, and what the service adds.
    pub fn into_reply(self, now: SystemTime) -> Bytes {
        let (mut task, now) = (self.task, Timestamp::from(now));
        if task.name.is_empty() {
            task.name = [&self.parent[..], b"/tasks/01234567890123456789"].concat().into();
        }
        task.http_request.body = Bytes::new();
        task.http_request.headers.push(Bytes::from_static(USER_AGENT_ENTRY));
        task.schedule_time.get_or_insert(Timestamp { nanos: now.nanos / 1000 * 1000, ..now });
        task.create_time = Some(Timestamp { nanos: 0, ..now });
        task.dispatch_deadline.get_or_insert(Duration { seconds: 600, nanos: 0 });
        task.view = BASIC_VIEW;
        let length = task.encoded_len();
        let mut reply = Vec::with_capacity(PREFIX_BYTES + length);
        reply.put_u8(0);
        reply.put_u32(length as u32);
        task.encode_raw(&mut reply);
        reply.into()
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn request(queue: &str, body: &[u8]) -> Bytes {
        let http_request = HttpRequest {
            url: "https://handler.test/".into(),
            headers: vec!["\x0a\x01a\x12\x01b".into()],
            body: body.to_vec().into(),
            ..Default::default()
        };
        let task = Task { http_request, ..Default::default() };
        let request = CreateTaskRequest { parent: format!("p/queues/{queue}").into(), task };
        let message = request.encode_to_vec();
        [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat().into()
    }

    #[test]
    fn the_reply_echoes_the_url_and_headers_but_not_the_body() {
        let body = format!("{{\"id\":42,\"text\":\"{}\"}}", "x".repeat(10_000));
        let request = CreateTaskRequest::read(request("a", body.as_bytes())).unwrap();
        assert!(request.numbers().eq([42]));
        let task = Task::decode(&request.into_reply(SystemTime::now())[PREFIX_BYTES..]).unwrap();
        assert!(task.name.starts_with(b"p/queues/a/tasks/"));
        assert_eq!(task.http_request.url, "https://handler.test/");
        assert_eq!(task.http_request.headers, [b"\x0a\x01a\x12\x01b", USER_AGENT_ENTRY]);
        assert!(task.http_request.body.is_empty());
    }
}
