use std::sync::LazyLock;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use rsa::pkcs8::{EncodePrivateKey, LineEnding};
use rsa::sha2::{Digest, Sha256};
use rsa::{Pkcs1v15Sign, RsaPrivateKey};
use serde_json::{Value, json};
use tonic::Code;

use crate::mocks::Security::{Plain, Tls, TlsWithoutAlpn};
use crate::mocks::{Answer, Call, Machine, Service, Visit, Web};
use crate::sink::{QUEUE, Sink, assert_fails, wait_until};

const ACCOUNT: &str = "creator@shop.iam.gserviceaccount.com";
const GCLOUD_FILE: &str = ".config/gcloud/application_default_credentials.json";

static KEY: LazyLock<RsaPrivateKey> =
    LazyLock::new(|| RsaPrivateKey::new(&mut rsa::rand_core::OsRng, 2048).unwrap());

fn key_file() -> String {
    let key = json!({
        "type": "service_account",
        "project_id": "shop",
        "private_key_id": "k1",
        "private_key": *KEY.to_pkcs8_pem(LineEnding::LF).unwrap(),
        "client_email": ACCOUNT,
    });
    serde_json::to_string_pretty(&key).unwrap()
}

pub fn user_file(token_server: &Web) -> String {
    let user = json!({
        "type": "authorized_user",
        "client_id": "id",
        "client_secret": "hunter2",
        "refresh_token": "refresh-me",
        "quota_project_id": "billing",
        "token_uri": format!("https://{}/token", token_server.address),
    });
    user.to_string()
}

/// Opens a sink against a TLS service that answers by the script.
fn open(
    options: &[(&str, &str)],
    script: impl Fn(&Call) -> Answer + Send + Sync + 'static,
) -> (Service, Result<Sink, String>) {
    let service = Service::start(Tls, script);
    let sink = Sink::open(&[&[("endpoint", &*service.endpoint())], options].concat());
    (service, sink)
}

/// Creates a task, and returns the call that did it.
fn create_one(machine: &Machine, options: &[(&str, &str)]) -> Result<Call, String> {
    machine.run(|| {
        let (service, sink) = open(options, |_| Answer::Created);
        sink?.create(1).map(|()| service.calls().remove(0))
    })
}

fn on_google_cloud(metadata: &Web) -> Machine {
    Machine::new().with("GCE_METADATA_HOST", metadata.address)
}

fn verified_claims(token: &str) -> Value {
    let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
    let (signed, signature) = token.rsplit_once('.').unwrap();
    KEY.to_public_key()
        .verify(Pkcs1v15Sign::new::<Sha256>(), &Sha256::digest(signed), &decode(signature))
        .unwrap();
    serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap()
}

#[test]
fn a_key_file_signs_the_token_and_beats_the_environment() {
    let machine = Machine::new().with("GOOGLE_APPLICATION_CREDENTIALS", "/missing");
    let path = machine.file("key.json", key_file());
    let claims = verified_claims(
        create_one(&machine, &[("service-account-key-file", &path)]).unwrap().token(),
    );
    assert_eq!(claims["iss"], ACCOUNT);
    assert_eq!(claims["scope"], "https://www.googleapis.com/auth/cloud-platform");
}

#[test]
fn a_key_file_may_be_spelt_as_a_secret_is() {
    let machine = Machine::new();
    let path = machine.file("my keys/key.json", key_file());
    let as_url = format!("file://{}", path.replace(' ', "%20"));
    for spelling in [format!("file:{path}"), format!("FILE://{path}"), as_url] {
        let call = create_one(&machine, &[("service-account-key-file", &spelling)]).unwrap();
        assert_eq!(verified_claims(call.token())["iss"], ACCOUNT);
    }
    for elsewhere in ["env:KEY", "gs://bucket/key.json"] {
        let outcome = create_one(&machine, &[("service-account-key-file", elsewhere)]);
        assert_fails(outcome, &["write its path, or file:PATH"]);
    }
}

#[test]
fn an_empty_variable_names_no_file() {
    let (metadata, tokens) = (Web::token_server(Plain), Web::token_server(Tls));
    let machine = on_google_cloud(&metadata).with("GOOGLE_APPLICATION_CREDENTIALS", "");
    assert_eq!(create_one(&machine, &[]).unwrap().token(), "token-0");
    machine.file(GCLOUD_FILE, user_file(&tokens));
    assert_eq!(create_one(&machine, &[]).unwrap().header("x-goog-user-project"), "billing");
}

