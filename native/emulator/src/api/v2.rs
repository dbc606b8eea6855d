//! The v2 API: the generated types, but for those that Google has added or extended since.

use std::collections::BTreeMap;

use prost::{Message, Oneof};
use prost_types::{Any, Duration, FieldMask, Timestamp};

pub use googleapis_tonic_google_cloud_tasks_v2::google::cloud::tasks::v2::*;
pub use googleapis_tonic_google_cloud_tasks_v2beta3::google::cloud::tasks::v2beta3::{
    HttpTarget, UriOverride, uri_override,
};
use googleapis_tonic_google_rpc::google::rpc::Status;

#[derive(Clone, Message)]
pub struct Task {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(oneof = "task::MessageType", tags = "2, 3")]
    pub message_type: Option<task::MessageType>,
    #[prost(message, optional, tag = "4")]
    pub schedule_time: Option<Timestamp>,
    #[prost(message, optional, tag = "5")]
    pub create_time: Option<Timestamp>,
    #[prost(message, optional, tag = "6")]
    pub dispatch_deadline: Option<Duration>,
    #[prost(int32, tag = "7")]
    pub dispatch_count: i32,
    #[prost(int32, tag = "8")]
    pub response_count: i32,
    #[prost(message, optional, tag = "9")]
    pub first_attempt: Option<Attempt>,
    #[prost(message, optional, tag = "10")]
    pub last_attempt: Option<Attempt>,
    #[prost(enumeration = "task::View", tag = "11")]
    pub view: i32,
    #[prost(message, optional, tag = "12")]
    pub retry_config: Option<RetryConfig>,
}

#[derive(Clone, Message)]
pub struct Queue {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub app_engine_routing_override: Option<AppEngineRouting>,
    #[prost(message, optional, tag = "3")]
    pub rate_limits: Option<RateLimits>,
    #[prost(message, optional, tag = "4")]
    pub retry_config: Option<RetryConfig>,
    #[prost(enumeration = "queue::State", tag = "5")]
    pub state: i32,
    #[prost(message, optional, tag = "6")]
    pub purge_time: Option<Timestamp>,
    #[prost(message, optional, tag = "9")]
    pub stackdriver_logging_config: Option<StackdriverLoggingConfig>,
    #[prost(message, optional, tag = "10")]
    pub http_target: Option<HttpTarget>,
}

#[derive(Message)]
pub struct CreateTaskRequest {
    #[prost(string, tag = "1")]
    pub parent: String,
    #[prost(message, optional, tag = "2")]
    pub task: Option<Task>,
    #[prost(enumeration = "task::View", tag = "3")]
    pub response_view: i32,
}

#[derive(Message)]
pub struct CreateQueueRequest {
    #[prost(string, tag = "1")]
    pub parent: String,
    #[prost(message, optional, tag = "2")]
    pub queue: Option<Queue>,
}

#[derive(Message)]
pub struct UpdateQueueRequest {
    #[prost(message, optional, tag = "1")]
    pub queue: Option<Queue>,
    #[prost(message, optional, tag = "2")]
    pub update_mask: Option<FieldMask>,
}

/// The reply of ListQueues, ListTasks and BatchCreateTasks, with its items encoded.
#[derive(Message)]
pub struct Page {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub items: Vec<Vec<u8>>,
    #[prost(string, tag = "2")]
    pub next_page_token: String,
}

#[derive(Message)]
pub struct BatchCreateTasksRequest {
    #[prost(string, tag = "1")]
    pub parent: String,
    #[prost(message, repeated, tag = "2")]
    pub requests: Vec<CreateTaskRequest>,
    #[prost(string, tag = "3")]
    pub request_id: String,
}

#[derive(Message)]
pub struct BatchDeleteTasksRequest {
    #[prost(string, tag = "1")]
    pub parent: String,
    #[prost(string, repeated, tag = "2")]
    pub names: Vec<String>,
    #[prost(string, tag = "3")]
    pub request_id: String,
}

/// The metadata of either batch. The two number their states differently.
#[derive(Message)]
pub struct BatchMetadata {
    #[prost(message, optional, tag = "1")]
    pub start_time: Option<Timestamp>,
    #[prost(message, optional, tag = "2")]
    pub end_time: Option<Timestamp>,
    #[prost(int32, tag = "3")]
    pub state: i32,
    #[prost(btree_map = "int32, message", tag = "4")]
    pub failed_requests: BTreeMap<i32, Status>,
}

/// `google.longrunning.Operation`
#[derive(Clone, Message)]
pub struct Operation {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub metadata: Option<Any>,
    #[prost(bool, tag = "3")]
    pub done: bool,
    #[prost(oneof = "OperationResult", tags = "4, 5")]
    pub result: Option<OperationResult>,
}

#[derive(Clone, Oneof)]
pub enum OperationResult {
    #[prost(message, tag = "4")]
    Error(Status),
    #[prost(message, tag = "5")]
    Response(Any),
}

/// Any request that holds only a name.
#[derive(Message)]
pub struct Named {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Clone, Message)]
pub struct CmekConfig {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub kms_key: String,
}

#[derive(Message)]
pub struct UpdateCmekConfigRequest {
    #[prost(message, optional, tag = "1")]
    pub cmek_config: Option<CmekConfig>,
}
