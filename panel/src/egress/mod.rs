//! The panel's way out to the network.

use std::time::Duration;

use anyhow::Context;
use reqwest::{Client, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Egress {
    configured: Client,
}

impl Egress {
    pub fn new() -> anyhow::Result<Self> {
        let configured = Client::builder()
            .user_agent(concat!("Bulkhead/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .no_proxy()
            .build()
            .context("cannot set up HTTPS; check that the ca-certificates package is installed")?;
        Ok(Self { configured })
    }

    /// For addresses that an admin configured, which may be private.
    /// It follows no redirect, so a credential reaches that address only.
    pub fn configured(&self) -> &Client {
        &self.configured
    }
}
