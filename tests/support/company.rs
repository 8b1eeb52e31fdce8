//! What a company puts in front of its servers: its own CA, and a proxy.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Makes `ca.pem` in the folder, and serves `host` over TLS as 127.0.0.1 and company.test. Returns the port.
pub async fn behind_tls(host: &str, folder: &Path) -> u16 {
    for rest in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1,DNS:company.test -addext basicConstraints=CA:FALSE",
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
    let (port, host) = (listener.local_addr().unwrap().port(), host.to_owned());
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

/// A proxy that leads company.test to this port on loopback, and nothing else anywhere.
pub async fn proxy_to(port: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (mut outer, mut head) = (BufReader::new(stream), String::new());
            while outer.read_line(&mut head).await.unwrap() > "\r\n".len() {}
            if head.starts_with("CONNECT company.test:443 ") {
                let mut inner = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
                outer.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
                tokio::spawn(
                    async move { tokio::io::copy_bidirectional(&mut outer, &mut inner).await },
                );
            }
        }
    });
    address
}
