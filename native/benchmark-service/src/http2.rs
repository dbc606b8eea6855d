//! The server's side of gRPC's unary calls. It is on nghttp2, which leaves more of the machine to the sinks than h2.

#![expect(unsafe_code, reason = "nghttp2 is a C library")]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::{ptr, slice};

use bytes::{Buf, Bytes};
use libnghttp2_sys::*;

use crate::Result;
use crate::messages::PREFIX_BYTES;

const MAX_STREAMS: u32 = 100;
const STREAM_WINDOW: u32 = 1 << 20;
const CONNECTION_WINDOW: i32 = 16 << 20;

pub type StreamId = i32;

/// Owns no socket: bytes go in through `receive`, and come out of `write_to`.
pub struct Session {
    raw: *mut nghttp2_session,
    /// Lent to the callbacks for the length of each call that runs them.
    streams: Streams,
}

#[derive(Default)]
struct Streams {
    arriving: BTreeMap<StreamId, Vec<u8>>,
    arrived: Vec<(StreamId, Bytes)>,
    leaving: BTreeMap<StreamId, Bytes>,
}

impl Session {
    pub fn new() -> Result<Self> {
        let settings = [
            (NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS),
            (NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW),
        ]
        .map(|(id, value)| nghttp2_settings_entry { settings_id: id as i32, value });
        let (mut callbacks, mut raw) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: each pointer is used after the call that sets it has succeeded, and a session
        // copies its callbacks and settings.
        unsafe {
            check(nghttp2_session_callbacks_new(&mut callbacks))?;
            nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Some(on_chunk));
            nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Some(on_frame));
            nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Some(on_close));
            let created = nghttp2_session_server_new(&mut raw, callbacks, ptr::null_mut());
            nghttp2_session_callbacks_del(callbacks);
            check(created)?;
            let session = Self { raw, streams: Streams::default() };
            check(nghttp2_submit_settings(raw, 0, settings.as_ptr(), settings.len()))?;
            check(nghttp2_session_set_local_window_size(raw, 0, 0, CONNECTION_WINDOW))?;
            Ok(session)
        }
    }

    /// Returns the requests that these bytes complete.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<impl Iterator<Item = (StreamId, Bytes)>> {
        // SAFETY: nghttp2 keeps no pointer into the bytes.
        let read = unsafe { nghttp2_session_mem_recv2(self.lend(), bytes.as_ptr(), bytes.len()) };
        check(read as c_int)?;
        Ok(self.streams.arrived.drain(..))
    }

    /// With a message, or else a gRPC status. The answer to a cancelled call is dropped.
    pub fn answer(
        &mut self,
        stream: StreamId,
        reply: std::result::Result<Bytes, &'static str>,
    ) -> Result {
        // SAFETY: the session is alive.
        if unsafe { nghttp2_session_find_stream(self.raw, stream) }.is_null() {
            return Ok(());
        }
        let head = [header(":status", "200"), header("content-type", "application/grpc")];
        let body = nghttp2_data_provider2 {
            source: nghttp2_data_source { fd: 0 },
            read_callback: Some(on_room_for_reply),
        };
        let (headers, body) = match reply {
            Ok(message) => {
                self.streams.leaving.insert(stream, message);
                (&head[..], &raw const body)
            }
            Err(status) => (&[head[0], head[1], header("grpc-status", status)][..], ptr::null()),
        };
        // SAFETY: nghttp2 copies the list and the provider, and the texts are static.
        check(unsafe {
            nghttp2_submit_response2(self.raw, stream, headers.as_ptr(), headers.len(), body)
        })
    }

    pub fn write_to(&mut self, out: &mut Vec<u8>) -> Result {
        let mut frame = ptr::null();
        loop {
            // SAFETY: `frame` may be written.
            let length = unsafe { nghttp2_session_mem_send2(self.lend(), &mut frame) };
            if length <= 0 {
                return check(length as c_int);
            }
            // SAFETY: so many bytes are valid until the next call.
            out.extend_from_slice(unsafe { slice::from_raw_parts(frame, length as usize) });
        }
    }

    fn lend(&mut self) -> *mut nghttp2_session {
        // SAFETY: the session is alive.
        unsafe { nghttp2_session_set_user_data(self.raw, (&raw mut self.streams).cast()) };
        self.raw
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: nothing else frees it, and this runs no callback.
        unsafe { nghttp2_session_del(self.raw) }
    }
}

