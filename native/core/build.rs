fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files = ["../../schema/wire.proto", "../../schema/envelope.proto"];
    for file in files {
        println!("cargo::rerun-if-changed={file}");
    }
    let schema = protox::compile(files, ["../../schema"])?;
    Ok(prost_build::Config::new().bytes([".envelope.StoredTask.request"]).compile_fds(schema)?)
}
