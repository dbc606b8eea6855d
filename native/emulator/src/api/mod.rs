//! Google's messages, and their schema.

pub mod schema;
pub mod v2;

pub use googleapis_tonic_google_cloud_tasks_v2beta3::google::cloud::tasks::v2beta3;
pub use googleapis_tonic_google_iam_v1::google::iam::v1 as iam;
pub use googleapis_tonic_google_rpc::google::rpc;

/// Converts between messages whose fields have the same numbers.
pub fn same_fields<T: prost::Message + Default>(message: &impl prost::Message) -> T {
    T::decode(message.encode_to_vec().as_slice()).unwrap_or_default()
}

pub fn any(type_name: &str, message: &impl prost::Message) -> prost_types::Any {
    prost_types::Any {
        type_url: format!("type.googleapis.com/{type_name}"),
        value: message.encode_to_vec(),
    }
}
