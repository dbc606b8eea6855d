use cloudtasks_core::wire::Subtask;
use tonic::Code;

use crate::mocks::{Answer, Call, Security, Service};
use crate::sink::{QUEUE, Sink, wait_until};

fn start(script: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> (Service, Sink) {
    let service = Service::start(Security::Plain, script);
    let first = Some(Subtask::default());
    let sink = Sink::open_as(first, &[("emulator-endpoint", &*service.endpoint())]);
    (service, sink.unwrap())
}

#[test]
fn a_sink_warns_of_a_missing_queue_before_its_first_task() {
    let (service, mut sink) = start(|_| Answer::Status(Code::NotFound));
    let mut warnings = Vec::new();
    wait_until(|| {
        warnings = sink.warnings();
        !warnings.is_empty()
    });
    assert!(warnings[0].contains(QUEUE) && warnings[0].contains("'queue'"), "{warnings:?}");
    let [call] = &service.calls()[..] else { panic!("one look-up is enough") };
    assert_eq!(call.header("x-goog-request-params"), format!("name={}", QUEUE.replace('/', "%2F")));
}

#[test]
fn a_missing_queue_is_known_by_its_status_even_if_the_rest_is_unreadable() {
    for answer in [
        Answer::StatusWithText(Code::NotFound, b"%FF"),
        Answer::Raw(&[], &[("grpc-status", "5"), ("grpc-message", "%FF")]),
        Answer::Raw(&[], &[("grpc-status", "5"), ("grpc-status-details-bin", "not base64!")]),
    ] {
        let (_service, mut sink) = start(move |_| answer);
        wait_until(|| sink.warnings().iter().any(|warning| warning.contains("does not exist")));
    }
}

#[test]
fn any_other_outcome_of_the_look_up_is_silent_and_holds_up_no_task() {
    for outcome in [
        Answer::Created,
        Answer::Status(Code::PermissionDenied),
        Answer::Status(Code::Unavailable),
        Answer::HttpStatus(404),
        Answer::Never,
    ] {
        let (service, mut sink) =
            start(move |call| if call.url == QUEUE { outcome } else { Answer::Created });
        wait_until(|| !service.calls().is_empty());
        sink.create(1).unwrap();
        sink.create(1).unwrap();
        assert_eq!((service.calls().len(), sink.warnings()), (3, Vec::new()), "{outcome:?}");
    }
}
