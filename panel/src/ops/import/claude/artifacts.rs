//! What Claude wrote beside its replies, rebuilt as files from the calls that made and changed it.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::Value;

use crate::ops::import::draft::{Contents, DraftFile};
use crate::ops::import::json::{list, text};

/// Of all the versions of one chat's artifacts. Past it, changes show only as tool steps.
const MAX_REBUILT_BYTES: usize = 32 << 20;
/// What it costs to carry an artifact along a branch.
const ENTRY_BYTES: usize = 64;

/// Each artifact's name and text, by its id or path.
type Branch = HashMap<Rc<str>, Rc<(String, String)>>;

#[derive(Default)]
pub struct Artifacts {
    /// By the id of a message.
    after: HashMap<String, Rc<Branch>>,
    rebuilt_bytes: usize,
}

impl Artifacts {
    /// As each stood at the end of the message. Parents must come first.
    pub fn changed_by(
        &mut self,
        message: &Value,
        id: &str,
        parent: Option<&str>,
    ) -> Vec<DraftFile> {
        let mut branch = parent.and_then(|it| self.after.get(it)).cloned().unwrap_or_default();
        let mut changed = BTreeSet::new();
        for call in list(&message["content"]).iter().filter(|it| it["type"] == "tool_use") {
            let input = &call["input"];
            let (key, whole) = match text(&call["name"]) {
                "artifacts" => (
                    &input["id"],
                    input["content"].as_str().filter(|_| input["command"] != "update"),
                ),
                "create_file" | "str_replace" => (&input["path"], input["file_text"].as_str()),
                _ => continue,
            };
            let (key, old) = (text(key), text(&input["old_str"]));
            let earlier = branch.get(key).map(Rc::as_ref);
            self.rebuilt_bytes += branch.len() * ENTRY_BYTES + earlier.map_or(0, |it| it.1.len());
            let now = match (whole, earlier) {
                _ if self.rebuilt_bytes > MAX_REBUILT_BYTES => {
                    changed.remove(key);
                    continue;
                }
                (Some(whole), Some((name, _))) => (name.clone(), whole.to_owned()),
                (Some(whole), None) => (artifact_name(key, input), whole.to_owned()),
                (None, Some((name, before))) if !old.is_empty() && before.contains(old) => {
                    (name.clone(), before.replacen(old, text(&input["new_str"]), 1))
                }
                // It failed there too, or the file was last changed by a command.
                _ => continue,
            };
            Rc::make_mut(&mut branch).insert(key.into(), Rc::new(now));
            changed.insert(key);
        }
        let file = |key| {
            let (name, text) = branch.get(key)?.as_ref().clone();
            Some(DraftFile { name, contents: Contents::Inline(text.into()) })
        };
        let files = changed.into_iter().filter_map(file).collect();
        self.after.insert(id.to_owned(), branch);
        files
    }
}

fn artifact_name(id: &str, input: &Value) -> String {
    let extension = match (text(&input["type"]), text(&input["language"])) {
        _ if input["path"].is_string() => return id.to_owned(),
        ("text/markdown", _) | (_, "markdown") => "md",
        ("text/html", _) | (_, "html") => "html",
        ("image/svg+xml", _) => "svg",
        ("application/vnd.ant.react", _) => "jsx",
        ("application/vnd.ant.mermaid", _) => "mmd",
        (_, "python") => "py",
        (_, "javascript") => "js",
        (_, "typescript") => "ts",
        (_, "bash") => "sh",
        (_, "rust") => "rs",
        (_, language @ ("c" | "cpp" | "css" | "csv" | "go" | "java" | "json" | "sql" | "yaml")) => {
            language
        }
        _ => "txt",
    };
    format!("{}.{extension}", input["title"].as_str().unwrap_or(id).replace(['/', '\\'], "-"))
}
