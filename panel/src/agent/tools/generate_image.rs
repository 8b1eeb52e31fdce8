use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;

use super::arguments::Path;
use super::context::Context;
use super::tool::{Spec, Tool};
use crate::agent::gate::{Action, Facts, Group};
use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::random;
use crate::features::chats::{ToolResult, images};
use crate::features::documents::File;
use crate::features::providers::{self, Answered, ImageRequest, Shape};
use crate::features::usage;
use crate::features::workspaces::parse_path;

const MAX_PROMPT_CHARS: usize = 32_000;
const MAX_SOURCES: usize = 4;
const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GenerateImage {
    prompt: String,
    images: Option<Vec<Path>>,
    shape: Option<Shape>,
    path: Option<Path>,
}

impl Tool for GenerateImage {
    const NAME: &str = "generate_image";
    const GROUP: Group = Group::Images;

    fn spec(_: &Facts) -> Spec {
        let properties = json!({
            "prompt": { "type": "string" },
            "images": { "type": "array", "items": { "type": "string" } },
            "shape": { "type": "string", "enum": ["square", "wide", "tall"] },
            "path": { "type": "string" },
        });
        let description = "Make an image and save it, at `path` if given. To edit or combine \
            images, give their paths in `images`.";
        Spec::new(description, &["prompt"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::MakeImage
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let Answered { made, cost, .. } =
            context.unless_stopped(Box::pin(self.ask(context))).await?;
        let saved = async { save(context, self.path, made?).await };
        Ok(ToolResult { cost, ..saved.await.unwrap_or_else(ToolResult::failure) })
    }
}

impl GenerateImage {
    async fn ask(&self, context: &Context<'_>) -> Result<Answered<Bytes>> {
        let (core, paths) = (context.host.core, self.images.as_deref().unwrap_or_default());
        check_length("prompt", &self.prompt, MAX_PROMPT_CHARS)?;
        if self.prompt.trim().is_empty() || paths.len() > MAX_SOURCES {
            return Err(Error::Invalid(format!(
                "Give a prompt, and at most {MAX_SOURCES} images."
            )));
        }
        let model = core.db.read(|db| providers::task_model(db, |tasks| tasks.image)).await?;
        let model = model.ok_or_else(|| {
            Error::Unavailable("No image model is set up. An admin can name one.".into())
        })?;
        let mut sources = Vec::new();
        for path in paths {
            let path = context.stored_path(path).await?;
            sources.push(
                File::open(&core.documents, &context.workspace, &path).await?.picture().await?,
            );
        }
        let request = ImageRequest { prompt: self.prompt.clone(), sources, shape: self.shape };
        usage::make_image(&core.db, &core.providers, &context.facts.user.id, &model, request).await
    }
}

async fn save(context: &Context<'_>, wanted: Option<Path>, data: Bytes) -> Result<ToolResult> {
    let (core, workspace) = (context.host.core, &context.workspace);
    let media_type = images::media_type(&data).ok_or_else(|| {
        Error::Upstream("What the provider sent is not a PNG, JPEG, GIF or WebP.".into())
    })?;
    let mut path = named(wanted.clone(), media_type)?;
    // A file that the model did not name is not replaced.
    let is_named = wanted.is_some_and(|Path(wanted)| wanted == path);
    if !is_named && workspace.open(&path, None, 0, Some(1)).await.is_ok() {
        path = named(None, media_type)?;
    }
    let changes = workspace.write_bytes(&path, None, data.into()).await?;
    let shown = async {
        let image = File::open(&core.documents, workspace, &path).await?.picture().await?;
        let chat = workspace.chat().clone();
        core.db.write(move |db| images::store(db, &chat, &image)).await
    };
    let images = Vec::from_iter(shown.await.ok());
    let output = match images.is_empty() {
        true => format!("Saved {path}. Show it to the user."),
        false => format!("Saved {path}. The user sees it already, so do not show it again."),
    };
    Ok(ToolResult { images, ..ToolResult::success(output) }.with_step(Some(changes)))
}

/// The name ends as the bytes say, whatever the model expected.
fn named(wanted: Option<Path>, media_type: &str) -> Result<WorkspacePath> {
    let kind = media_type.trim_start_matches("image/");
    let wanted = wanted.filter(|Path(path)| !path.is_top()).map(|Path(path)| path.to_string());
    let wanted = wanted.unwrap_or_else(|| format!("image-{}", hex::encode(random::bytes::<4>())));
    let split = wanted.rsplit_once('.').map(|(stem, end)| (stem, end.to_lowercase()));
    parse_path(&match split {
        Some((_, end)) if end == kind || (end == "jpg" && kind == "jpeg") => wanted.clone(),
        Some((stem, end)) if EXTENSIONS.contains(&&*end) => format!("{stem}.{kind}"),
        _ => format!("{wanted}.{kind}"),
    })
}
