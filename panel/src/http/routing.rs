//! A table of routes, from which both the router and the OpenAPI document are made.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{MethodFilter, MethodRouter};
use utoipa::openapi::{HttpMethod, OpenApi};

use super::App;

#[derive(Default)]
pub struct Routes {
    pub router: Router<Arc<App>>,
    /// Called only when the document is asked for, since making it takes several megabytes.
    pub descriptions: Vec<fn() -> OpenApi>,
}

/// Each handler is served where its `#[utoipa::path]` says.
macro_rules! routes {
    ($($handler:ident),+ $(,)?) => {{
        #[derive(utoipa::OpenApi)]
        #[openapi(paths($($handler),+))]
        struct Described;

        let descriptions = vec![<Described as utoipa::OpenApi>::openapi as fn() -> _];
        $crate::http::Routes { router: axum::Router::new(), descriptions }
            $(.serve::<pastey::paste!([<__path_ $handler>])>(|it| axum::routing::on(it, $handler)))+
    }};
}

impl Routes {
    pub fn serve<P: utoipa::Path>(self, on: fn(MethodFilter) -> MethodRouter<Arc<App>>) -> Self {
        let add = |router: Router<_>, method| router.route(&P::path(), on(filter(method)));
        Self { router: P::methods().into_iter().fold(self.router, add), ..self }
    }

    pub fn with_bodies_up_to(self, bytes: usize) -> Self {
        Self { router: self.router.layer(DefaultBodyLimit::max(bytes)), ..self }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.descriptions.extend(other.descriptions);
        Self { router: self.router.merge(other.router), ..self }
    }
}

fn filter(method: HttpMethod) -> MethodFilter {
    match method {
        HttpMethod::Get => MethodFilter::GET,
        HttpMethod::Head => MethodFilter::HEAD,
        HttpMethod::Post => MethodFilter::POST,
        HttpMethod::Put => MethodFilter::PUT,
        HttpMethod::Patch => MethodFilter::PATCH,
        HttpMethod::Delete => MethodFilter::DELETE,
        HttpMethod::Options => MethodFilter::OPTIONS,
        HttpMethod::Trace => MethodFilter::TRACE,
    }
}
