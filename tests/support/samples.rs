//! Files to test with, made by the programs that people make theirs with.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use crate::{Client, Site};
use serde_json::{Value, json};

/// What this Python leaves in `out`, a binary file.
pub async fn made_by_python(code: &str) -> Vec<u8> {
    let program = format!(
        "import io, sys\nout = io.BytesIO()\n{code}\nsys.stdout.buffer.write(out.getvalue())"
    );
    let run =
        tokio::process::Command::new("/usr/bin/python3").args(["-I", "-c", &program]).output();
    let done = run.await.unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    done.stdout
}

/// A name that ends in `@` is a link to its contents.
pub fn zip_of(files: &[(&str, &str)]) -> Vec<u8> {
    let (mut archive, options) =
        (zip::ZipWriter::new(Cursor::new(Vec::new())), SimpleFileOptions::default());
    for (name, contents) in files {
        if let Some(link) = name.strip_suffix('@') {
            archive.add_symlink(link, *contents, options).unwrap();
        } else {
            archive.start_file(*name, options).unwrap();
            archive.write_all(contents.as_bytes()).unwrap();
        }
    }
    archive.finish().unwrap().into_inner()
}

/// A workspace path as part of a URL.
pub fn escaped(path: &str) -> String {
    path.bytes()
        .map(|byte| if byte == b'/' { "/".into() } else { format!("%{byte:02X}") })
        .collect()
}

impl Client {
    pub async fn upload(&self, chat: &str, path: &str, contents: impl Into<Vec<u8>>) {
        self.put_bytes(&format!("/chats/{chat}/files/{}", escaped(path)), contents.into())
            .await
            .ok();
    }
}

impl Site {
    /// What the model is told by a call that must succeed.
    pub async fn output(&self, chat: &str, tool: &str, arguments: Value) -> String {
        let result = self.call(chat, tool, arguments).await;
        assert_eq!(result["ok"], true, "{result}");
        result["output"].as_str().unwrap().to_owned()
    }

    /// Asserts that a call fails, and that the model is told of `cause`.
    pub async fn refuses(&self, chat: &str, tool: &str, arguments: Value, cause: &str) {
        let result = self.call(chat, tool, arguments).await;
        assert_eq!(result["ok"], false, "{result}");
        crate::assert_has(&result["output"], cause);
    }
}

/// Asserts that the text holds each of the parts.
#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// An export of a chat in which each step has printed 30 KB.
pub fn chat_of_steps(turns: usize, steps_a_turn: usize) -> Value {
    let message = |id: usize| {
        let step = |number| {
            let name = format!("{}-{number}.log", id / 2 - 1);
            let output = format!("{name:29}\n").repeat(1000);
            let command = json!({ "ending": "exited", "status": 0, "cpu_ms": 3, "peak_memory_bytes": 1 << 20 });
            json!({
                "type": "tool", "call": name, "tool": "run_command", "started": true, "live_output": "",
                "arguments": { "command": format!("cat {name}") },
                "result": { "ok": true, "output": output, "duration_ms": 5, "command": command },
            })
        };
        let (role, parts) = match id % 2 {
            1 => ("user", json!([{ "type": "text", "text": "Go on" }])),
            _ => ("assistant", (0..steps_a_turn).map(step).collect()),
        };
        json!({
            "id": id, "parent": (id > 1).then(|| id - 1), "role": role, "status": "completed",
            "parts": parts, "outcome": {}, "created_at": id,
        })
    };
    let (chat, messages) =
        (json!({ "id": "steps", "title": "Steps" }), (1..=2 * turns).map(message));
    json!({ "format": "bulkhead-chat", "version": 1, "chat": chat, "messages": Value::from_iter(messages) })
}
