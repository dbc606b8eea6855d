use cloudtasks_core::roles::Goal;
use h2::Reason;
use tonic::Code;

use crate::mocks::{Answer, Call, Security, Service};
use crate::sink::{Sink, assert_fails, wait_until};

pub fn start(
    options: &[(&str, &str)],
    script: impl Fn(&Call) -> Answer + Send + Sync + 'static,
) -> (Service, Sink) {
    let service = Service::start(Security::Plain, script);
    let sink = Sink::open(&[&[("emulator-endpoint", &*service.endpoint())], options].concat());
    (service, sink.unwrap())
}

#[test]
fn a_call_carries_the_routing_header_and_a_deadline_of_20_s() {
    let (service, mut sink) = start(&[], |_| Answer::Created);
    sink.create(1).unwrap();
    let call = &service.calls()[0];
    assert_eq!(
        call.header("x-goog-request-params"),
        "parent=projects%2Fshop%2Flocations%2Fus-east1%2Fqueues%2Femails"
    );
    assert_eq!(call.header("grpc-timeout"), "20000m");
    assert_eq!(call.header("authorization"), "");
}

#[test]
fn the_pool_grows_to_carry_the_whole_window_and_closes_when_idle() {
    let (service, mut sink) = start(&[], |_| Answer::CreatedOnceReleased);
    sink.write(999).unwrap();
    wait_until(|| service.calls().len() >= 999);
    assert_eq!((service.calls().len(), service.open_connections()), (999, 10));
    service.release();
    sink.wait(Goal::Flushed).unwrap();
    wait_until(|| sink.gauge("connections") == 0 && service.open_connections() == 0);
    sink.create(1).unwrap();
    assert_eq!(service.created(), 1000);
}

#[test]
fn calls_beyond_a_fixed_pool_wait_their_turn_without_a_failed_attempt() {
    let options = [("sink.channel-pool-size", "1"), ("sink.recovery.max-attempts", "1")];
    let (service, mut sink) = start(&options, |_| Answer::CreatedOnceReleased);
    sink.write(350).unwrap();
    wait_until(|| service.calls().len() == 100);
    service.release();
    sink.wait(Goal::Flushed).unwrap();
    assert_eq!((service.created(), service.open_connections()), (350, 1));
}

#[test]
fn nothing_is_lost_to_a_fault_below_grpc() {
    for fault in [
        Answer::CreatedThenGoAway,
        Answer::AbruptGoAway,
        Answer::DropConnection,
        Answer::HttpStatus(502),
        Answer::HttpStatus(200),
        Answer::Raw(&[0; 5], &[]),
        Answer::Raw(&[0; 5], &[("x-other", "1")]),
        Answer::Raw(&[], &[("grpc-status", "0")]),
        Answer::Raw(&[], &[("grpc-status", "14"), ("grpc-status-details-bin", "not base64!")]),
        Answer::ResetStreamAfterHeaders,
        Answer::ResetStream(Reason::REFUSED_STREAM),
        Answer::ResetStream(Reason::NO_ERROR),
        Answer::ResetStream(Reason::CANCEL),
        Answer::ResetStream(Reason::INADEQUATE_SECURITY),
    ] {
        let options = [("sink.in-flight.max-tasks", "4")];
        let (service, mut sink) =
            start(&options, move |call| if call.number == 20 { fault } else { Answer::Created });
        assert_eq!((sink.create(60), service.created()), (Ok(()), 60), "{fault:?}");
    }
}

const ONE_ATTEMPT: (&str, &str) = ("sink.recovery.max-attempts", "1");

#[test]
fn a_status_whose_text_is_not_utf_8_keeps_its_code_and_the_rest_of_the_text() {
    for answer in [
        Answer::StatusWithText(Code::PermissionDenied, b"Zo%EB may not"),
        Answer::StatusWithText(Code::PermissionDenied, b"Zo\xEB may not"),
        Answer::Raw(&[], &[("grpc-status", "7"), ("grpc-message", "Zo%EB may not")]),
    ] {
        let (_service, mut sink) = start(&[ONE_ATTEMPT], move |_| answer);
        assert_fails(sink.create(1), &["PERMISSION_DENIED: Zo\u{FFFD} may not"]);
    }
}

