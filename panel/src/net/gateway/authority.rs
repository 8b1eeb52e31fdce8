//! The CA that only sandboxes trust. Its key is made at each start, and never leaves memory.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::base::error::{Error, Result};
use crate::net::egress::as_pem;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    certificate: String,
    /// By host. Only hosts that an admin or the operator named get here.
    acceptors: Mutex<HashMap<String, TlsAcceptor>>,
}

impl Authority {
    pub fn new() -> anyhow::Result<Self> {
        let mut own = CertificateParams::default();
        own.distinguished_name.push(DnType::CommonName, "Bulkhead gateway CA");
        own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate()?)?;
        Ok(Self { certificate: as_pem(issuer.der()), issuer, acceptors: Mutex::default() })
    }

    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    pub fn acceptor(&self, host: &str) -> Result<TlsAcceptor> {
        let mut acceptors = self.acceptors.lock();
        if let Some(known) = acceptors.get(host) {
            return Ok(known.clone());
        }
        let new = self.issue(host).map_err(Error::internal)?;
        Ok(acceptors.entry(host.into()).or_insert(new).clone())
    }

    fn issue(&self, host: &str) -> anyhow::Result<TlsAcceptor> {
        let (mut leaf, key) = (CertificateParams::new([host.to_owned()])?, KeyPair::generate()?);
        leaf.distinguished_name.push(DnType::CommonName, "Bulkhead gateway");
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 insists on it.
        leaf.use_authority_key_identifier_extension = true;
        let chain = vec![leaf.signed_by(&key, &self.issuer)?.der().clone()];
        let mut config =
            ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
                .with_safe_default_protocol_versions()?
                .with_no_client_auth()
                .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}
