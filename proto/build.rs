//! Compiles the `.proto` files without a system `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=bulkhead");
    let mut files = std::fs::read_dir("bulkhead")?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    tonic_prost_build::configure().bytes(".").compile_fds(protox::compile(files, ["."])?)?;
    Ok(())
}
