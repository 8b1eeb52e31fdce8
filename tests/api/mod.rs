//! What people and scripts see of a running Bulkhead.

mod accounts;
mod archives;
mod assets;
mod canaries;
mod chats;
mod context;
mod documents;
mod files;
mod gate;
mod import;
mod mcp;
mod network;
mod operating;
mod oversight;
mod packages;
mod projects;
mod providers;
mod routes;
mod session;
mod shipped_skills;
mod skills;
mod subagents;
mod turns;
mod up;
mod usage;
mod web;
