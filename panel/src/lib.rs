//! The panel: the web server, the database and the agent loop. It never starts a program.
#![forbid(unsafe_code)]

pub mod accounts;
pub mod audit;
pub mod bundles;
pub mod chats;
pub mod clock;
pub mod config;
pub mod confine;
pub mod core;
pub mod db;
pub mod documents;
pub mod egress;
pub mod error;
pub mod execd;
pub mod fulltext;
pub mod gate;
pub mod http;
pub mod mcp;
pub mod packages;
pub mod patch;
pub mod projects;
pub mod providers;
pub mod random;
pub mod rescue;
pub mod research;
pub mod sandbox;
pub mod sandboxes;
pub mod secrets;
pub mod server;
pub mod settings;
pub mod skills;
pub mod text;
pub mod tools;
pub mod turn;
pub mod up;
pub mod workspaces;
