//! The texts are those that the real service is recorded to give.

use Code::*;
use Source::{FormerJob, Job, Row};

use super::*;

const fn context(project: Source, queue: Source, account: Option<Source>) -> Context {
    let sources = Sources { project, location: project, queue, account };
    Context { named: false, sources, has_created: false }
}

const FIXED: Context = context(Job, Job, Some(Job));
const ROW_GAVE_ID: Context = context(Job, Row, Some(Job));
const ROW_GAVE_NAME: Context = context(Row, Row, Some(Job));
const FORMER: Context = context(FormerJob, FormerJob, Some(FormerJob));

fn answer(code: Code, text: &str) -> Failure {
    Failure::new(Origin::Service, code, text)
}

#[track_caller]
fn assert_scopes(failure: &Failure, cause: Cause, [fixed, id, name, former]: [Scope; 4]) {
    for (context, scope) in
        [(FIXED, fixed), (ROW_GAVE_ID, id), (ROW_GAVE_NAME, name), (FORMER, former)]
    {
        assert_eq!(
            classify(failure, context),
            Answer::Refused(scope, cause),
            "{failure} {context:?}"
        );
    }
}

const OF_THE_ROW: [Scope; 4] = [Scope::Row, Scope::Row, Scope::Row, Scope::FormerSetting];
const OF_THE_QUEUE: [Scope; 4] = [Scope::Sink, Scope::Queue, Scope::Queue, Scope::FormerSetting];
const OF_ITS_PLACE: [Scope; 4] = [Scope::Sink, Scope::Sink, Scope::Queue, Scope::FormerSetting];
const OF_THE_ACCOUNT: [Scope; 4] = [Scope::Sink, Scope::Sink, Scope::Sink, Scope::FormerSetting];
const OF_THE_SINK: [Scope; 4] = [Scope::Sink; 4];

#[test]
fn a_rule_about_tasks_costs_only_its_row() {
    for text in [
        "Task.payload_type is not set",
        "HttpRequest.url is required",
        "HttpTarget.url must start with 'http://' or 'https://'",
        "Body can only be set for POST, PUT or PATCH",
        "Task.dispatchDeadline must be between [15s, 30m]",
        "The Task.scheduleTime is too far in the future",
        "Task size too large",
        "Task ID \"a b\" can contain only letters",
        "Task name must be formatted: projects/P/locations/L/queues/Q/tasks/T",
        "The queue in the task name must be the same as the queue name",
        "Invalid relative uri",
        "If instance is set, a service or version must be too",
        "The host must end with .googleapis.com",
        "url must start with http://, and is 'Queue ID deadline is not a valid location'",
    ] {
        assert_scopes(&answer(InvalidArgument, text), Cause::Task, OF_THE_ROW);
    }
    for text in ["Something new", "RetryConfig.min_backoff must not exceed max_backoff"] {
        assert_scopes(&answer(InvalidArgument, text), Cause::Unknown, OF_THE_ROW);
    }
}

