//! What people work with. Each feature owns its tables and their SQL.

pub mod accounts;
pub mod branding;
pub mod chats;
pub mod computers;
pub mod core;
pub mod credentials;
pub mod documents;
pub mod live_access;
pub mod mcp;
pub mod memory;
pub mod model_api;
pub mod packages;
pub mod previews;
pub mod projects;
pub mod prompts;
pub mod providers;
pub mod schedules;
pub mod shares;
pub mod skills;
pub mod transcription;
pub mod usage;
pub mod web;
pub mod workspaces;
