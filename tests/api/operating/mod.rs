//! Running Bulkhead as a service: behind a proxy, watched and backed up.

mod accounts;
mod backup;
mod erasure;
mod monitoring;
mod proxy;
mod restored;
mod service;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use bulkhead_tests::{Client, Instance, PASSWORD, Site, binary, open_folder, within};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Runs `bulkhead COMMAND --data-dir DATA OPTIONS FILE`. Either way, gives all that it printed.
async fn run(
    command: &str,
    data: &Path,
    options: &[&str],
    file: impl AsRef<OsStr>,
) -> Result<String, String> {
    let mut program = tokio::process::Command::new(binary("bulkhead"));
    program.args([command, "--data-dir"]).arg(data).args(options).arg(file);
    let output =
        within(command, program.stdin(Stdio::null()).kill_on_drop(true).output()).await.unwrap();
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

/// An archive in a folder that only root can enter.
struct Backup {
    file: PathBuf,
    _folder: TempDir,
}

impl Backup {
    async fn of(instance: &Instance, options: &[&str]) -> Self {
        let folder = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()
            .unwrap();
        let file = folder.path().join("backup.tar.gz");
        run("backup", instance.data_dir(), options, &file).await.unwrap();
        Self { file, _folder: folder }
    }

    /// Moves `site` onto a restored copy. Returns what the restore printed.
    async fn replace(&self, site: &mut Site, options: &[&str]) -> String {
        let folder = open_folder();
        let printed = run("restore", folder.path(), options, &self.file).await.unwrap();
        site.instance = Instance::start_in(folder, Default::default()).await;
        site.admin = site.instance.visitor();
        site.admin.log_in("admin", PASSWORD).await.ok();
        printed
    }
}

async fn shell(site: &Site, chat: &str, command: &str) -> Value {
    site.call(chat, "run_command", json!({ "command": command })).await
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

async fn temporary_chat(person: &Client) -> String {
    let model = format!("fake/{}", bulkhead_tests::MODEL);
    person.post("/chats", json!({ "model": model, "temporary": true })).await.id()
}
