//! Whose work the running task is. It decides whose share the work uses, and never what is allowed.

use std::sync::{Arc, OnceLock};

tokio::task_local! {
    static USER: OnceLock<Arc<str>>;
}

/// For a request, whose user becomes known on the way.
pub fn for_caller<F: Future>(work: F) -> impl Future<Output = F::Output> {
    USER.scope(OnceLock::new(), work)
}

pub fn for_user<F: Future>(user_id: &str, work: F) -> impl Future<Output = F::Output> + use<F> {
    USER.scope(OnceLock::from(Arc::from(user_id)), work)
}

pub fn note_caller(user_id: &str) {
    let _ = USER.try_with(|user| user.set(user_id.into()));
}

/// `None` for the site's own work, and before a caller is known.
pub fn user() -> Option<Arc<str>> {
    USER.try_with(|user| user.get().cloned()).ok().flatten()
}
