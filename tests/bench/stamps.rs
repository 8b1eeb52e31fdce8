//! Each chunk's text is the time at which it was due, so its reader can tell how late it is.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::timing::Samples;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn stamp(due: Instant) -> String {
    format!("@{}; ", due.saturating_duration_since(*EPOCH).as_micros())
}

/// Reads a response without parsing it, which leaves the two cores to what is being measured.
pub struct Reader {
    connection: TcpStream,
    /// The microseconds of a stamp whose end has not arrived.
    partial: Option<u64>,
}

impl Reader {
    /// `request` is all of an HTTP request, and `url` says where to send it.
    pub async fn send(url: &str, request: &str) -> Self {
        LazyLock::force(&EPOCH);
        let mut connection = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
        connection.write_all(request.as_bytes()).await.unwrap();
        let mut status = [0; 12];
        connection.read_exact(&mut status).await.unwrap();
        assert_eq!(String::from_utf8_lossy(&status), "HTTP/1.1 200");
        Self { connection, partial: None }
    }

    /// The delays of the next `count` chunks. Fails if one is lost.
    pub async fn delays(&mut self, count: usize) -> Samples {
        let (mut delays, mut buffer) = (Samples::default(), vec![0; 16 * 1024]);
        while delays.count() < count {
            let length = self.connection.read(&mut buffer).await.unwrap();
            assert!(length > 0, "the stream ended after {} of {count} chunks", delays.count());
            let now = EPOCH.elapsed();
            for &byte in &buffer[..length] {
                self.partial = match (self.partial, byte) {
                    (_, b'@') => Some(0),
                    (Some(micros), b'0'..=b'9') => Some(micros * 10 + u64::from(byte - b'0')),
                    (Some(micros), b';') => {
                        delays.push(now.saturating_sub(Duration::from_micros(micros)));
                        None
                    }
                    _ => None,
                };
            }
        }
        delays
    }
}
