use prost::Message;
use tonic::Status;

use super::paging;
use crate::api::v2;
use crate::service::{Record, Store};

pub fn reply(record: &Record, view: v2::task::View) -> Vec<u8> {
    record.to_v2(view).encode_to_vec()
}

pub fn create(store: &mut Store, request: v2::CreateTaskRequest) -> Result<Vec<u8>, Status> {
    let view = request.response_view();
    Ok(reply(store.create_task(&request.parent, request.task.unwrap_or_default())?, view))
}

/// As with the service, even the last page that has tasks has a token.
pub fn list(store: &mut Store, request: &v2::ListTasksRequest) -> Result<Vec<u8>, Status> {
    let size = paging::size(request.page_size, 1000)?;
    let last: u64 = paging::position(&request.parent, &request.page_token)?;
    let mut tasks = store
        .tasks_in(&request.parent, last.saturating_add(1))?
        .map(|(serial, record)| (serial, reply(record, request.response_view())));
    Ok(paging::fill(&request.parent, &mut tasks, size).encode_to_vec())
}
