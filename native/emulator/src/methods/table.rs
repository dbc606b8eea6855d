//! Each method's messages, its REST route and its effect.

use bytes::Bytes;
use prost::Message;
use tonic::Status;

use super::{access, batches, queues, tasks};
use crate::api::{iam, v2};
use crate::emulator::State;
use crate::options::Options;
use crate::service::names::{CMEK_CONFIG, LOCATION, OPERATION, QUEUE, TASK};
use crate::status::entity_not_found;

pub struct Method {
    pub name: &'static str,
    /// The field that names the resource, which the routing header or the REST path repeats.
    pub key: &'static str,
    /// The form of that name.
    pub form: &'static str,
    pub permission: &'static str,
    pub route: Route,
    pub read: fn(Bytes) -> Result<Operation, Status>,
}

pub struct Route {
    pub verb: &'static str,
    /// What follows the resource in the path.
    pub suffix: &'static str,
    /// The request's field that the body holds: `*` for all of them, or empty.
    pub body: &'static str,
    pub request_type: &'static str,
    pub reply_type: &'static str,
}

/// A request that has been read but has not yet taken effect.
pub struct Operation {
    pub resource: String,
    pub apply: Box<Effect>,
}

type Effect = dyn FnOnce(&mut State, &Options) -> Result<Vec<u8>, Status> + Send;

macro_rules! method {
    (
        $name:literal, $permission:literal, $key:ident $(.$inner:ident)? = $form:ident,
        $verb:ident $suffix:literal $body:literal, $request_type:literal -> $reply_type:literal,
        |$request:ident: $type:ty, $state:pat_param $(, $options:ident)?| $effect:expr
    ) => {
        Method {
            name: $name,
            key: concat!(stringify!($key) $(, ".", stringify!($inner))?),
            form: $form,
            permission: $permission,
            route: Route {
                verb: stringify!($verb),
                suffix: $suffix,
                body: $body,
                request_type: $request_type,
                reply_type: $reply_type,
            },
            read: |bytes| {
                let $request = <$type>::decode(bytes)
                    .map_err(|error| Status::invalid_argument(error.to_string()))?;
                Ok(Operation {
                    resource: $request.$key.clone()$(.unwrap_or_default().$inner)?,
                    apply: Box::new(move |$state: &mut State, _options: &Options| {
                        $(let $options = _options;)?
                        $effect
                    }),
                })
            },
        }
    };
}