unsafe extern "C" fn on_chunk(
    _: *mut nghttp2_session,
    _flags: u8,
    stream: StreamId,
    chunk: *const u8,
    length: usize,
    streams: *mut c_void,
) -> c_int {
    // SAFETY: the streams are lent, and the chunk is valid during the callback.
    let (streams, chunk) =
        unsafe { (&mut *streams.cast::<Streams>(), slice::from_raw_parts(chunk, length)) };
    let message = streams.arriving.entry(stream).or_insert_with(|| {
        let announced = chunk.get(1..PREFIX_BYTES).map_or(0, |mut length| length.get_u32());
        Vec::with_capacity(PREFIX_BYTES + announced.min(STREAM_WINDOW) as usize)
    });
    message.extend_from_slice(chunk);
    0
}

unsafe extern "C" fn on_frame(
    _: *mut nghttp2_session,
    frame: *const nghttp2_frame,
    streams: *mut c_void,
) -> c_int {
    // SAFETY: the streams are lent, and every kind of frame starts with this header.
    let (streams, frame) = unsafe { (&mut *streams.cast::<Streams>(), (*frame).hd) };
    // On the connection itself, the same bit acknowledges a ping or settings.
    if frame.stream_id != 0 && u32::from(frame.flags) & NGHTTP2_FLAG_END_STREAM != 0 {
        let message = streams.arriving.remove(&frame.stream_id).unwrap_or_default();
        streams.arrived.push((frame.stream_id, message.into()));
    }
    0
}

unsafe extern "C" fn on_close(
    _: *mut nghttp2_session,
    stream: StreamId,
    _error: u32,
    streams: *mut c_void,
) -> c_int {
    // SAFETY: the streams are lent.
    let streams = unsafe { &mut *streams.cast::<Streams>() };
    streams.arriving.remove(&stream);
    streams.leaving.remove(&stream);
    0
}

unsafe extern "C" fn on_room_for_reply(
    session: *mut nghttp2_session,
    stream: StreamId,
    out: *mut u8,
    room: usize,
    flags: *mut u32,
    _: *mut nghttp2_data_source,
    streams: *mut c_void,
) -> nghttp2_ssize {
    // SAFETY: the streams are lent.
    let Some(rest) = unsafe { &mut *streams.cast::<Streams>() }.leaving.get_mut(&stream) else {
        return NGHTTP2_ERR_CALLBACK_FAILURE as nghttp2_ssize;
    };
    let length = rest.len().min(room);
    // SAFETY: `out` has that much room, `flags` may be written, and the texts are static.
    unsafe {
        out.copy_from_nonoverlapping(rest.as_ptr(), length);
        if length == rest.len() {
            *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
            if nghttp2_submit_trailer(session, stream, &header("grpc-status", "0"), 1) != 0 {
                return NGHTTP2_ERR_CALLBACK_FAILURE as nghttp2_ssize;
            }
        }
    }
    rest.advance(length);
    length as nghttp2_ssize
}

fn header(name: &'static str, value: &'static str) -> nghttp2_nv {
    nghttp2_nv {
        name: name.as_ptr().cast_mut(),
        value: value.as_ptr().cast_mut(),
        namelen: name.len(),
        valuelen: value.len(),
        flags: (NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE) as u8,
    }
}

fn check(code: c_int) -> Result {
    match code {
        0.. => Ok(()),
        // SAFETY: nghttp2 has a static text for any code.
        _ => Err(unsafe { CStr::from_ptr(nghttp2_strerror(code)) }.to_string_lossy().into()),
    }
}
