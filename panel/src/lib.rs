//! The panel: the web server, the database and the agent loop.
//! The server never starts a program; only the operator's subcommands do.
#![forbid(unsafe_code)]

pub mod accounts;
pub mod audit;
pub mod backup;
pub mod bundles;
pub mod chats;
pub mod chunks;
pub mod clock;
pub mod config;
pub mod confine;
pub mod core;
pub mod db;
pub mod digest;
pub mod documents;
pub mod egress;
pub mod error;
pub mod execd;
pub mod fields;
pub mod fulltext;
pub mod gate;
pub mod http;
pub mod import;
pub mod logging;
pub mod mcp;
pub mod metrics;
pub mod notify;
pub mod oversight;
pub mod packages;
pub mod patch;
pub mod projects;
pub mod providers;
pub mod random;
pub mod rescue;
pub mod research;
pub mod sandboxes;
pub mod secrets;
pub mod server;
pub mod settings;
pub mod skills;
pub mod text;
pub mod tools;
pub mod turn;
pub mod up;
pub mod usage;
pub mod workspaces;
