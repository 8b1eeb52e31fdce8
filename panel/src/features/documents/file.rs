//! One file of a workspace, read as what it is. Nothing here changes the workspace.

use std::sync::Arc;

use bulkhead_proto::WorkspacePath;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cache::Key;
use super::helper::{self, Source};
use super::{Document, Documents, cannot, format, looking, ocr};
use crate::base::error::{Error, Result};
use crate::features::chats::images;
use crate::features::providers::Image;
use crate::features::workspaces::Workspace;

const PREVIEW_ROWS: &str = "500";
const PREVIEW_COLUMNS: &str = "100";

pub struct File<'a> {
    documents: &'a Documents,
    pub(super) workspace: &'a Workspace,
    pub(super) path: &'a WorkspacePath,
    version: String,
    pub size: u64,
    pub contents: Contents,
}

#[derive(Clone, Copy)]
pub enum Contents {
    Picture(&'static str),
    Document(&'static str),
    /// Text, or something that nothing here can read.
    Other,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Sheet {
    pub name: String,
    /// The first 500 rows and 100 columns.
    pub rows: Vec<Vec<String>>,
    /// There is more than that.
    pub cut: bool,
}

impl<'a> File<'a> {
    pub async fn open(
        documents: &'a Documents,
        workspace: &'a Workspace,
        path: &'a WorkspacePath,
    ) -> Result<Self> {
        let mut opened = workspace.open(path, None, 0, Some(format::START_BYTES)).await?;
        let start = opened.collect().await?;
        let contents = (format::picture_kind(&start).map(Contents::Picture))
            .or_else(|| format::document_kind(path.name(), &start).map(Contents::Document))
            .unwrap_or(Contents::Other);
        Ok(Self {
            documents,
            workspace,
            path,
            version: opened.version,
            size: opened.size,
            contents,
        })
    }

    pub async fn picture(&self) -> Result<Image> {
        let Contents::Picture(kind) = self.contents else { return Err(self.is_not("an image")) };
        let mut as_it_is = None;
        if self.size <= images::MAX_BYTES {
            let mut opened = self.workspace.open(self.path, None, 0, Some(self.size)).await?;
            as_it_is = images::showable(opened.collect().await?.into());
        }
        let (execd, name) = (&self.documents.execd, self.path.as_str());
        looking::picture(execd, &self.source(), name, kind, as_it_is).await
    }

    pub async fn document(&self) -> Result<Arc<Document>> {
        let (kind, cache) = (self.document_kind()?, &self.documents.cache);
        let (chat, path) = (self.workspace.chat().id().to_owned(), self.path.to_string());
        let key = Key { chat, path, version: self.version.clone() };
        if let Some(document) = cache.get(&key) {
            return Ok(document);
        }
        let source = self.source();
        let document =
            Arc::new(super::read(&self.documents.execd, &source, &key.path, kind).await?);
        cache.insert(key, document.clone());
        Ok(document)
    }

    /// What OCR finds on these pages of a PDF, as a passage for each.
    pub async fn recognised(&self, numbers: &[usize]) -> Vec<String> {
        ocr::passages(
            ocr::pages(&self.documents.execd, &self.source(), numbers).await,
            numbers.len(),
        )
    }

    /// What OCR finds in a picture.
    pub async fn picture_text(&self) -> Result<String> {
        let Contents::Picture(kind) = self.contents else { return Err(self.is_not("an image")) };
        ocr::picture(&self.documents.execd, &self.source(), kind).await
    }

    /// These pages, from 1, as they would be printed.
    pub async fn page_images(&self, numbers: &[usize]) -> Result<Vec<Image>> {
        let (execd, kind) = (&self.documents.execd, self.document_kind()?);
        looking::pages(execd, &self.source(), self.path.as_str(), kind, numbers).await
    }

    pub async fn pdf(&self) -> Result<Bytes> {
        self.run(&["pdf", self.document_kind()?]).await
    }

    /// Those that are not hidden. `None` unless it is a workbook.
    pub async fn sheets(&self) -> Result<Option<Vec<Sheet>>> {
        let kind = self.document_kind()?;
        if !format::is_workbook(kind) {
            return Ok(None);
        }
        let (source, job) = (self.source(), ["sheets", PREVIEW_ROWS, PREVIEW_COLUMNS]);
        let sheets = helper::read(&self.documents.execd, &source, kind, &job).await;
        sheets.map_err(cannot("show", self.path.as_str()))
    }

    async fn run(&self, job: &[&str]) -> Result<Bytes> {
        let source = self.source();
        let printed = helper::render(&self.documents.execd, &source, job).await;
        Ok(printed.map_err(cannot("show", self.path.as_str()))?.into())
    }

    fn source(&self) -> Source<'a> {
        Source::File(self.workspace, self.path)
    }

    fn document_kind(&self) -> Result<&'static str> {
        match self.contents {
            Contents::Document(kind) => Ok(kind),
            _ => Err(self.is_not("a PDF or an office document")),
        }
    }

    fn is_not(&self, what: &str) -> Error {
        Error::Invalid(format!("{} is not {what}.", self.path))
    }
}
