//! Turns the facts that execd reports into sentences for people and models.
//!
//! The panel and `bulkheadctl` use it, so that both say the same. The exec daemon does not.
#![forbid(unsafe_code)]

mod doctor;
mod run;

pub use doctor::Finding;
pub use run::Adviser;
