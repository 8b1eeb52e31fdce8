//! Sentences that tell a caller which limit or rule a command met, and what to do instead.

use bulkhead_proto::wire::run_reply::Part;
use bulkhead_proto::wire::{Ending, Finished, Limits, RunReply};

/// How much of each end of a stream is searched.
const SAMPLE_BYTES: usize = 4096;

/// A rule leaves no trace but the program's own error, so these are known by their wording.
const RULES: &[(&[&str], &str)] = &[
    (
        &[
            "Network is unreachable",
            "Temporary failure in name resolution",
            "Name or service not known",
            "Could not resolve host",
            "unable to resolve host",
            "ENETUNREACH",
            "ENOTFOUND",
            "EAI_AGAIN",
        ],
        "The sandbox has no network, apart from any hosts granted to this command. Work from files \
         in /workspace, or ask for what is needed to be uploaded or installed.",
    ),
    (
        &[
            "create symbolic link",
            "Cannot create symlink",
            "cannot create fifo",
            "symlink error",
            "permission denied, symlink",
            "Permission denied: 'lib' -> ",
            "os.symlink(",
            "os.mkfifo(",
        ],
        "FIFOs and sockets cannot be made in /workspace, and neither can symbolic links if the \
         operator has switched them off. Try /tmp, as with `python3 -m venv /tmp/v`.",
    ),
    (
        &["Read-only file system", "EROFS"],
        "Only /workspace, /tmp, the home folder and a chat's /opt/packages are writable. Keep \
         files in /workspace.",
    ),
    (
        &["No space left on device", "ENOSPC"],
        "/tmp, /dev/shm and the home folder each hold at most half of the memory limit. Put \
         large files in /workspace.",
    ),
    (
        &["File too large", "File size limit exceeded"],
        "A file reached the limit on the size of one file. Split or compress it.",
    ),
    (
        &["Too many open files", "EMFILE"],
        "A process reached the limit on open files. Close each file after use.",
    ),
];

/// Follows the replies of one job.
#[derive(Default)]
pub struct Adviser {
    limits: Limits,
    stdout: Sample,
    stderr: Sample,
}

impl Adviser {
    /// Give it each reply in turn. It adds its advice to the notes of each result.
    pub fn follow(&mut self, reply: &mut RunReply) {
        match &mut reply.part {
            Some(Part::Started(started)) => self.limits = started.limits.unwrap_or_default(),
            Some(Part::Stdout(data)) => self.stdout.add(data),
            Some(Part::Stderr(data)) => self.stderr.add(data),
            Some(Part::Finished(end) | Part::Detached(end)) => {
                end.notes.splice(0..0, for_ending(end, self.limits));
                end.notes.extend(end.execd_stopping.then(|| EXECD_STOPPED.into()));
                end.notes.extend(for_output(end.status, &self.stdout, &self.stderr));
            }
            Some(Part::Queued(_)) | None => {}
        }
    }
}

/// The start and end of an output stream.
#[derive(Default)]
struct Sample(Vec<u8>);

impl Sample {
    fn add(&mut self, data: &[u8]) {
        self.0.extend_from_slice(data);
        if self.0.len() > 2 * SAMPLE_BYTES {
            self.0.drain(SAMPLE_BYTES..self.0.len() - SAMPLE_BYTES);
        }
    }
}

fn for_output(status: i32, stdout: &Sample, stderr: &Sample) -> Vec<String> {
    let mut text = String::from_utf8_lossy(&stderr.0).into_owned();
    // After a success, an error on stdout is more likely a log that the command printed.
    if status != 0 {
        text += &String::from_utf8_lossy(&stdout.0);
    }
    if status == 128 + libc::SIGXFSZ {
        text += "File size limit exceeded";
    }
    let met = RULES.iter().filter(|(signs, _)| signs.iter().any(|sign| text.contains(sign)));
    met.map(|(_, hint)| hint.to_string()).collect()
}

const EXECD_STOPPED: &str = "The command service was stopped or restarted meanwhile. The \
    command may have run in part, so check before running it again.";

fn for_ending(end: &Finished, limits: Limits) -> Option<String> {
    let Limits { seconds, memory_mib, processes, .. } = limits;
    Some(match end.ending() {
        Ending::TimeLimit => format!("The command was stopped at its time limit of {seconds} s."),
        Ending::MemoryLimit if end.shared_memory => {
            "The command was stopped because the memory that all computers on this server share \
             ran out. Try again in a moment, or ask the operator for more."
                .into()
        }
        Ending::MemoryLimit => format!(
            "The command was stopped at its memory limit of {memory_mib} MiB, which includes files \
             in /tmp. Work on less data at a time, or ask an admin to raise the limit."
        ),
        Ending::ProcessLimit => format!(
            "The command was stopped at its limit of {processes} processes and threads. Use fewer \
             workers, or ask an admin to raise the limit."
        ),
        Ending::KilledByOperator => {
            "The server's operator stopped the command. Ask them before running it again.".into()
        }
        // For a quota, settling knows which one it was.
        Ending::Exited | Ending::Signalled | Ending::Cancelled | Ending::Quota => return None,
        Ending::ComputerEnded => return None,
    })
}
