fn main() {
    // Rust's thread-local destructors would run after an unloaded library was unmapped.
    // macOS keeps a library that has thread-locals by itself, and `pin.rs` sees to Windows.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
