//! Letters, slides, books and mail. Each becomes HTML, which is then read or converted.

mod html;

use std::fs;
use std::path::Path;

use anydoc::Format;
use anydoc::model::Asset;

use super::mail::{self, Attachment};
use super::problem::{Problem, Result};
use super::{mend, programs};

const OLD_CONTAINER: &[u8] = b"\xd0\xcf\x11\xe0";

#[derive(Default)]
pub struct Prose {
    html: String,
    pub attachments: Vec<Attachment>,
    asides: Vec<String>,
    images: Vec<Asset>,
}

impl Prose {
    pub fn read(file: &Path, kind: &str) -> Result<Self> {
        let bytes = fs::read(file)?;
        match kind {
            "eml" => mail::internet(&bytes),
            "msg" => mail::outlook(&bytes),
            "html" => Ok(Self { html: String::from_utf8_lossy(&bytes).into(), ..Self::default() }),
            // An Office file with a password is wrapped in the old formats' container.
            _ if bytes.starts_with(OLD_CONTAINER) && Format::from_bytes(&bytes).is_none() => {
                Err(Problem::locked_or_damaged())
            }
            _ => Self::office(&bytes, Format::from_bytes(&bytes).or(Format::from_extension(kind))),
        }
    }

    pub fn mail(html: String, attachments: Vec<Attachment>) -> Self {
        Self { html, attachments, ..Self::default() }
    }

    fn office(bytes: &[u8], format: Option<Format>) -> Result<Self> {
        let format = match format {
            Some(Format::Doc) => {
                return Self::office(&programs::modernised(bytes, "doc")?, Some(Format::Docx));
            }
            Some(Format::Ppt) => {
                return Self::office(&programs::modernised(bytes, "ppt")?, Some(Format::Pptx));
            }
            Some(format) => format,
            None => return Err(Problem::BadFile("It is not text or a document.".into())),
        };
        let (bytes, extras) = mend::document(bytes, format)?;
        let document = anydoc::to_document(&bytes, format).map_err(Problem::of_document)?;
        let quotes_are_notes = matches!(format, Format::Pptx | Format::Odp);
        Ok(Self {
            html: html::write(&document, &extras.inserts, quotes_are_notes),
            attachments: Vec::new(),
            asides: extras.asides,
            images: document.assets,
        })
    }

    pub fn markdown(&self) -> Result<String> {
        let page = dom_query::Document::from(self.html.as_str());
        let body = bulkhead_markup::markdown(&page.root());
        let body = body.map_err(|_| Problem::too_large("too many merged cells"))?;
        Ok(self.asides.iter().fold(body, |text, aside| text + &format!("\n\n[{aside}]")))
    }

    /// Writes the images to the working folder, and notes what the page lacks.
    pub fn export(self) -> Result<String> {
        for image in &self.images {
            fs::write(html::file_name(image), &image.bytes)?;
        }
        if !self.asides.is_empty() {
            eprintln!(
                "Page headers, footers and comments were left out. workspace_read shows them."
            );
        }
        for attachment in &self.attachments {
            eprintln!("The attachment {:?} was left out.", attachment.name);
        }
        Ok(self.html)
    }
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Plain text, in which a paragraph that is laid out with spaces keeps them.
pub fn plain_html(text: &str) -> String {
    let paragraph = |text: &str| match escaped(text.trim_matches('\n')) {
        text if text.trim().contains("   ") || text.contains('\t') => format!("<pre>{text}</pre>"),
        text => format!("<p>{}</p>", text.replace('\n', "<br>")),
    };
    text.replace("\r\n", "\n").split("\n\n").map(paragraph).collect()
}
