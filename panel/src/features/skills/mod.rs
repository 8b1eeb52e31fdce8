//! Skills in the open `SKILL.md` format: instructions, reference files and scripts that admins keep.
//!
//! The database holds their files. A sandbox is shown copies of those that its user may use.

pub mod archive;
mod edition;
pub mod import;
mod manifest;
pub mod sandbox;
mod shipped;
pub mod store;
mod usable;

pub use edition::{MAX_BYTES, too_large};
pub use manifest::{MANIFEST, Manifest};
pub use shipped::install_shipped;
pub use usable::{ChatSkills, UsableSkill, bundles_by_name, prompt_section};
