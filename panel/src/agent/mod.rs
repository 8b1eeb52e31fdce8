//! The model at work: a `turn` takes each call through the `gate` to one of the `tools`, and
//! tells the chat in `events`.

pub mod computer;
pub mod events;
pub mod gate;
pub mod tools;
pub mod turn;
