//! What every layer uses: the settings, errors, threads, and safe access to files.

pub mod config;
pub mod error;
pub mod scratch;
pub mod sys;
pub mod threads;
pub mod tree;
