use super::*;
use crate::fixtures::{checker_of, description, rows_supply, settings};
use crate::wire::Field;

const HEADER: (&str, &str) = ("http.signature.header", "X-Signature");

fn signing_checker(options: &[(&str, &str)], data_stream: bool) -> Checker {
    let mut description = description(&[&[HEADER], options].concat());
    description.row_fields.push(rows_supply(Field::SigningKey));
    description.data_stream = data_stream;
    checker_of(&description)
}

fn keyed(key: &str, body: &[u8]) -> TaskRecord {
    TaskRecord { signing_key: Some(key.into()), body: Some(body.into()), ..record(HOOK) }
}

/// Cases 3, 6 and 7, whose keys no row could give. Case 5 is of a digest that is cut.
#[test]
fn a_key_of_any_length_signs_as_in_rfc_4231() {
    let signature = settings(&[HEADER, ("http.signature.key", "env:KEY")]).signature.unwrap();
    let long = "This is a test using a larger than block-size key and a larger than block-size data. The key \
                needs to be hashed before being used by the HMAC algorithm.";
    for (key_bytes, body, digest) in [
        (20, &[0xdd; 50][..], "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe"),
        (
            131,
            b"Test Using Larger Than Block-Size Key - Hash Key First",
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
        ),
        (131, long.as_bytes(), "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2"),
    ] {
        assert_eq!(sign(&signature, vec![0xaa; key_bytes], body), digest);
    }
}

/// Cases 1, 2 and 4.
#[test]
fn a_signature_is_that_of_rfc_4231() {
    let counting: String = (1..=25).map(char::from).collect();
    for (key, body, digest) in [
        (
            "\x0b".repeat(20),
            &b"Hi There"[..],
            "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7",
        ),
        (
            "Jefe".into(),
            b"what do ya want for nothing?",
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
        ),
        (counting, &[0xcd; 50], "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b"),
    ] {
        let task = write(&mut signing_checker(&[], false), keyed(&key, body)).unwrap();
        assert_eq!(task.failed().record.headers, pairs(&[("X-Signature", digest)]));
    }
}

#[test]
fn the_sinks_key_signs_only_a_row_without_its_own_and_beats_a_header_of_that_name() {
    let options = [("http.signature.key", "env:KEY")];
    let signature = settings(&[HEADER, options[0]]).signature.unwrap();
    let mut checker = signing_checker(&options, false);
    let forged = TaskRecord { body: Some(b"{}".into()), ..with_headers(&[("x-signature", "0")]) };
    let task = write(&mut checker, forged).unwrap();
    assert_eq!(unsigned_body(&signature, &task.request).unwrap(), &b"{}"[..]);
    let task = write(&mut checker, keyed("own", b"{}")).unwrap();
    assert_eq!(unsigned_body(&signature, &task.request), None);
}

#[test]
fn a_rows_key_is_in_no_held_task_and_no_bad_row() {
    let holds_key = |bytes: &[u8]| bytes.windows(7).any(|window| window == b"hunter2");
    let mut checker = signing_checker(&[], true);
    let held = checker.hold(keyed("hunter2", b""), None).unwrap();
    assert!(!holds_key(&prost::Message::encode_to_vec(&held)));
    assert_eq!(checker.release(held, NOW_MILLIS).unwrap().failed().record.headers.len(), 1);
    let unreadable = TaskRecord {
        problem: Some("It threw".into()),
        problem_detail: Some("Order{key=hunter2}".into()),
        ..keyed("hunter2", b"")
    };
    let bad_url = TaskRecord { url: Some("nowhere".into()), ..keyed("hunter2", b"") };
    for bad in [unreadable, bad_url] {
        let held = checker.hold(bad.clone(), None).unwrap_err();
        assert!(!holds_key(&prost::Message::encode_to_vec(&*held)));
        let row = write(&mut checker, bad).unwrap_err();
        assert!(!holds_key(&prost::Message::encode_to_vec(&*row)));
    }
}

#[test]
fn a_row_with_no_key_or_an_empty_one_is_bad() {
    for bad in [record(HOOK), keyed("", b"{}")] {
        let row = write(&mut signing_checker(&[], false), bad).unwrap_err();
        assert_eq!(row.code, "bad-signing-key");
    }
}

/// The HMAC-SHA256 of `FOX` under the key "key", as Wikipedia's article on HMAC gives it.
const FOX_SIGNED: &str = "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8";
const FOX: &[u8] = b"The quick brown fox jumps over the lazy dog";

/// The signature in the row's letter, which is the same whether or not the row was to be held.
fn in_letter(options: &[(&str, &str)], mut row: TaskRecord) -> Option<String> {
    let mut checker = signing_checker(options, false);
    row.url = Some("nowhere".into());
    row.headers = pairs(&[("x-signature", "forged")]);
    let at_once = write(&mut checker, row.clone());
    let body = row.body.take();
    let held = checker.hold(row, body.as_ref().map(|body| body as &dyn Body)).unwrap_err();
    let [at_once, held] = [at_once, checker.release(*held, NOW_MILLIS)].map(|outcome| {
        let line = outcome.unwrap_err().dead_letter;
        assert!(line.contains(r#""signatureHeader":"X-Signature""#) && !line.contains("forged"));
        let letter: serde_json::Value = serde_json::from_str(&line).unwrap();
        letter["request"]["task"]["httpRequest"]["headers"][HEADER.1].as_str().map(String::from)
    });
    assert_eq!(at_once, held);
    held
}

#[test]
fn a_letter_with_a_whole_body_has_the_signature_of_its_rows_key_or_else_the_sinks() {
    let sinks = [("http.signature.key", "env:KEY")];
    assert_eq!(in_letter(&[], keyed("key", FOX)).unwrap(), FOX_SIGNED);
    assert_ne!(in_letter(&sinks, keyed("other", FOX)).unwrap(), FOX_SIGNED);
    let keyless = TaskRecord { signing_key: None, ..keyed("", FOX) };
    assert_eq!(in_letter(&sinks, keyless).unwrap(), FOX_SIGNED);
}

#[test]
fn a_letter_has_no_signature_where_that_could_be_wrong() {
    let sinks = [("http.signature.key", "env:KEY")];
    let threw = |row| TaskRecord { problem: Some("It threw".into()), ..row };
    for row in [
        keyed("key", &vec![0; 3 << 20]),
        keyed("", FOX),
        threw(TaskRecord { body: None, ..keyed("key", FOX) }),
        threw(TaskRecord { signing_key: None, ..keyed("", FOX) }),
    ] {
        assert_eq!(in_letter(&sinks, row), None);
    }
}
