//! What admins may see of what others do, and what those others see of that.

pub mod csv;
pub mod log;
pub mod reading;
