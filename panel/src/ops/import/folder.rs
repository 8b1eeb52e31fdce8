//! Reading a folder that the panel's account may not be allowed to enter.
//!
//! A child keeps the rights of whoever started the import. All that it does is send regular files
//! from beneath that folder down a pipe; it follows no link, parses none of them and writes nothing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, ensure};
use bytes::Bytes;
use nix::errno::Errno;
use nix::fcntl::{OFlag, OpenHow, ResolveFlag, openat2};
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};

const CHUNK_BYTES: u64 = 256 << 10;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub size: u64,
    modified: (i64, i64),
}

/// A line of JSON, answered by a line of `Answer` and then by the contents, if they were wanted.
#[derive(Serialize, Deserialize)]
struct Request {
    path: String,
    contents: bool,
}

#[derive(Serialize, Deserialize)]
enum Answer {
    Found(Facts),
    Missing,
    Refused(String),
}

pub struct Folder {
    /// It ends when its pipes close.
    _child: Child,
    requests: ChildStdin,
    /// Limited to what is left of the last file.
    answers: io::Take<BufReader<ChildStdout>>,
}

impl Folder {
    /// Call it before giving up any rights.
    pub fn start(path: &Path) -> anyhow::Result<Self> {
        ensure!(path.is_dir(), "{} is not a folder that you can enter", path.display());
        let mut child = Command::new("/proc/self/exe")
            .args(["send-files", "--"])
            .arg(path)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        Ok(Self { _child: child, requests, answers: BufReader::new(answers).take(0) })
    }

    /// Without `contents`, there are no chunks.
    pub fn open(
        &mut self,
        path: &str,
        contents: bool,
    ) -> Result<(Facts, impl Iterator<Item = Result<Bytes>> + use<'_>)> {
        let facts = match self.ask(Request { path: path.to_owned(), contents }).map_err(broken)? {
            Answer::Found(facts) => facts,
            Answer::Missing => return Err(Error::NotFound(format!("There is no {path}."))),
            Answer::Refused(cause) => {
                return Err(Error::Invalid(format!("{path} cannot be read: {cause}.")));
            }
        };
        self.answers.set_limit(if contents { facts.size } else { 0 });
        let chunks = std::iter::from_fn(|| {
            let mut chunk = vec![0; self.answers.limit().min(CHUNK_BYTES) as usize];
            let read = self.answers.read_exact(&mut chunk).map_err(broken);
            (!chunk.is_empty()).then(|| read.map(|()| chunk.into()))
        });
        Ok((facts, chunks))
    }

    fn ask(&mut self, request: Request) -> io::Result<Answer> {
        io::copy(&mut self.answers, &mut io::sink())?;
        writeln!(self.requests, "{}", serde_json::to_string(&request)?)?;
        let mut line = String::new();
        self.answers.get_mut().read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

fn broken(cause: io::Error) -> Error {
    Error::Unavailable(format!("Reading the folder broke off: {cause}."))
}

/// The child's side.
pub fn send_files(folder: &Path) -> anyhow::Result<()> {
    let folder = File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    let how = OpenHow::new()
        .flags(OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY)
        .resolve(ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_SYMLINKS);
    let mut output = io::stdout().lock();
    for line in io::stdin().lines() {
        let Request { path, contents } = serde_json::from_str(&line?)?;
        let mut body = None;
        let answer = match openat2(&folder, path.as_str(), how).map(File::from) {
            Ok(file) => match file.metadata()? {
                found if found.is_file() => {
                    body = contents.then(|| file.take(found.len()));
                    Answer::Found(Facts {
                        size: found.len(),
                        modified: (found.mtime(), found.mtime_nsec()),
                    })
                }
                _ => Answer::Refused("it is not a regular file".into()),
            },
            Err(Errno::ENOENT) => Answer::Missing,
            Err(Errno::ELOOP) => {
                Answer::Refused("it is behind a symbolic link, and those are not followed".into())
            }
            Err(errno) => Answer::Refused(errno.desc().into()),
        };
        writeln!(output, "{}", serde_json::to_string(&answer)?)?;
        if let Some(mut body) = body {
            io::copy(&mut body, &mut output)?;
            ensure!(
                body.limit() == 0,
                "a file shrank while it was read; stop Open WebUI and try again"
            );
        }
        output.flush()?;
    }
    Ok(())
}
