//! Running a site: what works across features, for its operator and its admins.

pub mod account_deletion;
pub mod backup;
pub mod computers;
pub mod config;
pub mod confine;
pub mod import;
pub mod logging;
pub mod metrics;
pub mod notify;
pub mod oversight;
pub mod rescue;
pub mod retention;
pub mod scheduling;
pub mod scratch;
pub mod self_check;
pub mod shared_chats;
pub mod site_storage;
pub mod terminals;
pub mod up;
