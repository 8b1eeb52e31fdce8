//! Office files in forms that a browser can show. The workspace is left as it is.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::download::{self, Binary};
use super::extract::{Json, Path, Query};
use super::files::{AsOf, FilePath};
use super::{AppState, Routes};
use crate::base::error::Result;
use crate::base::text;
use crate::features::documents::{File, Sheet};
use crate::features::workspaces::{Workspace, parse_path};

const MAX_PREVIEW_CHARS: usize = 200_000;

pub(super) fn routes() -> Routes {
    routes![preview_document, print_document]
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum DocumentPreview {
    /// Markdown. `cut` if there is more than 200,000 characters of it.
    Text {
        text: String,
        cut: bool,
    },
    Workbook {
        sheets: Vec<Sheet>,
    },
}

/// The contents of an office file or a PDF. 400 if it is neither, or is damaged.
#[utoipa::path(get, path = "/chats/{id}/preview/{*path}", params(AsOf), responses((status = 200, body = DocumentPreview)))]
async fn preview_document(
    State(app): AppState,
    workspace: Workspace,
    Path(file): Path<FilePath>,
    Query(query): Query<AsOf>,
) -> Result<Json<DocumentPreview>> {
    let (path, workspace) = (parse_path(&file.path)?, workspace.as_of(query.checkpoint));
    let file = File::open(&app.core.documents, &workspace, &path).await?;
    if let Some(sheets) = file.sheets().await? {
        return Ok(Json(DocumentPreview::Workbook { sheets }));
    }
    let document = file.document().await?;
    let text = text::first_page(&document.text, MAX_PREVIEW_CHARS);
    Ok(Json(DocumentPreview::Text { text: text.into(), cut: text.len() < document.text.len() }))
}

/// An office file as a PDF. 503 if that takes a program which the server lacks.
#[utoipa::path(get, path = "/chats/{id}/printed/{*path}", params(AsOf), responses((status = 200, body = Binary, content_type = "application/pdf")))]
async fn print_document(
    State(app): AppState,
    workspace: Workspace,
    Path(file): Path<FilePath>,
    Query(query): Query<AsOf>,
) -> Result<Response> {
    let (path, workspace) = (parse_path(&file.path)?, workspace.as_of(query.checkpoint));
    let pdf = File::open(&app.core.documents, &workspace, &path).await?.pdf().await?;
    Ok((download::file_headers(&format!("{}.pdf", path.name()), true), pdf).into_response())
}
