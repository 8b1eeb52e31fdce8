//! Builds the web app and writes the table of files that `http::assets` embeds.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

/// Names a folder that holds a built web app, to embed instead of running npm.
const PREBUILT: &str = "BULKHEAD_WEB_DIST";

/// What changes in `web` without changing the app.
const NOT_SOURCES: [&str; 5] =
    ["node_modules", "dist", "tests", "test-results", "playwright-report"];

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let dist = match env::var_os(PREBUILT).filter(|folder| !folder.is_empty()) {
        Some(folder) => {
            let dist = root.join(folder);
            println!("cargo::rerun-if-changed={}", dist.display());
            dist
        }
        None => build_web(&root.join("web"), out.join("dist"))?,
    };
    ensure!(dist.join("index.html").is_file(), "{} holds no index.html", dist.display());
    list_codes(&root.join("panel/src/http/codes"), &out)?;
    write_table(&dist, &out)
}

/// The web app reads the whole folder too, so a new file needs no mention anywhere.
fn list_codes(folder: &Path, out: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut names = files(folder, "")?;
    names.retain(|name| name.ends_with(".json") && name != "/parts.json");
    names.sort();
    let mut list = String::new();
    for name in names {
        writeln!(list, "include_str!({:?}),", folder.join(&name[1..]))?;
    }
    Ok(fs::write(out.join("codes.rs"), format!("&[\n{list}]"))?)
}

fn build_web(web: &Path, dist: PathBuf) -> Result<PathBuf> {
    for entry in fs::read_dir(web).with_context(|| format!("cannot read {}", web.display()))? {
        let entry = entry?;
        if !NOT_SOURCES.iter().any(|name| entry.file_name() == *name) {
            println!("cargo::rerun-if-changed={}", entry.path().display());
        }
    }
    let modified = |file| fs::metadata(web.join(file)).and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(web, &["ci", "--include=dev", "--no-audit", "--no-fund"])?;
    }
    npm(web, &["run", "build", "--", "--emptyOutDir", "--outDir", &dist.to_string_lossy()])?;
    Ok(dist)
}

fn npm(web: &Path, arguments: &[&str]) -> Result<()> {
    // Cargo takes instructions from this script's stdout, so npm must not write there.
    let status = Command::new("npm").args(arguments).current_dir(web).stdout(io::stderr()).status();
    let status = status.with_context(|| {
        format!("cannot run npm. Install Node.js, or set {PREBUILT} to a built web app")
    })?;
    ensure!(status.success(), "`npm {}` failed in {}", arguments.join(" "), web.display());
    Ok(())
}

fn write_table(dist: &Path, out: &Path) -> Result<()> {
    let level = match env::var("PROFILE")?.as_str() {
        "release" => Compression::best(),
        _ => Compression::fast(),
    };
    let mut paths = files(dist, "")?;
    paths.sort();

    let (mut table, mut blob) = (String::new(), Vec::new());
    for path in paths {
        let content = fs::read(dist.join(&path[1..]))?;
        let start = blob.len();
        let mut encoder = GzEncoder::new(&mut blob, level);
        encoder.write_all(&content)?;
        encoder.finish()?;
        let mut hash = DefaultHasher::new();
        hash.write(&content);
        let (gzip, hash) = (start..blob.len(), hash.finish());
        writeln!(table, "Asset {{ path: {path:?}, gzip: {gzip:?}, hash: {hash} }},")?;
    }
    fs::write(out.join("assets.gz"), blob)?;
    Ok(fs::write(out.join("assets.rs"), format!("&[\n{table}]"))?)
}

/// The URL path of every file beneath `folder`.
fn files(folder: &Path, prefix: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            paths.extend(files(&entry.path(), &path)?);
        } else {
            paths.push(path);
        }
    }
    Ok(paths)
}