#[test]
fn a_key_file_saved_on_windows_works_through_the_environment() {
    let machine = Machine::new();
    let path =
        machine.file("key.json", format!("\u{feff}{}\r\n", key_file().replace('\n', "\r\n")));
    let call = create_one(&machine.with("GOOGLE_APPLICATION_CREDENTIALS", path), &[]).unwrap();
    assert_eq!(verified_claims(call.token())["iss"], ACCOUNT);
}

#[test]
fn an_unusable_file_is_an_error_and_no_step_to_the_metadata_server() {
    let metadata = Web::token_server(Plain);
    let key = key_file();
    for (content, cause) in [
        (key.as_bytes()[..900].to_vec(), "it is not JSON"),
        (key.replace("service_account", "other").into(), "\"type\" must be"),
        (key.replace("-----", "").into(), "private_key"),
        (key.replace("client_email", "email").into(), "client_email"),
        ("\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect(), "save it as UTF-8"),
        (vec![b' '; 70_000], "larger than 64 KiB"),
    ] {
        let machine = on_google_cloud(&metadata);
        let path = machine.file("key.json", content);
        let outcome = create_one(&machine.with("GOOGLE_APPLICATION_CREDENTIALS", &path), &[]);
        assert!(!assert_fails(outcome, &[&path, cause]).contains("MII"), "the key is shown");
    }
    assert!(metadata.visits().is_empty());
}

#[test]
fn gclouds_user_is_refreshed_and_names_its_quota_project() {
    let (tokens, machine) = (Web::token_server(Tls), Machine::new());
    machine.file(GCLOUD_FILE, user_file(&tokens));
    let call = create_one(&machine, &[]).unwrap();
    assert_eq!((call.token(), call.header("x-goog-user-project")), ("token-0", "billing"));
    assert!(tokens.visits()[0].body.contains("refresh-me"));
}

#[test]
fn a_revoked_user_fails_the_job_without_showing_its_secrets() {
    let (tokens, machine) =
        (Web::start(Tls, |_| Some((400, "invalid_grant".into()))), Machine::new());
    machine.file(GCLOUD_FILE, user_file(&tokens));
    let reason =
        assert_fails(create_one(&machine, &[]), &["cannot get an access token", "invalid_grant"]);
    assert!(!reason.contains("hunter2") && !reason.contains("refresh-me"), "{reason}");
}

#[test]
fn a_user_of_workforce_identity_federation_is_refreshed() {
    let (tokens, machine) = (Web::token_server(Tls), Machine::new());
    let user = user_file(&tokens)
        .replace("authorized_user", "external_account_authorized_user")
        .replace("token_uri", "token_url");
    let path = machine.file("user.json", user);
    let call = create_one(&machine.with("GOOGLE_APPLICATION_CREDENTIALS", path), &[]).unwrap();
    assert_eq!(call.token(), "token-0");
    assert!(tokens.visits()[0].body.contains("refresh-me"));
}

#[test]
fn the_environments_quota_project_beats_the_files() {
    let tokens = Web::token_server(Tls);
    for (file, variable, project) in [
        (key_file(), "other", "other"),
        (user_file(&tokens), " other\r\n", "other"),
        (user_file(&tokens), "", "billing"),
    ] {
        let machine = Machine::new().with("GOOGLE_CLOUD_QUOTA_PROJECT", variable);
        let path = machine.file("key.json", file);
        let call = create_one(&machine.with("GOOGLE_APPLICATION_CREDENTIALS", path), &[]).unwrap();
        assert_eq!(call.header("x-goog-user-project"), project);
    }
}

fn federation_file(exchange: &Web, credential_source: Value) -> Value {
    json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/x",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("https://{}/v1/token", exchange.address),
        "credential_source": credential_source,
    })
}

#[test]
fn workload_identity_federation_exchanges_its_subject_token() {
    let (exchange, machine) = (Web::token_server(Tls), Machine::new());
    let account =
        federation_file(&exchange, json!({ "file": machine.file("subject", "from-the-cluster") }));
    let path = machine.file("federation.json", account.to_string());
    let call = create_one(&machine.with("GOOGLE_APPLICATION_CREDENTIALS", path), &[]).unwrap();
    assert_eq!(call.token(), "token-0");
    assert!(exchange.visits()[0].body.contains("subject_token=from-the-cluster"));
}

#[test]
fn one_token_from_the_metadata_server_serves_every_call() {
    let metadata = Web::token_server(Plain);
    on_google_cloud(&metadata).run(|| {
        let (service, sink) = open(&[], |_| Answer::Created);
        sink.unwrap().create(300).unwrap();
        assert!(service.calls().iter().all(|call| call.token() == "token-0"));
    });
    let [visit] = &metadata.visits()[..] else { panic!("one fetch is enough") };
    assert_eq!(visit.headers["metadata-flavor"], "Google");
}

