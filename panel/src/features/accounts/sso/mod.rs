//! Single sign-on through one OpenID Connect provider: the code flow, with PKCE.

pub mod config;
mod flow;
mod identity;
mod provider;

pub use flow::{Callback, FLOW_LIFETIME_MS};
pub use identity::disconnect;
