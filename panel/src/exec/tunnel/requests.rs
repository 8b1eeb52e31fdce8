//! Reads which host a sandbox wants, from what it sent to its proxy or its name server.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use url::Url;

use crate::base::target::Target;

const MAX_HEAD_BYTES: u64 = 16 * 1024;
const MAX_NAME_BYTES: usize = 253;
const DNS_HEADER_BYTES: usize = 12;

#[derive(Debug, PartialEq)]
pub enum ProxyRequest {
    Connect(Target),
    /// A request for the proxy itself to make.
    Plain(Target),
}

/// Consumes the head and nothing after it.
pub async fn read_proxy_request(from: impl AsyncBufRead + Unpin) -> Option<ProxyRequest> {
    let mut lines = from.take(MAX_HEAD_BYTES).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let mut words = first.split(' ');
    let request = match (words.next()?, words.next()?) {
        ("CONNECT", place) => ProxyRequest::Connect(place.to_owned().try_into().ok()?),
        (_, address) => ProxyRequest::Plain(Target::of(&Url::parse(address).ok()?).ok()?),
    };
    let (ProxyRequest::Connect(target) | ProxyRequest::Plain(target)) = &request;
    is_plain(&target.host()).then_some(request)
}

/// The name in a DNS query, unless it asks about an address.
pub fn looked_up(query: &[u8]) -> Option<String> {
    let (mut rest, mut labels) = (query.get(DNS_HEADER_BYTES..)?, Vec::new());
    while let (length @ 1.., after) = rest.split_first().map(|(length, after)| (*length, after))? {
        let label;
        (label, rest) = after.split_at_checked(length.into())?;
        labels.push(str::from_utf8(label).ok()?);
    }
    let name = labels.join(".").to_ascii_lowercase();
    (is_plain(&name) && !name.ends_with("-addr.arpa") && !name.ends_with(".ip6.arpa"))
        .then_some(name)
}

/// These names reach logs, screens and models.
fn is_plain(host: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&host.len())
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-:".contains(&byte))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[tokio::test]
    async fn a_proxy_request_names_its_host_and_leaves_what_follows() {
        let target = |port| Target::new("a.test", port).unwrap();
        let mut sent = &b"CONNECT A.test:443 HTTP/1.1\r\nHost: b.test\r\n\r\nhello"[..];
        assert_eq!(read_proxy_request(&mut sent).await, Some(ProxyRequest::Connect(target(443))));
        assert_eq!(sent, b"hello");
        let plain = &b"GET http://a.test/x?y HTTP/1.1\n\n"[..];
        assert_eq!(read_proxy_request(plain).await, Some(ProxyRequest::Plain(target(80))));

        let endless = format!("CONNECT a.test:443 HTTP/1.1\r\n{}\r\n", "a: b\r\n".repeat(9999));
        for bad in ["", "CONNECT a.test:443", "GET / HTTP/1.1\r\n\r\n", &endless] {
            assert_eq!(read_proxy_request(bad.as_bytes()).await, None);
        }
    }

    #[test]
    fn a_query_gives_its_name() {
        let query = |name: &[u8]| looked_up(&[&[0; 12], name].concat());
        assert_eq!(query(b"\x02Db\x04test\0\0\x01\0\x01").as_deref(), Some("db.test"));
        for bad in [&b"\x02db"[..], b"\x09db\0", b"\0", b"\x02a\n\0", b"\x011\x07in-addr\x04arpa\0"]
        {
            assert_eq!(query(bad), None);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_datagram_gives_a_plain_name_or_none(rest in "[\\x00-\\x03a<\\n]{0,12}") {
            if let Some(name) = looked_up(&[&[0; 12], rest.as_bytes()].concat()) {
                prop_assert!(name.chars().all(|it| it == 'a' || it == '.'));
            }
        }
    }
}
