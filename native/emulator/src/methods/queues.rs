use prost::Message;
use tonic::Status;

use super::paging;
use crate::api::v2;
use crate::service::{Filter, Settings, Store, names};
use crate::status::require;

pub fn reply(settings: &Settings) -> Vec<u8> {
    settings.to_v2().encode_to_vec()
}

pub fn create(store: &mut Store, request: v2::CreateQueueRequest) -> Result<Vec<u8>, Status> {
    let settings = Settings::new(request.queue.unwrap_or_default())?;
    let (name, parent) = (&settings.name, &request.parent);
    require!(names::queue(name)? == parent, "{name} must begin with its parent, {parent}.");
    store.create_queue(settings).map(reply)
}

/// Creates the queue if it is missing.
pub fn update(store: &mut Store, request: v2::UpdateQueueRequest) -> Result<Vec<u8>, Status> {
    let given = request.queue.unwrap_or_default();
    let paths = request.update_mask.as_ref().map(|mask| mask.paths.as_slice());
    let blank = Settings::new(v2::Queue { name: given.name.clone(), ..Default::default() })?;
    let stored = match store.settings(&given.name).cloned() {
        Ok(current) => store.update_queue(current.updated(given, paths)?),
        Err(_) => store.create_queue(blank.updated(given, paths)?),
    };
    stored.map(reply)
}

pub fn list(store: &Store, request: &v2::ListQueuesRequest) -> Result<Vec<u8>, Status> {
    let size = paging::size(request.page_size, 9800)?;
    let last: String = paging::position(&request.parent, &request.page_token)?;
    let filter = Filter::parse(&request.filter)?;
    let mut queues = store
        .queues_in(&request.parent)
        .filter(|queue| *names::id(&queue.name) > *last && filter.admits(&queue.to_v2()))
        .map(|queue| (names::id(&queue.name), reply(queue)));
    let mut page = paging::fill(&request.parent, &mut queues, size);
    if queues.next().is_none() {
        page.next_page_token.clear();
    }
    Ok(page.encode_to_vec())
}