#[rustfmt::skip]
pub static V2: [Method; 21] = [
    method!("CreateTask", "tasks.create", parent = QUEUE,
        POST "/tasks" "*", "CreateTaskRequest" -> "Task",
        |request: v2::CreateTaskRequest, state| tasks::create(&mut state.store, request)),
    method!("ListTasks", "tasks.list", parent = QUEUE,
        GET "/tasks" "", "ListTasksRequest" -> "ListTasksResponse",
        |request: v2::ListTasksRequest, state| tasks::list(&mut state.store, &request)),
    method!("GetTask", "tasks.get", name = TASK,
        GET "" "", "GetTaskRequest" -> "Task",
        |request: v2::GetTaskRequest, state|
            Ok(tasks::reply(state.store.task(&request.name)?, request.response_view()))),
    method!("DeleteTask", "tasks.delete", name = TASK,
        DELETE "" "", "DeleteTaskRequest" -> "google.protobuf.Empty",
        |request: v2::Named, state| state.store.delete_task(&request.name).map(|()| Vec::new())),
    method!("RunTask", "tasks.run", name = TASK,
        POST ":run" "*", "RunTaskRequest" -> "Task",
        |request: v2::RunTaskRequest, State { store, routes, .. }|
            Ok(tasks::reply(store.run_task(&request.name, routes)?, request.response_view()))),

    method!("BatchCreateTasks", "tasks.create", parent = QUEUE,
        POST "/tasks:batchCreate" "*", "BatchCreateTasksRequest" -> "google.longrunning.Operation",
        |request: v2::BatchCreateTasksRequest, state| batches::create(state, request)),
    method!("BatchDeleteTasks", "tasks.delete", parent = QUEUE,
        POST "/tasks:batchDelete" "*", "BatchDeleteTasksRequest" -> "google.longrunning.Operation",
        |request: v2::BatchDeleteTasksRequest, state| batches::delete(state, &request)),
    method!("GetOperation", "operations.get", name = OPERATION,
        GET "" "", "google.longrunning.GetOperationRequest" -> "google.longrunning.Operation",
        |request: v2::Named, state|
            state.operations.get(&request.name).map(Message::encode_to_vec).ok_or_else(entity_not_found)),

    method!("CreateQueue", "queues.create", parent = LOCATION,
        POST "/queues" "queue", "CreateQueueRequest" -> "Queue",
        |request: v2::CreateQueueRequest, state| queues::create(&mut state.store, request)),
    method!("UpdateQueue", "queues.update", queue.name = QUEUE,
        PATCH "" "queue", "UpdateQueueRequest" -> "Queue",
        |request: v2::UpdateQueueRequest, state| queues::update(&mut state.store, request)),
    method!("ListQueues", "queues.list", parent = LOCATION,
        GET "/queues" "", "ListQueuesRequest" -> "ListQueuesResponse",
        |request: v2::ListQueuesRequest, state| queues::list(&state.store, &request)),
    method!("GetQueue", "queues.get", name = QUEUE,
        GET "" "", "GetQueueRequest" -> "Queue",
        |request: v2::Named, state| state.store.settings(&request.name).map(queues::reply)),
    method!("DeleteQueue", "queues.delete", name = QUEUE,
        DELETE "" "", "DeleteQueueRequest" -> "google.protobuf.Empty",
        |request: v2::Named, state| state.store.delete_queue(&request.name).map(|()| Vec::new())),
    method!("PurgeQueue", "queues.purge", name = QUEUE,
        POST ":purge" "*", "PurgeQueueRequest" -> "Queue",
        |request: v2::Named, state, options|
            state.store.purge_queue(&request.name, options.hard_reset_on_purge_queue).map(queues::reply)),
    method!("PauseQueue", "queues.pause", name = QUEUE,
        POST ":pause" "*", "PauseQueueRequest" -> "Queue",
        |request: v2::Named, state| state.store.set_paused(&request.name, true).map(queues::reply)),
    method!("ResumeQueue", "queues.resume", name = QUEUE,
        POST ":resume" "*", "ResumeQueueRequest" -> "Queue",
        |request: v2::Named, state| state.store.set_paused(&request.name, false).map(queues::reply)),

    method!("GetIamPolicy", "queues.getIamPolicy", resource = QUEUE,
        POST ":getIamPolicy" "*", "google.iam.v1.GetIamPolicyRequest" -> "google.iam.v1.Policy",
        |request: iam::GetIamPolicyRequest, state| access::policy(&mut state.store, &request)),
    method!("SetIamPolicy", "queues.setIamPolicy", resource = QUEUE,
        POST ":setIamPolicy" "*", "google.iam.v1.SetIamPolicyRequest" -> "google.iam.v1.Policy",
        |request: iam::SetIamPolicyRequest, state| access::set_policy(&mut state.store, request)),
    method!("TestIamPermissions", "queues.get", resource = QUEUE,
        POST ":testIamPermissions" "*",
        "google.iam.v1.TestIamPermissionsRequest" -> "google.iam.v1.TestIamPermissionsResponse",
        |request: iam::TestIamPermissionsRequest, state| access::test(&mut state.store, request)),
    method!("GetCmekConfig", "cmekConfig.get", name = CMEK_CONFIG,
        GET "" "", "GetCmekConfigRequest" -> "CmekConfig",
        |request: v2::Named, state| Ok(access::cmek_config(state, request.name))),
    method!("UpdateCmekConfig", "cmekConfig.update", cmek_config.name = CMEK_CONFIG,
        PATCH "" "cmek_config", "UpdateCmekConfigRequest" -> "CmekConfig",
        |request: v2::UpdateCmekConfigRequest, state| access::set_cmek_config(state, request)),
];

/// Served over gRPC alone.
#[rustfmt::skip]
pub static V2BETA3_GET_QUEUE: Method =
    method!("GetQueue", "queues.get", name = QUEUE,
        GET "" "", "" -> "",
        |request: v2::Named, state|
            Ok(state.store.settings(&request.name)?.to_v2beta3().encode_to_vec()));
