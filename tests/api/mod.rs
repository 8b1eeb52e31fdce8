//! What people and scripts see of a running Bulkhead.

mod accounts;
mod assets;
mod chats;
mod context;
mod documents;
mod files;
mod gate;
mod mcp;
mod network;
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
mod web;
