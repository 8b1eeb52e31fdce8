//! Every byte that leaves the host passes through here.

pub mod egress;
pub mod gateway;
