use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::chunks;
use crate::base::error::{Error, Result};
use crate::base::text::quoted;
use crate::features::chats::{ToolResult, images};
use crate::features::documents::looking;
use crate::features::projects::documents::{self, ProjectDocument};
use crate::features::projects::{self, Membership, passages};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectRead {
    path: Option<String>,
    part: Option<usize>,
    page: Option<usize>,
    as_image: Option<bool>,
}

impl Tool for ProjectRead {
    const NAME: &str = "project_read";
    const GROUP: Group = Group::Project;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({
            "path": { "type": "string" },
            "part": { "type": "integer" },
            "page": { "type": "integer" },
            "as_image": { "type": "boolean" },
        });
        let description = "Read a project document from a part or a PDF's page on, or look at a \
        picture. as_image shows a page as printed. Without a path, list them.";
        Spec::new(description, &[], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::ReadProject
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let (db, max_chars) = (&context.host.core.db, context.host.max_chars);
        let (chat, Self { path, part, page, as_image }) = (context.workspace.chat().clone(), self);
        let member = db.read(move |db| projects::membership_for(db, &chat)).await?;
        let (path, part, page) =
            (path.unwrap_or_default(), part.map(|it| it.max(1)), page.map(|it| it.max(1)));
        let name = path.strip_prefix("/project/").unwrap_or(&path).trim_end_matches('/');
        let name = if [".", "/project"].contains(&name) { "" } else { name }.to_owned();

        let reader = member.clone();
        let wanted = name.clone();
        let Some(document) = db.read(move |db| documents::find_alike(db, &reader, &wanted)).await?
        else {
            let listed =
                db.read(move |db| listing(db, &member, &name, part.unwrap_or(1), max_chars));
            return listed.await.map(ToolResult::success);
        };
        if as_image == Some(true)
            || context.host.vision && looking::is_named_as_picture(&document.name)
        {
            return context
                .unless_stopped(look(context, member, document.name, page.unwrap_or(1)))
                .await;
        }
        db.read(move |db| read(db, &member, document, (part, page), max_chars)).await
    }
}

fn read(
    db: &Connection,
    member: &Membership,
    document: ProjectDocument,
    (part, page): (Option<usize>, Option<usize>),
    max_chars: usize,
) -> Result<ToolResult> {
    if let Some(problem) = document.problem {
        return Err(Error::Invalid(problem));
    }
    let start = passages::find(db, member, &document, part, page)?.map(|it| it.citation);
    if let (None, None, Some(page)) = (&start, part, page) {
        return Err(Error::Invalid(format!(
            "It has no page {page}. Only a PDF has pages; give a part."
        )));
    }
    let first = start.as_ref().map(|start| start.part).or(part).unwrap_or(1);
    let output =
        continued(&passages::read(db, &document, first, max_chars)?, first, document.parts)?;
    Ok(ToolResult { citations: Vec::from_iter(start), ..ToolResult::success(output) })
}

async fn look(
    context: &Context<'_>,
    member: Membership,
    name: String,
    page: usize,
) -> Result<ToolResult> {
    let (core, chat, shown) = (context.host.core, context.workspace.chat().clone(), quoted(&name));
    if !context.host.vision {
        return Err(Error::Invalid(format!(
            "This model cannot see images, so it cannot look at {shown}."
        )));
    }
    let contents =
        chunks::collect(documents::contents(&core.db, member, name.clone()).await?.1).await?;
    let (image, page) =
        looking::image_of(&core.execd, chat.user_id(), &name, contents.into(), page).await?;
    let image = core.db.write(move |db| images::store(db, &chat, &image)).await?;
    let output =
        page.map_or(format!("The image {shown}:"), |page| format!("Page {page} of {shown}:"));
    Ok(ToolResult { images: vec![image], ..ToolResult::success(output) })
}

/// Of a folder, or with "" of all. Here each document's line counts as a part.
fn listing(
    db: &Connection,
    member: &Membership,
    folder: &str,
    first: usize,
    max_chars: usize,
) -> Result<String> {
    let (mut documents, prefix) = (documents::list(db, member)?, format!("{folder}/"));
    if !folder.is_empty() {
        documents.retain(|document| document.name.starts_with(&prefix));
        if documents.is_empty() {
            let name = quoted(folder);
            return Err(Error::NotFound(format!(
                "There is no {name}. Call without a path to list documents."
            )));
        }
    }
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
