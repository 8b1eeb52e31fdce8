//! The database, and what every feature keeps in it: secrets, settings and the audit trail.

pub mod audit;
pub mod credentials;
pub mod db;
pub mod fulltext;
pub mod names;
pub mod secrets;
pub mod settings;
pub mod spool;