#[test]
fn a_refused_stream_is_no_attempt() {
    let (service, mut sink) =
        start(&[("sink.recovery.max-attempts", "2")], |call| match call.number {
            0 | 2 => Answer::ResetStream(Reason::REFUSED_STREAM),
            _ => Answer::Status(Code::Internal),
        });
    assert_fails(sink.create(1), &["INTERNAL", "after 2 attempts"]);
    assert_eq!(service.calls().len(), 4);
}

#[test]
fn a_call_past_the_last_stream_of_a_go_away_is_no_attempt_and_no_error() {
    let service = Service::after_go_aways(2, Security::Plain, |_| Answer::Created);
    let mut sink = Sink::open(&[("emulator-endpoint", &service.endpoint()), ONE_ATTEMPT]).unwrap();
    sink.create(1).unwrap();
    assert_eq!(Vec::from_iter(service.calls().iter().map(|call| call.connection)), [2]);
    assert_eq!(sink.errors(), 0);
}

#[test]
fn a_call_that_may_have_run_is_an_attempt() {
    for fault in [Answer::AbruptGoAway, Answer::ResetStream(Reason::CANCEL)] {
        let (service, mut sink) = start(&[ONE_ATTEMPT], move |_| fault);
        assert_fails(sink.create(1), &["the connection failed", "'sink.recovery.max-attempts'"]);
        assert_eq!(service.calls().len(), 1, "{fault:?}");
    }
}

#[test]
fn streams_that_are_always_refused_back_off_until_the_recovery_timeout() {
    let options = [ONE_ATTEMPT, ("sink.recovery.timeout", "700")];
    let (service, mut sink) = start(&options, |_| Answer::ResetStream(Reason::REFUSED_STREAM));
    assert_fails(sink.create(1), &["before it ran", "(0 attempts)", "'sink.recovery.timeout'"]);
    // The shortest waits are 50, 100, 200 and 400 ms.
    assert!((2..=5).contains(&service.calls().len()));
}

/// The codes are those of gRPC's "HTTP to gRPC Status Code Mapping".
#[test]
fn an_http_error_is_read_by_its_status() {
    for (status, code) in [
        (400, "INTERNAL"),
        (401, "UNAUTHENTICATED"),
        (403, "PERMISSION_DENIED"),
        (404, "UNIMPLEMENTED"),
        (429, "UNAVAILABLE"),
        (502, "UNAVAILABLE"),
        (503, "UNAVAILABLE"),
        (504, "UNAVAILABLE"),
        (200, "UNKNOWN"),
        (302, "UNKNOWN"),
        (500, "UNKNOWN"),
    ] {
        let options = [("sink.recovery.max-attempts", "1")];
        let (_service, mut sink) = start(&options, move |_| Answer::HttpStatus(status));
        assert_fails(sink.create(1), &[code, &format!("HTTP status {status}")]);
    }
}

#[test]
fn a_call_without_an_answer_is_made_again_on_its_connection_if_that_answers_others() {
    let (service, mut sink) =
        start(&[], |call| if call.number == 0 { Answer::Never } else { Answer::Created });
    sink.create(2).unwrap();
    assert_eq!(service.created(), 2);
    assert_eq!(Vec::from_iter(service.calls().iter().map(|call| call.connection)), [0, 0, 0]);
}

#[test]
fn a_silent_connection_is_replaced_after_one_call_timeout() {
    let script = |call: &Call| if call.number == 1 { Answer::FallSilent } else { Answer::Created };
    let (service, mut sink) = start(&[("sink.recovery.max-attempts", "2")], script);
    sink.create(1).unwrap();
    sink.create(1).unwrap();
    assert_eq!(Vec::from_iter(service.calls().iter().map(|call| call.connection)), [0, 0, 1]);
}

#[test]
fn a_closed_port_is_retried_and_then_named() {
    let sink =
        Sink::open(&[("emulator-endpoint", "127.0.0.1:1"), ("sink.recovery.max-attempts", "3")]);
    assert_fails(sink.unwrap().create(1), &["cannot connect to 127.0.0.1:1", "after 3 attempts"]);
}

#[test]
fn closing_a_blocked_client_closes_its_sockets() {
    let (service, mut sink) = start(&[], |_| Answer::CreatedOnceReleased);
    sink.write(150).unwrap();
    wait_until(|| service.calls().len() == 150);
    drop(sink);
    wait_until(|| service.open_connections() == 0);
}
