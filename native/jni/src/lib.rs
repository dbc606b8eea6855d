//! The native methods of `dev.flinknative.cloudtasks.internal.bridge.Native`.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod boundary;
mod handles;
#[cfg(windows)]
mod pin;

use std::time::Duration;

use cloudtasks_core::roles::{self, Body, CheckRole, CommitRole, Goal, Status, Writer};
use jni::JNIEnv;
use jni::objects::{JByteArray, JClass};
use jni::sys::{jboolean, jint, jlong};
use prost::Message;

use boundary::{JavaBody, guard, read, read_range, write};
use handles::Handles;

static WRITERS: Handles<Box<dyn Writer>> = Handles::new();
static COMMITTERS: Handles<CommitRole> = Handles::new();
static CHECKERS: Handles<CheckRole> = Handles::new();

/// Exports a static method whose body returns a `Result`.
macro_rules! export {
    ($(fn $method:ident($env:ident $(, $argument:ident: $kind:ty)*) -> $returned:ty $body:block)*) => {$(
        #[unsafe(export_name = concat!("Java_dev_flinknative_cloudtasks_internal_bridge_Native_", stringify!($method)))]
        #[allow(non_snake_case)]
        extern "system" fn $method<'a>(mut env: JNIEnv<'a>, _: JClass $(, $argument: $kind)*) -> $returned {
            guard(&mut env, |$env| $body)
        }
    )*};
}

export! {
    fn plan(env, description: JByteArray) -> JByteArray<'a> {
        write(env, &roles::plan(&read(env, &description)?)?.encode_to_vec())
    }

    fn carriesBody(env, method: JByteArray) -> jboolean {
        let method = read(env, &method)?;
        let method = (!method.is_empty()).then(|| String::from_utf8_lossy(&method));
        Ok(roles::carries_body(method.as_deref()).into())
    }

    fn openWriter(env, description: JByteArray) -> jlong {
        Ok(WRITERS.insert(roles::open_writer(&read(env, &description)?)?))
    }

    fn writeRow(env, handle: jlong, record: JByteArray, length: jint, body: JByteArray, now: jlong) -> jint {
        let (record, body) = (read_range(env, &record, 0, length)?, JavaBody::new(env, &body)?);
        let body = body.as_ref().map(|body| body as &dyn Body);
        WRITERS.with(handle, |writer| writer.write(&record, body, now))?.map(bits)
    }

    fn writeHeld(env, handle: jlong, bytes: JByteArray, offset: jint, length: jint, now: jlong) -> jint {
        let record = read_range(env, &bytes, offset, length)?;
        WRITERS.with(handle, |writer| writer.write_held(record, now))?.map(bits)
    }

    fn note(env, handle: jlong, news: JByteArray, now: jlong) -> jint {
        let news = read(env, &news)?;
        WRITERS.with(handle, |writer| writer.note(&news, now))?.map(bits)
    }

    fn restore(env, handle: jlong, envelope: JByteArray, now: jlong) -> () {
        let envelope = read(env, &envelope)?;
        WRITERS.with(handle, |writer| writer.restore(&envelope, now))?
    }

    fn startDrain(_env, handle: jlong, tasks: jlong) -> () {
        WRITERS.with(handle, |writer| writer.start_drain(tasks.unsigned_abs()))
    }

    fn closeBatches(_env, handle: jlong, now: jlong) -> () {
        WRITERS.with(handle, |writer| writer.close_batches(now))
    }

    fn awaitWriter(_env, handle: jlong, flushed: jboolean, millis: jint) -> jint {
        WRITERS.with(handle, |writer| bits(writer.wait(goal(flushed), timeout(millis))))
    }

    fn pollWriter(env, handle: jlong, now: jlong) -> JByteArray<'a> {
        write(env, &WRITERS.with(handle, |writer| writer.poll(now))?.encode_to_vec())
    }

    fn takeEnvelope(env, handle: jlong) -> JByteArray<'a> {
        let envelope = WRITERS.with(handle, |writer| writer.take_envelope())?;
        envelope.map_or_else(|| Ok(JByteArray::default()), |envelope| write(env, &envelope))
    }

    fn openCommitter(env, description: JByteArray) -> jlong {
        Ok(COMMITTERS.insert(CommitRole::open(&read(env, &description)?)?))
    }

    fn commit(env, handle: jlong, envelope: JByteArray) -> jint {
        let envelope = read(env, &envelope)?;
        COMMITTERS.with(handle, |committer| committer.commit(&envelope))?.map(bits)
    }

    fn awaitCommitter(_env, handle: jlong, flushed: jboolean, millis: jint) -> jint {
        COMMITTERS.with(handle, |committer| bits(committer.wait(goal(flushed), timeout(millis))))
    }

    fn pollCommitter(env, handle: jlong, now: jlong) -> JByteArray<'a> {
        write(env, &COMMITTERS.with(handle, |committer| committer.poll(now))?.encode_to_vec())
    }

    fn openChecker(env, description: JByteArray) -> jlong {
        Ok(CHECKERS.insert(CheckRole::open(&read(env, &description)?)?))
    }

    fn check(env, handle: jlong, record: JByteArray, length: jint, body: JByteArray) -> JByteArray<'a> {
        let (record, body) = (read_range(env, &record, 0, length)?, JavaBody::new(env, &body)?);
        let body = body.as_ref().map(|body| body as &dyn Body);
        write(env, &CHECKERS.with(handle, |checker| checker.check(&record, body))??.encode_to_vec())
    }

    fn scheduleMicros(env, bytes: JByteArray, offset: jint, length: jint) -> jlong {
        roles::schedule_micros(read_range(env, &bytes, offset, length)?)
    }

    fn nextTime(env, series: JByteArray, from: jlong, now: jlong) -> jlong {
        Ok(roles::next_time(&read(env, &series)?, from, now)?.unwrap_or(jlong::MAX))
    }

    fn taskAt(env, series: JByteArray, record: JByteArray, micros: jlong) -> JByteArray<'a> {
        write(env, &roles::task_at(&read(env, &series)?, &read(env, &record)?, micros)?)
    }

    fn close(_env, handle: jlong) -> () {
        WRITERS.close(handle);
        COMMITTERS.close(handle);
        CHECKERS.close(handle);
        Ok(())
    }
}

/// The bits that `NativeClient` names.
fn bits(status: Status) -> jint {
    jint::from(status.busy) | jint::from(status.must_poll) << 1
}

fn goal(flushed: jboolean) -> Goal {
    if flushed == 0 { Goal::Room } else { Goal::Flushed }
}

fn timeout(millis: jint) -> Duration {
    Duration::from_millis(millis.unsigned_abs().into())
}
