//! The OpenAPI document, made from the routes.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use utoipa::PartialSchema;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ContentBuilder, OpenApi, Ref, RefOr, Required, ResponseBuilder, Server};

use super::problem::Problem;
use super::{AppState, PREFIX, Routes};
use crate::agent::events::Event;
use crate::base::error::{Error, Result};
use crate::features::chats::Shelf;

#[derive(utoipa::OpenApi)]
#[openapi(info(title = "Bulkhead"), components(schemas(Problem, Event, Shelf)))]
struct Base;

pub(super) fn routes() -> Routes {
    routes![document]
}

/// This document. Needs no login.
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Object)))]
async fn document(State(app): AppState) -> Result<Response> {
    // Made once, since anyone may ask for it.
    static DOCUMENT: OnceCell<String> = OnceCell::const_new();
    let write = move || {
        let mut document = openapi();
        document.servers = (!app.base().is_empty()).then(|| vec![Server::new(app.base())]);
        Ok::<_, Error>(document.to_json()?)
    };
    let document = DOCUMENT.get_or_try_init(async || spawn_blocking(write).await?).await?;
    Ok(([(CONTENT_TYPE, "application/json")], document.as_str()).into_response())
}

pub fn openapi() -> OpenApi {
    let mut document = <Base as utoipa::OpenApi>::openapi();
    super::routes().descriptions.into_iter().for_each(|describe| document.merge(describe()));
    document.info.license = None;
    for (route, mut item) in std::mem::take(&mut document.paths.paths) {
        // axum writes a parameter that may contain slashes as {*name}.
        let path = format!("{PREFIX}{}", route.replace("{*", "{"));
        let operations =
            [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete];
        operations.into_iter().flatten().for_each(|operation| complete(&path, operation));
        document.paths.paths.insert(path, item);
    }
    document
}

/// Adds what every operation has: the path parameters that extractors read, and errors.
fn complete(path: &str, operation: &mut Operation) {
    let parameters = operation.parameters.get_or_insert_default();
    for name in path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
        if !parameters.iter().any(|known| matches!(known, RefOr::T(known) if known.name == name)) {
            let parameter = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path);
            parameters.push(
                parameter.required(Required::True).schema(Some(String::schema())).build().into(),
            );
        }
    }
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let response =
        ResponseBuilder::new().description("An error").content("application/problem+json", problem);
    operation.responses.responses.insert("default".into(), response.build().into());
    operation.tags = None;
}
