//! What people and scripts see of a running Bulkhead.

mod assets;
mod chats;
mod context;
mod files;
mod gate;
mod projects;
mod providers;
mod session;
mod subagents;
mod turns;
mod up;
mod web;
