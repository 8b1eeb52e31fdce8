//! Attached PDFs, as they are, for a model that can look at their pages.
//!
//! They come from the workspace, so one that was deleted is no longer sent. The model can read
//! with its tools any that are not sent.

use super::agent::Run;
use super::context::Context;
use super::history::MAX_IMAGE_BYTES;
use crate::base::error::Result;
use crate::features::chats::images;
use crate::features::documents::{self, Contents};
use crate::features::providers::{Image, Item};
use crate::features::workspaces::{self, Actor, Workspace};

/// In one request, as Anthropic allows.
const MAX_PAGES: u32 = 100;
/// A page goes to the model both as text and as an image.
const PAGE_TOKENS: u32 = 2000;

impl Run {
    /// Newest first, while they fit in the limits and in half of the room that is left.
    pub(super) async fn add_pdfs(&self, context: &mut Context) {
        if !context.model.settings.pdf {
            return;
        }
        let room = context.budget.saturating_sub(context.estimate());
        let mut pages_left = MAX_PAGES.min(room / 2 / PAGE_TOKENS);
        let items = context.history.blocks.iter().map(|block| &block.item);
        let used: usize = items.flat_map(Item::images).map(|image| image.data.len()).sum();
        let mut bytes_left = MAX_IMAGE_BYTES.saturating_sub(used) as u64;
        for block in context.history.blocks.iter_mut().rev() {
            let Item::User { images, .. } = &mut block.item else { continue };
            for (path, size) in &block.pdfs {
                if *size <= bytes_left
                    && let Ok(Some((pdf, pages))) = self.read_pdf(path, *size, pages_left).await
                    && !context.history.refused.contains(&images::id_of(&self.room.chat, &pdf))
                {
                    (pages_left, bytes_left) = (pages_left - pages, bytes_left - size);
                    context.pdf_tokens += pages * PAGE_TOKENS;
                    images.push(pdf);
                }
            }
        }
    }

    /// With its number of pages. `None` if it has too many, or is no longer what was attached.
    async fn read_pdf(
        &self,
        path: &str,
        size: u64,
        max_pages: u32,
    ) -> Result<Option<(Image, u32)>> {
        let workspace =
            Workspace::new(&self.core.db, &self.core.execd, &self.room.chat, Actor::Person);
        let path = workspaces::parse_path(path)?;
        let file = documents::File::open(&self.core.documents, &workspace, &path).await?;
        if file.size != size || !matches!(file.contents, Contents::Document("pdf")) {
            return Ok(None);
        }
        let pages = file.document().await?.pdf_pages();
        if !(1..=max_pages).contains(&pages) {
            return Ok(None);
        }
        let data = workspace.open(&path, None, 0, Some(size)).await?.collect().await?;
        Ok(Some((Image { media_type: Image::PDF.into(), data: data.into() }, pages)))
    }
}
