//! The panel: the web server, the database and the agent loop.
//! The server never starts a program; only the operator's subcommands do.
//!
//! The folders are layers, and imports point down this list.
#![forbid(unsafe_code)]

pub mod server;

pub mod http;

pub mod ops;

pub mod agent;

pub mod features;

pub mod exec;

pub mod net;

pub mod store;

pub mod base;
