use super::*;
use crate::fixtures::{GZIP, gunzip};

fn plain_body(sent: &FailedTask) -> Vec<u8> {
    assert_eq!(sent.record.headers, pairs(&[("Content-Encoding", "gzip")]));
    gunzip(sent.record.body())
}

#[test]
fn the_limit_counts_the_compressed_body() {
    let body = vec![7; 3 << 20];
    let sent =
        check_with(&[GZIP], TaskRecord { body: Some(body.clone()), ..record(HOOK) }).unwrap();
    assert_eq!(plain_body(&sent), body);
}

#[test]
fn a_held_task_is_compressed_once_whatever_the_option_is_at_its_release() {
    for later in [&[GZIP][..], &[]] {
        let held = checker(&[GZIP]).hold(record(HOOK), Some(&b"{}".to_vec())).unwrap();
        assert_eq!(plain_body(&checker(later).release(held, NOW_MILLIS).unwrap().failed()), b"{}");
    }
}

#[test]
fn an_empty_body_stays_empty_and_a_rows_own_encoding_is_refused() {
    let sent = check_with(&[GZIP], TaskRecord { body: Some(vec![]), ..record(HOOK) }).unwrap();
    assert_eq!((sent.record.body, sent.record.headers), (None, vec![]));
    let own = TaskRecord { body: Some(vec![1]), ..with_headers(&[("content-encoding", "br")]) };
    assert_refused(check_with(&[GZIP], own), "which only 'body.compression' sets");
}
