//! The OpenAPI document, made from the routes.

use axum::extract::State;
use utoipa::PartialSchema;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ContentBuilder, OpenApi, Ref, RefOr, Required, ResponseBuilder, Server};
use utoipa_axum::routes;

use super::extract::Json;
use super::problem::Problem;
use super::{AppState, PREFIX, Routes};
use crate::agent::events::Event;
use crate::features::chats::Shelf;

#[derive(utoipa::OpenApi)]
#[openapi(info(title = "Bulkhead"), components(schemas(Problem, Event, Shelf)))]
struct Base;

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(document))
}

/// This document. Needs no login.
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Object)))]
async fn document(State(app): AppState) -> Json<OpenApi> {
    let mut document = openapi();
    document.servers = (!app.base().is_empty()).then(|| vec![Server::new(app.base())]);
    Json(document)
}

pub fn openapi() -> OpenApi {
    let mut document =
        <Base as utoipa::OpenApi>::openapi().merge_from(super::routes().into_openapi());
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
