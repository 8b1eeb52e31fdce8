//! The operator's certificates, with the panel confined as usual.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use bulkhead_tests::{Asker, Options, Site, assert_has, open_folder};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Website, fetch_typed};

/// Makes `ca.pem` in the folder, and serves the site over TLS as 127.0.0.1. Returns the port.
async fn behind_tls(web: &Website, folder: &Path) -> u16 {
    for rest in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let words = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {rest}");
        let made = Command::new("openssl").args(words.split(' ')).current_dir(folder).output();
        assert!(made.as_ref().unwrap().status.success(), "{made:?}");
    }
    let certificate = CertificateDer::from_pem_file(folder.join("site.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("site.key")).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = TlsAcceptor::from(Arc::new(config.with_single_cert(vec![certificate], key).unwrap()));

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, host) = (listener.local_addr().unwrap().port(), web.host.clone());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let Ok(mut outer) = tls.accept(stream).await else { continue };
            let mut inner = TcpStream::connect(&host).await.unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut outer, &mut inner).await },
            );
        }
    });
    port
}

#[tokio::test]
async fn a_company_certificate_is_trusted_only_once_the_operator_names_it() {
    let (web, folder) = (Website::start().await, open_folder());
    let port = behind_tls(&web, folder.path()).await;
    web.serve("/search", "application/json", r#"{"results": []}"#);
    let named = format!("[outbound]\nca_file = {:?}", folder.path().join("ca.pem"));
    for (panel_toml, trusted) in [(None, false), (Some(named), true)] {
        let site = Site::start_with(Options { panel_toml, ..Options::default() }).await;
        let hosts = [format!("127.0.0.1:{port}"), format!("localhost:{port}")];
        site.admin
            .change_settings(json!({ "web": { "enabled": true, "private_hosts": hosts } }))
            .await;
        let chat = site.admin.new_chat().await;
        let [right, wrong_name] = hosts.map(|host| format!("https://{host}/"));

        let fetched = fetch_typed(&site, Asker::Main, &chat, &right).await;
        assert_has(&fetched["output"], if trusted { "A small page" } else { "certificate" });
        assert_has(
            &fetch_typed(&site, Asker::Main, &chat, &wrong_name).await["output"],
            "certificate",
        );
        let engine = json!({ "kind": "searxng", "base_url": right });
        assert_eq!(
            site.admin.post("/admin/search-engine/test", engine).await.status == 200,
            trusted
        );
    }
}
