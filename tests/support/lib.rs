//! What the tests share: the real daemons, a person at a browser, and a model that follows a script.
//!
//! The daemons are the binaries that cargo last built, and `cargo test --test integration` does not
//! build them: run `cargo build --workspace --bins` first, or use `tests/run`. They need root.
//!
//! ```ignore
//! let (instance, provider) = (Instance::start().await, FakeProvider::start().await);
//! let admin = instance.set_up().await;
//! admin.add_provider(&provider).await;
//! provider.push(Reply::new().text("Hello"));
//!
//! let chat = admin.new_chat().await;
//! let mut events = admin.events(&chat).await;
//! admin.say(&chat, "Hi").await;
//! assert_eq!(events.finish().await.data["status"], "completed");
//! assert_eq!(events.text(), "Hello");
//! ```
#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a fixture that fails fails its test")]

mod asker;
mod client;
mod company;
mod embedder;
mod events;
pub mod execd;
pub mod footprint;
mod forge;
mod index;
mod instance;
mod outsider;
mod peer;
mod preview;
mod process;
mod provider;
pub mod samples;
mod script;
mod seeded;
mod site;
mod socket;
mod wait;

pub use asker::{Asker, Outcome};
pub use client::{Client, PASSWORD, Response};
pub use company::{behind_tls, proxy_to};
pub use embedder::FakeEmbedder;
pub use events::{Event, Events};
pub use forge::Forge;
pub use index::Index;
pub use instance::{Daemon, Instance, Options, READY, open_folder};
pub use outsider::Outsider;
pub use peer::{account, as_account, connect_as, dialling_as};
pub use preview::Preview;
pub use process::{Process, binary};
pub use provider::{FakeProvider, MODEL, Recorded, SUMMARY, TITLE};
pub use script::{Reply, Step};
pub use seeded::{Seeded, at_length};
pub use site::{Site, assert_has};
pub use socket::Socket;
pub use wait::{PATIENCE, eventually, within};
