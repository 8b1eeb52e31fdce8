//! Every test that drives the real daemons, in one binary so that it is linked once.
#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a helper that fails fails its test")]

mod api;
mod containment;
mod execd;
mod faults;
mod formats;
mod layout;
