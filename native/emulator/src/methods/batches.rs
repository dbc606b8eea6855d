//! Batches, which are not atomic and end before they answer.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::SystemTime;

use prost::Message;
use tonic::{Code, Status};

use super::tasks;
use crate::api::v2::{self, OperationResult};
use crate::api::{any, rpc};
use crate::emulator::State;
use crate::service::names;
use crate::status::{quoted, require, to_message};

const SUCCEEDED: i32 = 2;
const CREATE_FAILED: i32 = 3;
const CREATE_PARTIALLY_SUCCEEDED: i32 = 5;
const DELETE_PARTIALLY_SUCCEEDED: i32 = 3;

pub fn create(state: &mut State, request: v2::BatchCreateTasksRequest) -> Result<Vec<u8>, Status> {
    let mut batch = Batch::begin(state, &request.parent, &request.request_id)?;
    check_count(request.requests.len(), 100)?;
    check_names(&request)?;
    let mut created = v2::Page::default();
    for (index, single) in request.requests.into_iter().enumerate() {
        match tasks::create(&mut state.store, single) {
            Ok(task) => created.items.push(task),
            Err(status) => batch.fail(index, &status),
        }
    }
    let response = any("google.cloud.tasks.v2.BatchCreateTasksResponse", &created);
    let is_duplicate = |status: &rpc::Status| status.code == i32::from(Code::AlreadyExists);
    let (outcome, result) = if batch.failed.is_empty() {
        (SUCCEEDED, Some(OperationResult::Response(response)))
    } else if !created.items.is_empty() {
        (CREATE_PARTIALLY_SUCCEEDED, Some(OperationResult::Response(response)))
    } else if batch.failed.values().all(is_duplicate) {
        return Err(Status::already_exists("Requested entity already exists"));
    } else {
        (CREATE_FAILED, None)
    };
    Ok(batch.end(state, "google.cloud.tasks.v2.BatchCreateTasksMetadata", outcome, result))
}

pub fn delete(state: &mut State, request: &v2::BatchDeleteTasksRequest) -> Result<Vec<u8>, Status> {
    let mut batch = Batch::begin(state, &request.parent, &request.request_id)?;
    check_count(request.names.len(), 1000)?;
    let mut outcomes = HashMap::new();
    for (index, name) in request.names.iter().enumerate() {
        let delete =
            || names::task_in(&request.parent, name).and_then(|()| state.store.delete_task(name));
        if let Err(status) = outcomes.entry(name).or_insert_with(delete) {
            batch.fail(index, status);
        }
    }
    let result = if batch.failed.len() == request.names.len() {
        let message =
            "None of the requests succeeded: see BatchDeleteTasksMetadata.failed_requests.";
        OperationResult::Error(to_message(&Status::aborted(message)))
    } else {
        OperationResult::Response(any("google.protobuf.Empty", &()))
    };
    let outcome = if batch.failed.is_empty() { SUCCEEDED } else { DELETE_PARTIALLY_SUCCEEDED };
    Ok(batch.end(state, "google.cloud.tasks.v2.BatchDeleteTasksMetadata", outcome, Some(result)))
}

fn check_count(count: usize, most: usize) -> Result<(), Status> {
    require!((1..=most).contains(&count), "A batch takes 1 to {most} tasks, but has {count}.");
    Ok(())
}

fn check_names(batch: &v2::BatchCreateTasksRequest) -> Result<(), Status> {
    let mut seen = HashSet::new();
    for request in &batch.requests {
        require!(
            request.parent == batch.parent,
            "All tasks in a batch must target the same queue, but one has the parent {}.",
            quoted(&request.parent)
        );
        if let Some(name) = request.task.as_ref().map(|task| &task.name).filter(|n| !n.is_empty()) {
            names::task_in(&batch.parent, name)?;
            require!(seen.insert(name), "Duplicate task name in the batch request: {name}");
        }
    }
    Ok(())
}

struct Batch {
    operation: String,
    start: SystemTime,
    failed: BTreeMap<i32, rpc::Status>,
}

impl Batch {
    fn begin(state: &State, queue: &str, request_id: &str) -> Result<Self, Status> {
        let id = match request_id {
            "" => format!("{:032x}", fastrand::u128(..)),
            given => given.to_owned(),
        };
        let operation = format!("{}/operations/{id}", names::queue(queue)?);
        require!(
            state.operations.get(&operation).is_none(),
            "Duplicate operation id in the batch request: {}",
            quoted(&id)
        );
        Ok(Self { operation, start: state.store.now(), failed: BTreeMap::new() })
    }

    fn fail(&mut self, index: usize, status: &Status) {
        self.failed.insert(index as i32, to_message(status));
    }

    fn end(
        self,
        state: &mut State,
        metadata_type: &str,
        outcome: i32,
        result: Option<OperationResult>,
    ) -> Vec<u8> {
        let metadata = v2::BatchMetadata {
            start_time: Some(self.start.into()),
            end_time: Some(state.store.now().into()),
            state: outcome,
            failed_requests: self.failed,
        };
        let metadata = Some(any(metadata_type, &metadata));
        let operation = v2::Operation { name: self.operation, metadata, done: true, result };
        let reply = operation.encode_to_vec();
        state.operations.add(operation);
        reply
    }
}
