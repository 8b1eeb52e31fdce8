//! Small things that every layer uses. None of them knows of the database or the network.

pub mod acting;
pub mod chunks;
pub mod clock;
pub mod counter;
pub mod cpu;
pub mod csv;
pub mod digest;
pub mod error;
pub mod fields;
pub mod folding;
pub mod patch;
pub mod pattern;
pub mod random;
pub mod shares;
pub mod site;
pub mod stretch;
pub mod target;
pub mod text;
