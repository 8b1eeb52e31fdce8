//! What people and scripts see of a running Bulkhead.

mod assets;
mod providers;
mod up;
