//! IAM policies and encryption keys, which are stored and have no effect.

use prost::Message;
use tonic::Status;

use crate::api::{iam, v2};
use crate::emulator::State;
use crate::service::{Store, names};
use crate::status::{quoted, require};

/// `ACAB` in Base64, as the service gives it.
const FIRST_ETAG: [u8; 3] = [0x00, 0x20, 0x01];
const KMS_KEY: &str = "projects/<PROJECT>/locations/<LOCATION>/keyRings/<RING>/cryptoKeys/<KEY>";

pub fn policy(store: &mut Store, request: &iam::GetIamPolicyRequest) -> Result<Vec<u8>, Status> {
    Ok(stored(store, &request.resource)?.encode_to_vec())
}

pub fn set_policy(store: &mut Store, request: iam::SetIamPolicyRequest) -> Result<Vec<u8>, Status> {
    let stored = stored(store, &request.resource)?;
    let given = request.policy.unwrap_or_default();
    if !given.etag.is_empty() && given.etag != stored.etag {
        return Err(Status::aborted(
            "There were concurrent policy changes: the etag is not current.",
        ));
    }
    let etag = fastrand::u64(..).to_be_bytes().into();
    *stored = iam::Policy { version: given.version.max(1), etag, ..given };
    Ok(stored.encode_to_vec())
}

/// Every caller has every permission on a queue that exists.
pub fn test(store: &mut Store, request: iam::TestIamPermissionsRequest) -> Result<Vec<u8>, Status> {
    names::queue(&request.resource)?;
    let permissions = store.settings(&request.resource).map_or(Vec::new(), |_| request.permissions);
    Ok(iam::TestIamPermissionsResponse { permissions }.encode_to_vec())
}

pub fn cmek_config(state: &State, name: String) -> Vec<u8> {
    let kms_key = state.kms_keys.get(&name).cloned().unwrap_or_default();
    v2::CmekConfig { name, kms_key }.encode_to_vec()
}

pub fn set_cmek_config(
    state: &mut State,
    request: v2::UpdateCmekConfigRequest,
) -> Result<Vec<u8>, Status> {
    let v2::CmekConfig { name, kms_key } = request.cmek_config.unwrap_or_default();
    require!(
        kms_key.is_empty() || names::fits(KMS_KEY, &kms_key),
        "kmsKey must be formatted: {KMS_KEY}, but is {}.",
        quoted(&kms_key)
    );
    state.kms_keys.insert(name.clone(), kms_key);
    Ok(cmek_config(state, name))
}

fn stored<'a>(store: &'a mut Store, queue: &str) -> Result<&'a mut iam::Policy, Status> {
    let empty = || iam::Policy { etag: FIRST_ETAG.into(), ..Default::default() };
    Ok(store.policy(queue)?.get_or_insert_with(empty))
}
