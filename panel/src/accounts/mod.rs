//! People, their passwords and their logins.

pub mod logins;
mod password;
mod users;

pub use password::{Hasher, PasswordHash};
pub use users::{Audience, Preferences, User, any_exist, authenticate, change_password, list};
