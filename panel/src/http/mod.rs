//! Routes, extractors and the OpenAPI description.

pub mod assets;

pub fn openapi() -> utoipa::openapi::OpenApi {
    utoipa::openapi::OpenApi::default()
}
