//! Pictures, and the pages of documents, as images that a model takes.

use bytes::Bytes;

use super::helper::{self, Source};
use super::{cannot, format};
use crate::base::error::{Error, Result};
use crate::base::text::quoted;
use crate::exec::client::Execd;
use crate::features::chats::images;
use crate::features::providers::Image;

pub fn is_named_as_picture(name: &str) -> bool {
    let kinds = ["png", "jpg", "jpeg", "gif", "webp", "heic", "avif", "tif", "tiff", "bmp"];
    kinds.contains(&&*format::named_kind(name))
}

/// For a file that is in no workspace: a picture, or else that page of a document, with its number.
pub async fn image_of(
    execd: &Execd,
    user_id: &str,
    name: &str,
    bytes: Bytes,
    page: usize,
) -> Result<(Image, Option<usize>)> {
    let source = Source::Bytes { user_id, bytes: bytes.clone() };
    match (format::picture_kind(&bytes), format::document_kind(name, &bytes)) {
        (Some(kind), _) => {
            Ok((picture(execd, &source, name, kind, images::showable(bytes)).await?, None))
        }
        (None, Some(kind)) => {
            let image = pages(execd, &source, name, kind, &[page]).await?.pop();
            Ok((image.ok_or(Error::Internal)?, Some(page)))
        }
        (None, None) => Err(Error::Invalid(format!(
            "{} is not an image, a PDF or an office document.",
            quoted(name)
        ))),
    }
}

/// As it is if providers take it; otherwise upright, scaled down and as JPEG.
pub(super) async fn picture(
    execd: &Execd,
    source: &Source<'_>,
    name: &str,
    kind: &str,
    mut as_it_is: Option<Image>,
) -> Result<Image> {
    if let Some(image) = as_it_is.take_if(|image| images::suits_every_provider(image)) {
        return Ok(image);
    }
    let jpeg =
        helper::render(execd, source, &["picture", kind]).await.map_err(cannot("show", name));
    let converted =
        jpeg.and_then(|jpeg| images::showable(jpeg.into()).ok_or_else(|| too_detailed(name)));
    converted.or_else(|error| as_it_is.ok_or(error))
}

/// These pages, from 1, as they would be printed.
pub(super) async fn pages(
    execd: &Execd,
    source: &Source<'_>,
    name: &str,
    kind: &str,
    numbers: &[usize],
) -> Result<Vec<Image>> {
    let numbers: Vec<_> = numbers.iter().map(usize::to_string).collect();
    let mut job = vec!["pages", kind];
    job.extend(numbers.iter().map(String::as_str));
    let printed = helper::render(execd, source, &job).await;
    let mut printed = Bytes::from(printed.map_err(cannot("show", name))?);
    let mut next = || {
        let length = u32::from_be_bytes(*printed.first_chunk()?) as usize;
        let framed = (printed.len() >= 4 + length).then(|| printed.split_to(4 + length))?;
        images::showable(framed.slice(4..))
    };
    numbers.iter().map(|_| next().ok_or_else(|| too_detailed(name))).collect()
}

fn too_detailed(name: &str) -> Error {
    Error::TooLarge(format!("{name} gave no image that a model takes. Save it smaller."))
}
