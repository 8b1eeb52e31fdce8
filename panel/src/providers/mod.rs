//! Model providers.

mod conversation;

pub use conversation::*;
