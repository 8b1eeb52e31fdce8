//! The baseline for moving bytes: one nginx process that relays `/v1` and stores `/files`.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use bulkhead_tests::{Process, eventually, open_folder};
use tempfile::TempDir;

pub struct Nginx {
    pub process: Process,
    pub url: String,
    _folder: TempDir,
}

impl Nginx {
    pub async fn start(upstream: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let folder = open_folder();
        let config = format!(
            "daemon off; master_process off; user root; pid nginx.pid; events {{ worker_connections 8192; }}
             http {{
               access_log off; sendfile on; client_max_body_size 0; client_body_temp_path staging;
               server {{
                 listen {address};
                 location /v1 {{ proxy_pass {upstream}; proxy_http_version 1.1; proxy_buffering off; }}
                 location /files {{ root .; dav_methods PUT; create_full_put_path on; }}
               }}
             }}"
        );
        fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let mut command = Command::new("/usr/sbin/nginx");
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        let process = Process::spawn(&mut command);
        eventually("nginx", async || tokio::net::TcpStream::connect(address).await.ok()).await;
        Self { process, url: format!("http://{address}"), _folder: folder }
    }
}
