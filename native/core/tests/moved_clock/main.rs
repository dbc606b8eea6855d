//! Waits for credentials that would be long on a real clock. The moved one would upset the other
//! network tests, so these have a process of their own. Cargo reports the moved clock's time.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod clock;
#[allow(dead_code, unused_imports)]
#[path = "../network/mocks/mod.rs"]
mod mocks;
#[allow(dead_code)]
#[path = "../network/sink.rs"]
mod sink;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use cloudtasks_core::roles::Goal;
use serde_json::{Value, json};

use mocks::Security::Tls;
use mocks::{Answer, Machine, Service, Web};
use sink::{Sink, wait_until};

fn with_sink(
    machine: &Machine,
    credentials: Value,
    max_attempts: &str,
    test: impl FnOnce(Sink, Service),
) {
    let file = machine.file("credentials.json", credentials.to_string());
    machine.run(|| {
        let service = Service::start(Tls, |_| Answer::Created);
        let sink = Sink::open(&[
            ("endpoint", &service.endpoint()),
            ("service-account-key-file", &file),
            ("sink.recovery.max-attempts", max_attempts),
        ]);
        test(sink.unwrap(), service);
    });
}

#[test]
fn an_executable_source_may_take_as_long_as_its_file_allows() {
    let exchange = Web::token_server(Tls);
    let machine = Machine::new().with("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", 1);
    let answer = json!({
        "version": 1,
        "success": true,
        "token_type": "urn:ietf:params:oauth:token-type:jwt",
        "id_token": "from-the-program",
    });
    let script = machine.file(
        "slow.sh",
        format!(
            r#"touch "$0.waits"; while [ -e "$0.waits" ]; do sleep 0.01; done; echo '{answer}'"#
        ),
    );
    let federation = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/x",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("https://{}/v1/token", exchange.address),
        "credential_source": {
            "executable": { "command": format!("sh {script}"), "timeout_millis": 60_000 },
        },
    });
    with_sink(&machine, federation, "1", |mut sink, _service| {
        let waits = format!("{script}.waits");
        sink.write(1).unwrap();
        wait_until(|| Path::new(&waits).exists() && sink.gauge("connections") > 0);
        clock::skip_seconds(25);
        std::fs::remove_file(waits).unwrap();
        sink.wait(Goal::Flushed).unwrap();
    });
    assert!(exchange.visits()[0].body.contains("subject_token=from-the-program"));
}

#[test]
fn a_token_server_that_is_down_at_renewal_does_not_fail_the_job() {
    static IS_BACK: AtomicBool = AtomicBool::new(false);
    let grant = |token: &str, seconds| {
        let until = prost_types::Timestamp::from(SystemTime::now() + Duration::from_secs(seconds));
        Some((200, json!({ "accessToken": token, "expireTime": until.to_string() }).to_string()))
    };
    let iam = Web::start(Tls, move |visit| match visit.number {
        0 => grant("first", 100),
        _ if IS_BACK.load(Ordering::SeqCst) => grant("second", 3600),
        _ => Some((503, String::new())),
    });
    let impersonated = json!({
        "type": "impersonated_service_account",
        "service_account_impersonation_url":
            format!("https://{}/v1/projects/-/serviceAccounts/creator:generateAccessToken", iam.address),
        "source_credentials": {
            "type": "authorized_user",
            "client_id": "id",
            "client_secret": "secret",
            "refresh_token": "refresh-me",
            "token_uri": format!("https://{}/token", Web::token_server(Tls).address),
        },
    });
    with_sink(&Machine::new(), impersonated, "100", |mut sink, service| {
        sink.create(1).unwrap();
        // The library renews so short a token after 10 s, and gives up a minute later.
        clock::skip_seconds(10);
        wait_until(|| iam.visits().len() > 1);
        clock::skip_seconds(100);
        sink.write(1).unwrap();
        wait_until(|| {
            sink.wait(Goal::Room).unwrap();
            sink.warnings().iter().any(|warning| warning.contains("cannot get an access token"))
        });
        IS_BACK.store(true, Ordering::SeqCst);
        sink.wait(Goal::Flushed).unwrap();
        let calls = service.calls();
        assert_eq!(Vec::from_iter(calls.iter().map(|call| call.token())), ["first", "second"]);
    });
}