#[test]
fn a_token_that_expires_mid_run_is_renewed_before_any_call_is_refused() {
    // The renewal is due four minutes before the end.
    let metadata = Web::start(Plain, |visit| Web::token(visit, 242));
    on_google_cloud(&metadata).run(|| {
        let (service, sink) = open(&[], |_| Answer::Created);
        let mut sink = sink.unwrap();
        wait_until(|| {
            sink.create(1).is_ok() && service.calls().pop().unwrap().token() != "token-0"
        });
        assert_eq!(service.created(), service.calls().len());
    });
}

#[test]
fn a_refused_token_is_replaced_once_for_all_its_calls() {
    let metadata = Web::token_server(Plain);
    on_google_cloud(&metadata).run(|| {
        let (service, sink) = open(&[], |call| match call.token() {
            "token-0" if call.number >= 50 => Answer::Status(Code::Unauthenticated),
            _ => Answer::Created,
        });
        sink.unwrap().create(200).unwrap();
        assert_eq!((service.created(), metadata.visits().len()), (200, 2));
    });
}

#[test]
fn a_service_that_refuses_every_token_fails_the_job() {
    on_google_cloud(&Web::token_server(Plain)).run(|| {
        let (_service, sink) = open(&[], |_| Answer::Status(Code::Unauthenticated));
        assert_fails(sink.unwrap().create(1), &["UNAUTHENTICATED", "New tokens were refused too"]);
    });
}

#[test]
fn a_token_server_that_is_down_is_retried() {
    let recovering = |visit: &Visit| match visit.number {
        0 | 3 => None,
        1 => Some((503, String::new())),
        2 => Some((502, String::new())),
        _ => Web::token(visit, 3600),
    };
    assert_eq!(
        create_one(&on_google_cloud(&Web::start(Plain, recovering)), &[]).unwrap().token(),
        "token-4"
    );
    let machine = Machine::new();
    machine.file(GCLOUD_FILE, user_file(&Web::start(Tls, recovering)));
    assert_eq!(create_one(&machine, &[]).unwrap().token(), "token-4");
}

#[test]
fn a_machine_without_credentials_is_told_how_to_get_some() {
    let outcome = create_one(&Machine::new(), &[("sink.recovery.max-attempts", "2")]);
    assert_fails(
        outcome,
        &["cannot get an access token", "GOOGLE_APPLICATION_CREDENTIALS", "after 2 attempts"],
    );
}

#[test]
fn a_denied_call_names_the_queue_the_account_and_the_role() {
    let metadata = Web::start(Plain, |visit| match visit.path.ends_with("/email") {
        true => Some((200, "pod@shop.iam.gserviceaccount.com".into())),
        false => Web::token(visit, 3600),
    });
    let machine = on_google_cloud(&metadata);
    let path = machine.file("key.json", key_file());
    for (options, account) in
        [(&[("service-account-key-file", &*path)][..], ACCOUNT), (&[], "pod@shop")]
    {
        machine.run(|| {
            let (_service, sink) = open(options, |_| Answer::Status(Code::PermissionDenied));
            assert_fails(sink.unwrap().create(1), &[QUEUE, account, "roles/cloudtasks.enqueuer"]);
        });
    }
}

#[test]
fn a_service_with_an_untrusted_certificate_gets_no_call() {
    let machine = on_google_cloud(&Web::token_server(Plain)).trusting_another_authority();
    let outcome = create_one(&machine, &[("sink.recovery.max-attempts", "1")]);
    assert_fails(outcome, &["UnknownIssuer", "SSL_CERT_FILE"]);
}

#[test]
fn a_tls_server_that_does_not_agree_to_http_2_is_named_and_gets_no_call() {
    let machine = Machine::new();
    let key = machine.file("key.json", key_file());
    let silent = Service::start(TlsWithoutAlpn, |_| Answer::Created);
    let only_http_1 = Web::start(Tls, |_| None);
    for endpoint in [silent.endpoint(), only_http_1.address.to_string()] {
        let options = [
            ("endpoint", &*endpoint),
            ("service-account-key-file", &key),
            ("sink.recovery.max-attempts", "1"),
        ];
        let outcome = machine.run(|| Sink::open(&options)?.create(1));
        assert_fails(outcome, &[&endpoint, "did not agree to HTTP/2", "proxy"]);
    }
    assert!(silent.calls().is_empty());
}
