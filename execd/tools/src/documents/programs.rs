//! The host's programs, for what they do better than any library.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output};

use super::problem::{Problem, Result};

pub const POPPLER: &str = "poppler-utils";

/// By its absolute path and with a fixed environment, so that no chat chooses what runs.
pub fn command(program: &'static str, package: &'static str) -> Result<Command> {
    let path = Path::new("/usr/bin").join(program);
    if !path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0) {
        return Err(Problem::Missing { program, package });
    }
    let mut command = Command::new(path);
    // A job has one CPU, on which tesseract's threads only wait for each other.
    let environment = [("PATH", "/usr/bin:/bin"), ("LANG", "C.UTF-8"), ("OMP_THREAD_LIMIT", "1")];
    command.env_clear().envs(environment).current_dir("/");
    Ok(command)
}

pub fn printed(Output { status, stdout, stderr }: Output) -> Result<String> {
    match status.success() {
        true => Ok(String::from_utf8_lossy(&stdout).into_owned()),
        false => Err(Problem::damaged(String::from_utf8_lossy(&stderr))),
    }
}

/// A doc, ppt or xls file in its newer format, in which its text boxes and raised text can be read.
pub fn modernised(bytes: &[u8], kind: &str) -> Result<Vec<u8>> {
    let package = match kind {
        "doc" => "libreoffice-writer",
        "xls" => "libreoffice-calc",
        _ => "libreoffice-impress",
    };
    let part = package.trim_start_matches("libreoffice-");
    if !Path::new(&format!("/usr/lib/libreoffice/share/registry/{part}.xcd")).exists() {
        return Err(Problem::Missing { program: "LibreOffice", package });
    }
    let (folder, name) = (tempfile::tempdir()?, format!("old.{kind}"));
    fs::write(folder.path().join(&name), bytes)?;
    let mut office = command("soffice", package)?;
    office.current_dir(&folder).env("HOME", folder.path());
    printed(office.args(["--headless", "--convert-to", &format!("{kind}x"), &name]).output()?)?;
    fs::read(folder.path().join(format!("{name}x"))).map_err(|_| Problem::locked_or_damaged())
}