#[test]
fn any_other_refusal_has_the_scope_of_whoever_gave_the_value() {
    let denied = "The principal lacks IAM permission \"cloudtasks.tasks.create\" for the resource \
                  \"projects/p/locations/l/queues/actas\" (or the resource may not exist).";
    let act_as = "The principal lacks IAM permission \"iam.serviceAccounts.actAs\" for the \
                  resource \"a@p.iam.gserviceaccount.com\" (or the resource may not exist).";
    let bare = "Request contains an invalid argument.";
    for (code, text, cause, scopes) in [
        (
            InvalidArgument,
            "Queue ID \"a_b\" can contain only letters",
            Cause::QueueId,
            OF_THE_QUEUE,
        ),
        (NotFound, "Queue does not exist.", Cause::QueueMissing, OF_THE_QUEUE),
        (FailedPrecondition, "Queue does not exist.", Cause::QueueMissing, OF_THE_QUEUE),
        (FailedPrecondition, "The key is disabled.", Cause::Precondition, OF_THE_QUEUE),
        (PermissionDenied, denied, Cause::QueueDenied, OF_THE_QUEUE),
        (
            InvalidArgument,
            "Location 'us-central' is not a valid location",
            Cause::Location,
            OF_ITS_PLACE,
        ),
        (InvalidArgument, "Location must equal us-east1", Cause::Location, OF_ITS_PLACE),
        (
            InvalidArgument,
            "Invalid resource field value in the request.",
            Cause::Project,
            OF_ITS_PLACE,
        ),
        (
            PermissionDenied,
            "Permission denied on resource project nope.",
            Cause::Project,
            OF_ITS_PLACE,
        ),
        (
            InvalidArgument,
            "service_account_email must be set",
            Cause::AccountMalformed,
            OF_THE_ACCOUNT,
        ),
        (InvalidArgument, bare, Cause::AccountMalformed, OF_THE_ACCOUNT),
        (NotFound, "Requested entity was not found.", Cause::QueueOrAccountMissing, OF_THE_ACCOUNT),
        (NotFound, "No queue-bot@p.iam.gserviceaccount.com", Cause::AccountMissing, OF_THE_ACCOUNT),
        (PermissionDenied, act_as, Cause::ActAs, OF_THE_ACCOUNT),
        (InvalidArgument, "Missing x-goog-request-params", Cause::Call, OF_THE_SINK),
        (InvalidArgument, "The deadline cannot be more than 30s away", Cause::Call, OF_THE_SINK),
        (Unimplemented, "", Cause::Unexpected, OF_THE_SINK),
    ] {
        assert_scopes(&answer(code, text), cause, scopes);
    }
    let proven = Context { has_created: true, ..FIXED };
    assert_eq!(
        classify(&answer(InvalidArgument, bare), proven),
        Answer::Refused(Scope::Row, Cause::Unknown)
    );
    assert_eq!(
        classify(&answer(NotFound, "Requested entity was not found."), context(Job, Row, None)),
        Answer::Refused(Scope::Queue, Cause::QueueMissing)
    );
}

#[test]
fn a_reason_in_the_details_counts_whatever_the_text() {
    for (code, reason, cause, scopes) in [
        (InvalidArgument, "RESOURCE_PROJECT_INVALID", Cause::Project, OF_ITS_PLACE),
        (PermissionDenied, "CONSUMER_INVALID", Cause::Project, OF_ITS_PLACE),
        (PermissionDenied, "ACCESS_TOKEN_SCOPE_INSUFFICIENT", Cause::Caller, OF_THE_SINK),
    ] {
        let failure = Failure { reason: Some(reason.into()), ..answer(code, "New words") };
        assert_scopes(&failure, cause, scopes);
    }
}

#[test]
fn load_and_faults_are_retried_and_a_taken_name_is_done() {
    let named = Context { named: true, ..FIXED };
    for (code, text, context, meaning) in [
        (AlreadyExists, "Requested entity already exists", named, Answer::Duplicate),
        (AlreadyExists, "A task with this name existed too recently", named, Answer::Duplicate),
        (AlreadyExists, "", FIXED, Answer::Fault(None)),
        (Unavailable, "", FIXED, Answer::Fault(Some(Load::Unwell))),
        (DeadlineExceeded, "", FIXED, Answer::Fault(Some(Load::Unwell))),
        (ResourceExhausted, "", FIXED, Answer::Fault(Some(Load::OverQuota))),
        (Internal, "", FIXED, Answer::Fault(None)),
        (Unknown, "", FIXED, Answer::Fault(None)),
        (Aborted, "", FIXED, Answer::Fault(None)),
        (Unauthenticated, "", FIXED, Answer::TokenRefused),
    ] {
        assert_eq!(classify(&answer(code, text), context), meaning, "{code:?}");
    }
}

#[test]
fn nothing_but_the_service_can_end_a_row() {
    let context = Context { named: true, ..ROW_GAVE_NAME };
    for code in (0..=16).map(Code::from_i32) {
        let meaning =
            |origin| classify(&Failure::new(origin, code, "Task size too large"), context);
        assert_eq!(meaning(Origin::Network), Answer::Fault(Some(Load::Unwell)));
        assert!(matches!(
            meaning(Origin::Http),
            Answer::Fault(_) | Answer::TokenRefused | Answer::Refused(Scope::Sink, Cause::Proxy)
        ));
    }
}
