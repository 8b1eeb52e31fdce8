use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::base::text::quoted;
use crate::features::chats::ToolResult;
use crate::features::projects::documents::{self, ProjectDocument};
use crate::features::projects::{self, passages};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectRead {
    path: Option<String>,
    part: Option<usize>,
}

impl Tool for ProjectRead {
    const NAME: &str = "project_read";
    const GROUP: Group = Group::Project;

    fn spec(_: &Facts) -> Spec {
        Spec::new(
            "Read a project document from a part on. Without a path, list them.",
            &[],
            json!({ "path": { "type": "string" }, "part": { "type": "integer" } }),
        )
    }

    fn action(&self) -> Action<'_> {
        Action::ReadProject
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (chat, max_chars) = (context.workspace.chat().clone(), context.host.max_chars);
        let first = self.part.unwrap_or(1).max(1);
        let output = context.host.core.db.read(move |db| {
            let member = projects::membership_for(db, &chat)?;
            let path = self.path.unwrap_or_default();
            let name = path.strip_prefix("/project/").unwrap_or(&path);
            if ["", ".", "/", "/project"].contains(&name) {
                return listing(&documents::list(db, &member)?, first, max_chars);
            }
            let document = documents::find_alike(db, &member, name)?.ok_or_else(|| {
                let name = quoted(name);
                Error::NotFound(format!(
                    "There is no {name}. Call without a path to list documents."
                ))
            })?;
            if let Some(problem) = document.problem {
                return Err(Error::Invalid(problem));
            }
            let parts = passages::read(db, &document, first, max_chars)?;
            continued(&parts, first, document.parts)
        });
        output.await.map(ToolResult::success)
    }
}

/// Here each document's line counts as a part.
fn listing(documents: &[ProjectDocument], first: usize, max_chars: usize) -> Result<String> {
    let lines = documents.iter().skip(first - 1).map(|document| {
        format!("{} {} bytes, {} parts\n", quoted(&document.name), document.size, document.parts)
    });
    continued(&passages::fitting(lines.map(Ok), max_chars)?, first, documents.len())
}

fn continued(parts: &[String], first: usize, total: usize) -> Result<String> {
    let (text, next) = (parts.concat(), first.saturating_add(parts.len()));
    match total {
        0 => Ok("[empty]".into()),
        _ if first > total => {
            Err(Error::Invalid(format!("There is no part {first}; the last is part {total}.")))
        }
        _ if next > total => Ok(text),
        _ => Ok(format!("{text}\n[There are {total} parts. Call again with part={next}.]")),
    }
}
