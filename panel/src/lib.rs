//! The panel: the web server, the database and the agent loop. It never starts a program.
#![forbid(unsafe_code)]

pub mod clock;
pub mod config;
pub mod confine;
pub mod db;
pub mod egress;
pub mod error;
pub mod http;
pub mod providers;
pub mod random;
pub mod secrets;
pub mod server;
pub mod up;
