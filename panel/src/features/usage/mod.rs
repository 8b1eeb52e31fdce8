//! What each person's model calls cost, and what they may spend it on.

mod admission;
mod embeddings;
mod ledger;
pub mod limits;
mod media;
mod meter;
pub mod model_caps;
pub mod models;

pub use admission::{admit, admit_api_call};
pub use embeddings::{Embeddings, Unembedded, embed};
pub use ledger::{Month, UsageReport, export, record, report};
pub use media::{make_image, transcribe};
pub use meter::Meter;
