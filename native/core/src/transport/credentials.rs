//! Finds the credentials that the settings and the environment name.

use std::path::{Path, PathBuf};
use std::time::Duration;

use google_cloud_auth::credentials::service_account::AccessSpecifier;
use google_cloud_auth::credentials::{
    Credentials, external_account, external_account_authorized_user, impersonated, mds,
    service_account, user_account,
};
use http::{HeaderMap, HeaderName};
use serde_json::Value;

use crate::settings::Service;
use crate::text::{self, quoted};

const SCOPE: [&str; 1] = ["https://www.googleapis.com/auth/cloud-platform"];
const EMAIL_TIMEOUT: Duration = Duration::from_millis(500);

/// Reads the files again each time, so that a rotated key is picked up. Needs a runtime.
pub fn load(service: &Service) -> Result<Credentials, String> {
    let source = match &service.key_file {
        Some(path) => {
            from_file(path).map_err(|why| unusable("the service account key file", path, &why))?
        }
        None => application_default()?,
    };
    let Some(email) = &service.impersonate else { return Ok(source) };
    let builder =
        impersonated::Builder::from_source_credentials(source).with_target_principal(email);
    builder
        .with_scopes(SCOPE)
        .build()
        .map_err(|error| format!("Cannot impersonate {email}: {error}"))
}

/// The account's email where it can be known.
pub async fn account(service: &Service) -> String {
    if let Some(email) = &service.impersonate {
        return email.clone();
    }
    if let Some(path) =
        service.key_file.clone().or_else(file_in_environment).or_else(file_of_gcloud)
    {
        let email = read_json(&path)
            .ok()
            .and_then(|key| Some(text::one_line(key["client_email"].as_str()?, 200)));
        return email
            .unwrap_or_else(|| format!("the account of {}", quoted(&path.to_string_lossy())));
    }
    let ask = async { mds::Builder::default().build_signer().ok()?.client_email().await.ok() };
    (tokio::time::timeout(EMAIL_TIMEOUT, ask).await.ok().flatten()).map_or_else(
        || "the account of Application Default Credentials".into(),
        |email| text::one_line(&email, 200),
    )
}

/// What to add to a failure to get a token, for a machine that may have no credentials at all.
pub fn advice(service: &Service) -> &'static str {
    if service.key_file.is_some() || file_in_environment().is_some() {
        return "";
    }
    ". Outside Google Cloud, set 'service-account-key-file' or GOOGLE_APPLICATION_CREDENTIALS, or \
     run 'gcloud auth application-default login'"
}

/// The header for the project that the environment names, which beats one in a file.
pub fn quota_project() -> Result<HeaderMap, String> {
    let project = std::env::var("GOOGLE_CLOUD_QUOTA_PROJECT").unwrap_or_default();
    if project.trim().is_empty() {
        return Ok(HeaderMap::new());
    }
    let value = (project.trim().try_into()).map_err(|_| {
        format!("GOOGLE_CLOUD_QUOTA_PROJECT is {}; set it to a project's id", quoted(&project))
    })?;
    Ok(HeaderMap::from_iter([(HeaderName::from_static("x-goog-user-project"), value)]))
}

pub fn may_run_executables() -> bool {
    std::env::var("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES").is_ok_and(|allowed| allowed == "1")
}

/// Templates leave a variable empty, which the library's own search takes for a missing file.
fn file_in_environment() -> Option<PathBuf> {
    let path = std::env::var_os("GOOGLE_APPLICATION_CREDENTIALS")?;
    (!path.to_string_lossy().trim().is_empty()).then(|| path.into())
}

/// Where AIP-4113 puts the login of `gcloud auth application-default login`.
fn file_of_gcloud() -> Option<PathBuf> {
    let (root, folder) =
        if cfg!(windows) { ("APPDATA", "gcloud") } else { ("HOME", ".config/gcloud") };
    let folder = PathBuf::from(std::env::var_os(root)?).join(folder);
    Some(folder.join("application_default_credentials.json")).filter(|path| path.exists())
}

fn application_default() -> Result<Credentials, String> {
    if let Some(path) = file_in_environment() {
        return from_file(&path)
            .map_err(|why| unusable("GOOGLE_APPLICATION_CREDENTIALS", &path, &why));
    }
    if let Some(path) = file_of_gcloud() {
        return from_file(&path).map_err(|why| {
            let problem = unusable("gcloud's default credentials", &path, &why);
            format!("{problem} Run 'gcloud auth application-default login' again.")
        });
    }
    (mds::Builder::default().with_scopes(SCOPE).build())
        .map_err(|error| format!("Cannot use the metadata server's credentials: {error}."))
}

fn unusable(what: &str, path: &Path, why: &str) -> String {
    format!("Cannot use {what} {}: {why}.", quoted(&path.to_string_lossy()))
}

fn read_json(path: &Path) -> Result<Value, String> {
    serde_json::from_str(&super::small_file::read(path)?)
        .map_err(|error| format!("it is not JSON ({error}); use the JSON key as Google issued it"))
}

fn from_file(path: &Path) -> Result<Credentials, String> {
    let key = read_json(path)?;
    let built = match key["type"].as_str() {
        Some("service_account") => {
            let pem = key["private_key"].as_str().unwrap_or_default().as_bytes();
            <rustls::pki_types::PrivateKeyDer as rustls::pki_types::pem::PemObject>::from_pem_slice(pem)
                .map_err(|_| "its private_key is missing or is not PEM; use the JSON key as Google issued it")?;
            service_account::Builder::new(key)
                .with_access_specifier(AccessSpecifier::from_scopes(SCOPE))
                .build()
        }
        Some("authorized_user") => user_account::Builder::new(key).with_scopes(SCOPE).build(),
        Some("external_account") => external_account::Builder::new(key).with_scopes(SCOPE).build(),
        Some("external_account_authorized_user") => {
            external_account_authorized_user::Builder::new(key).build()
        }
        Some("impersonated_service_account") => {
            impersonated::Builder::new(key).with_scopes(SCOPE).build()
        }
        _ => {
            return Err(
                "its \"type\" must be service_account, authorized_user, external_account, \
                        external_account_authorized_user or impersonated_service_account"
                    .into(),
            );
        }
    };
    built.map_err(|error| text::with_causes(&error))
}
