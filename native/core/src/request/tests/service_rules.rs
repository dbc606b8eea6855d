//! What the service would refuse, or alter without a word.

use prost::Message;

use super::*;
use crate::fixtures::{description, rows_supply};
use crate::roles::plan;
use crate::wire::Field;

const ACCOUNT: &str = "bot@shop.iam.gserviceaccount.com";
const TABLE: (&str, &str) = ("http.url", HOOK);
const APP_ENGINE: [(&str, &str); 2] =
    [("target.type", "app-engine"), ("app-engine.relative-uri", "/")];

fn planned(options: &[(&str, &str)]) -> Result<Vec<String>, String> {
    let report = plan(&description(options).encode_to_vec());
    report.map(|report| report.warnings).map_err(|error| error.to_string())
}

#[test]
fn a_header_that_would_be_dropped_or_rewritten_for_its_value_is_refused() {
    let longest = "v".repeat(8188 - "X-A".len());
    assert!(check(with_headers(&[("X-A", &longest), ("X-B", "a\tb")])).is_ok());
    for (value, words) in [
        ("Zoë", "is not ASCII"),
        ("a\u{1}b", "control character"),
        ("a\u{7f}", "control character"),
        ("a\0b", "control character"),
        (&format!("{longest}v"), "takes 8189 bytes"),
    ] {
        assert_refused(check(with_headers(&[("X-A", value)])), words);
        assert!(planned(&[TABLE, ("http.headers.X-A", value)]).unwrap_err().contains(words));
    }
}

#[test]
fn a_header_that_the_service_owns_or_that_is_empty_is_refused_if_fixed_and_else_named_once() {
    let owned = "Host Content-Length Connection Keep-Alive Proxy-Authorization Proxy-Connection TE \
                 Transfer-Encoding Upgrade Via Accept-Encoding X-Forwarded-For From X-Google X-Google-A \
                 X-AppEngine-A User-Agent X-CloudTasks-TaskName";
    let kept = "Authorization Content-Type Trailer X-Forwarded-Proto X-Goog-A";
    for app_engine in [false, true] {
        let warnings = |name: &str, value| {
            let mut checker = checker(&[]);
            let url = Some(if app_engine { "/" } else { HOOK }.into());
            for name in [name, &name.to_lowercase()] {
                let row =
                    TaskRecord { app_engine, url: url.clone(), ..with_headers(&[(name, value)]) };
                write(&mut checker, row).unwrap();
            }
            checker.take_warnings()
        };
        for (name, value) in owned.split_whitespace().map(|name| (name, "v")).chain([("X-A", "")]) {
            let is_extended = app_engine && name == "User-Agent";
            let said = warnings(name, value);
            assert_eq!(said.len(), usize::from(!is_extended), "{name}");
            assert!(said.iter().all(|one| one.contains(name)));
            let key = format!("http.headers.{name}");
            assert!(planned(&[TABLE, (&key, value)]).unwrap_err().contains(name));
        }
        assert!(kept.split(' ').all(|name| warnings(name, "v").is_empty()));
    }
    let beside_a_token = [
        TABLE,
        ("http.oidc.service-account-email", ACCOUNT),
        ("http.secret-headers.Authorization", "env:A"),
    ];
    assert!(planned(&beside_a_token).unwrap_err().contains("'Authorization'"));
}

#[test]
fn an_oauth_token_goes_only_to_a_google_api() {
    let oauth = |url| TaskRecord { oauth_email: Some(ACCOUNT.into()), ..record(url) };
    assert!(check(oauth("https://Run.GoogleAPIs.com:443/v2")).is_ok());
    for url in [
        HOOK,
        "https://googleapis.com/",
        "https://a.test/.googleapis.com",
        "https://x.googleapis.com@a.test/",
        "https://localhost/",
    ] {
        assert_refused(check(oauth(url)), "use an OIDC token");
    }
    assert!(
        check_with(&[("emulator-endpoint", "localhost:1")], oauth("http://127.0.0.1:1/")).is_ok()
    );
    let fixed = planned(&[TABLE, ("http.oauth.service-account-email", ACCOUNT)]);
    assert!(fixed.unwrap_err().contains("'http.oidc.service-account-email'"));
}

#[test]
fn a_malformed_account_is_refused() {
    for account in ["", "bot", "@shop", "bot@", "a@b@c"] {
        let row = TaskRecord { oidc_email: Some(account.into()), ..record(HOOK) };
        assert_refused(check(row), "give a service account's email");
    }
}

#[test]
fn an_instance_needs_a_service_or_a_version_from_either_side() {
    let options = [&APP_ENGINE[..], &[("app-engine.instance", "i")]].concat();
    assert!(planned(&options).unwrap_err().contains("'app-engine.instance': an instance needs"));
    let mut description = description(&options);
    description.row_fields.push(rows_supply(Field::Version));
    let mut checker = crate::fixtures::checker_of(&description);
    assert!(
        write(&mut checker, TaskRecord { version: Some("v".into()), ..Default::default() }).is_ok()
    );
    assert_eq!(write(&mut checker, TaskRecord::default()).unwrap_err().code, "bad-routing");
}

#[test]
fn an_app_engine_patch_carries_its_body() {
    let row =
        TaskRecord { method: Some("patch".into()), body: Some(b"{}".into()), ..Default::default() };
    let sent = check_with(&APP_ENGINE, row).unwrap().record;
    assert_eq!((sent.app_engine, sent.method(), sent.body()), (true, "PATCH", &b"{}"[..]));
}
