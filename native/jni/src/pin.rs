//! Keeps Windows from unloading the library with its class loader, as `-z nodelete` does on Linux:
//! a thread of a closed client may still be running its code.

use std::ffi::c_void;
use std::ptr;

use jni::sys::{JNI_ERR, JNI_VERSION_1_8, jint};

const PIN: u32 = 1;
const FROM_ADDRESS: u32 = 4;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
}

#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(_: *mut c_void, _: *mut c_void) -> jint {
    let mut module = ptr::null_mut();
    // SAFETY: the address lies in this library, and `module` may be written.
    let pinned =
        unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, JNI_OnLoad as *const c_void, &mut module) };
    if pinned == 0 { JNI_ERR } else { JNI_VERSION_1_8 }
}
