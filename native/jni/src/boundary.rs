//! Where bytes cross, and where errors and panics become exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cloudtasks_core::Error;
use cloudtasks_core::roles::Body;
use jni::JNIEnv;
use jni::objects::JByteArray;

/// Runs an export's body. After a failure Java sees the exception, never the default value.
pub fn guard<'a, T: Default>(
    env: &mut JNIEnv<'a>,
    body: impl FnOnce(&JNIEnv<'a>) -> Result<T, Error>,
) -> T {
    let result = catch_unwind(AssertUnwindSafe(|| body(env)))
        .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
    result.unwrap_or_else(|error| {
        let class = match error {
            Error::Settings(_) => "java/lang/IllegalArgumentException",
            Error::Closed => "java/lang/IllegalStateException",
            Error::Failed(_) => "java/io/IOException",
        };
        // An exception that is pending already, such as OutOfMemoryError, says more. A throw can
        // fail only by raising one of its own.
        if !env.exception_check().unwrap_or(true) {
            let _ = env.throw_new(class, error.to_string());
        }
        T::default()
    })
}

pub fn read(env: &JNIEnv, array: &JByteArray) -> Result<Vec<u8>, Error> {
    env.convert_byte_array(array).map_err(failed)
}

pub fn read_range(
    env: &JNIEnv,
    array: &JByteArray,
    offset: i32,
    length: i32,
) -> Result<Vec<u8>, Error> {
    let mut bytes = vec![0; length.max(0) as usize];
    env.get_byte_array_region(array, offset, bytemuck::cast_slice_mut(&mut bytes))
        .map_err(failed)?;
    Ok(bytes)
}

/// A body that is still on the Java heap.
pub struct JavaBody<'a, 'env> {
    env: &'a JNIEnv<'env>,
    array: &'a JByteArray<'a>,
    size: usize,
}

impl<'a, 'env> JavaBody<'a, 'env> {
    pub fn new(env: &'a JNIEnv<'env>, array: &'a JByteArray) -> Result<Option<Self>, Error> {
        if array.is_null() {
            return Ok(None);
        }
        let size = env.get_array_length(array).map_err(failed)? as usize;
        Ok(Some(Self { env, array, size }))
    }
}

impl Body for JavaBody<'_, '_> {
    fn size(&self) -> usize {
        self.size
    }

    /// The `jni` crate copies only into memory that was zeroed first, which is a second pass over a large body.
    fn append_to(&self, out: &mut Vec<u8>, at_most: usize) {
        let length = self.size.min(at_most);
        out.reserve(length);
        let (env, room) = (self.env.get_raw(), out.spare_capacity_mut().as_mut_ptr());
        // SAFETY: the room is reserved. The call fills it, since an array keeps its length.
        unsafe {
            let copy = (**env).GetByteArrayRegion.expect("JNI 1.1 has it");
            copy(env, self.array.as_raw(), 0, length as i32, room.cast());
            out.set_len(out.len() + length);
        }
    }
}

pub fn write<'a>(env: &JNIEnv<'a>, bytes: &[u8]) -> Result<JByteArray<'a>, Error> {
    env.byte_array_from_slice(bytes).map_err(failed)
}

fn failed(error: jni::errors::Error) -> Error {
    Error::Failed(format!("Cannot pass bytes over JNI: {error}"))
}
