fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files =
        ["../../schema/wire.proto", "../../schema/envelope.proto", "../../schema/series.proto"];
    for file in files {
        println!("cargo::rerun-if-changed={file}");
    }
    let schema = protox::compile(files, ["../../schema"])?;
    prost_build::Config::new()
        .bytes([".envelope.StoredTask.request"])
        .field_attribute(".wire.Description.panic_in", "#[cfg(debug_assertions)]")
        .compile_fds(schema)?;
    Ok(())
}
