//! Address rules are checked with made-up lookups; connections go to servers that a test started.

use std::io::{self, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::*;
use crate::base::error::{Error, Result};

const BOUNDS: Bounds = Bounds { time: Duration::from_secs(60), bytes: 1 << 20 };
const HELLO: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello";
const TUNNEL_OPEN: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";

/// Gives each answer once, in order, whatever the name.
struct Answers(Mutex<Vec<&'static str>>);

impl Resolver for Answers {
    fn resolve<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        let answer = self.0.lock().pop().ok_or(io::ErrorKind::NotFound);
        Box::pin(async move { Ok(answer?.split(' ').map(|one| one.parse().unwrap()).collect()) })
    }

    fn own_addresses(&self) -> io::Result<Vec<IpAddr>> {
        Ok(vec!["11.0.0.1".parse().unwrap(), "2a00::1".parse().unwrap()])
    }
}

fn guarded(outbound: &Outbound, answers: &[&'static str], listed: &[String]) -> Guarded {
    let answers = Answers(Mutex::new(answers.iter().rev().copied().collect()));
    let listed = listed.iter().map(|host| Target::try_from(host.clone()).unwrap()).collect();
    Egress::open(outbound, Arc::new(answers)).unwrap().guarded(listed)
}

/// On each connection, answers one request head after another with `replies`, then stays silent.
async fn server(replies: &[&[u8]]) -> (u16, Arc<Mutex<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, heard) = (listener.local_addr().unwrap().port(), Arc::<Mutex<String>>::default());
    let (replies, log) = (Vec::from_iter(replies.iter().map(|it| it.to_vec())), heard.clone());
    tokio::spawn(async move {
        let mut open = Vec::new();
        loop {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            for reply in &replies {
                let mut head = String::new();
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                log.lock().push_str(&head);
                let _ = stream.write_all(reply).await;
            }
            open.push(stream);
        }
    });
    (port, heard)
}

async fn get(guarded: &Guarded, url: &str, bounds: Bounds) -> Result<bytes::Bytes> {
    Ok(guarded.get(url.parse().unwrap(), "*/*", bounds, |_, _| true).await?.response.into_body())
}

/// Fetches from a listed server that answers with `reply`.
async fn get_reply(reply: &[u8], bounds: Bounds) -> Result<bytes::Bytes> {
    let site = format!("127.0.0.1:{}", server(&[reply]).await.0);
    get(
        &guarded(&Outbound::default(), &[], std::slice::from_ref(&site)),
        &format!("http://{site}"),
        bounds,
    )
    .await
}

#[tokio::test]
async fn a_name_is_refused_if_any_of_its_addresses_is_not_public() {
    let guarded = guarded(&Outbound::default(), &["8.8.8.8", "8.8.8.8 10.0.0.1", "::1"], &[]);
    let target = Target::new("site.test", 443).unwrap();
    assert_eq!(guarded.judge(&target).await.unwrap(), ["8.8.8.8:443".parse().unwrap()]);
    for _ in 0..2 {
        assert!(matches!(guarded.judge(&target).await, Err(Error::Forbidden(_))));
    }
}

#[tokio::test]
async fn the_machines_own_addresses_are_not_public_unless_listed() {
    let answers = ["11.0.0.1", "11.0.0.2 2a00::1", "::ffff:11.0.0.1", "11.0.0.2", "11.0.0.1"];
    let guarded = guarded(&Outbound::default(), &answers, &["site.test:80".into()]);
    let judge = async |port| guarded.judge(&Target::new("site.test", port).unwrap()).await;
    for _ in 0..3 {
        assert!(judge(443).await.unwrap_err().to_string().contains("an address of this machine"));
    }
    assert!(judge(443).await.is_ok() && judge(80).await.is_ok());
}

#[tokio::test]
async fn listing_a_host_opens_that_name_and_port_only() {
    let listed = ["wiki.test:443".into(), "10.0.0.1:443".into()];
    let guarded = guarded(&Outbound::default(), &["10.0.0.1"; 3], &listed);
    assert!(guarded.judge(&Target::new("WIKI.test", 443).unwrap()).await.is_ok());
    for (host, port) in [("wiki.test", 22), ("alias.test", 443), ("0xa000002", 443)] {
        let judged = guarded.judge(&Target::new(host, port).unwrap()).await;
        assert!(matches!(judged, Err(Error::Forbidden(_))), "{host}:{port}");
    }
}

#[tokio::test]
async fn it_connects_to_the_address_that_it_checked_without_a_second_lookup() {
    let (port, heard) = server(&[HELLO]).await;
    let guarded = guarded(&Outbound::default(), &["127.0.0.1"], &[format!("site.test:{port}")]);
    let body = get(&guarded, &format!("http://site.test:{port}/a?b#c"), BOUNDS).await.unwrap();
    assert_eq!(body, "hello");
    assert!(heard.lock().starts_with("GET /a?b HTTP/1.1"));
    assert!(heard.lock().contains(&format!("host: site.test:{port}")));
}

#[tokio::test]
async fn each_redirect_is_checked_again() {
    let (unlisted, heard) = server(&[HELLO]).await;
    let moved =
        |to: &str| format!("HTTP/1.1 302 Found\r\nlocation: {to}\r\ncontent-length: 0\r\n\r\n");
    let refused =
        get_reply(moved(&format!("http://127.0.0.1:{unlisted}")).as_bytes(), BOUNDS).await;
    assert!(matches!(refused, Err(Error::Forbidden(_))));
    assert_eq!(*heard.lock(), "");

    let endless = get_reply(moved("/again").as_bytes(), BOUNDS).await.unwrap_err();
    assert!(endless.to_string().contains("more than 10 times"));
}

#[tokio::test]
async fn size_is_bounded_after_decompression() {
    for (size, fits) in [(BOUNDS.bytes, true), (BOUNDS.bytes + 1, false)] {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&vec![b'a'; size]).unwrap();
        let packed = packer.finish().unwrap();
        let length = packed.len();
        let head = format!(
            "HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\ncontent-length: {length}\r\n\r\n"
        );
        match get_reply(&[head.as_bytes(), &packed].concat(), BOUNDS).await {
            Ok(body) => assert!(fits && body.len() == size),
            Err(error) => assert!(!fits && matches!(error, Error::TooLarge(_))),
        }
    }
    let unannounced = [TUNNEL_OPEN, &vec![b'a'; BOUNDS.bytes + 1]].concat();
    assert!(matches!(get_reply(&unannounced, BOUNDS).await, Err(Error::TooLarge(_))));
}

#[tokio::test]
async fn a_body_that_never_ends_runs_out_of_time() {
    let bounds = Bounds { time: Duration::from_millis(200), ..BOUNDS };
    let error = get_reply(&HELLO[..HELLO.len() - 1], bounds).await.unwrap_err();
    assert!(error.to_string().contains("did not finish"), "{error}");
}

#[tokio::test]
async fn a_proxy_is_asked_for_the_checked_address() {
    let (port, heard) = server(&[TUNNEL_OPEN]).await;
    let proxy = Some(format!("http://me:pw@127.0.0.1:{port}"));
    let outbound = Outbound { proxy, ..Outbound::default() };
    let trusting = Outbound { proxy_resolves: true, ..outbound.clone() };
    let target = Target::new("site.test", 443).unwrap();
    let asked_for = async |outbound, answers: &[&'static str]| match guarded(outbound, answers, &[])
        .routes(&target)
        .await
        .ok()?
        .pop()
    {
        Some(dial::Route::Proxied(via, to)) => Some((via, to)),
        _ => panic!("the proxy was passed by"),
    };
    assert_eq!(asked_for(&outbound, &["8.8.8.8"]).await.unwrap().1, "8.8.8.8:443");
    assert!(asked_for(&outbound, &[]).await.is_none());
    assert!(asked_for(&trusting, &["10.0.0.1"]).await.is_none());

    let (via, to) = asked_for(&trusting, &[]).await.unwrap();
    proxy::tunnel(&via, &to).await.unwrap();
    assert!(heard.lock().starts_with("CONNECT site.test:443 "));
    assert!(heard.lock().contains("Basic bWU6cHc="));
}

#[tokio::test]
async fn configured_addresses_use_the_proxy_unless_they_are_local() {
    let ((proxy, heard), (local, _)) = (server(&[HELLO]).await, server(&[HELLO]).await);
    let outbound = Outbound { proxy: Some(format!("127.0.0.1:{proxy}")), ..Outbound::default() };
    let client = guarded(&outbound, &[], &[]).egress.configured;
    client.get(format!("http://127.0.0.1:{local}")).send().await.unwrap();
    assert_eq!(*heard.lock(), "");
    client.get("http://provider.test/v1").send().await.unwrap();
    assert!(heard.lock().starts_with("GET http://provider.test/v1 "));
}

#[test]
fn an_unusable_proxy_is_refused_without_repeating_its_password() {
    let outbound = Outbound { proxy: Some("socks5://me:pw@proxy".into()), ..Outbound::default() };
    let error = format!("{:#}", Proxy::of(&outbound).err().unwrap());
    assert!(error.contains("http://proxy.example.com:3128") && !error.contains("pw"), "{error}");
}

#[test]
fn proxy_variables_count_in_either_case() {
    let with = |variables: &[(&str, &str)]| {
        let look_up = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
        Outbound::default().or_variables(look_up)
    };
    let lower = with(&[("HTTPS_PROXY", ""), ("https_proxy", "lower"), ("no_proxy", "inside")]);
    assert_eq!((lower.proxy.unwrap(), lower.no_proxy), ("lower".into(), vec!["inside".into()]));
    assert_eq!(with(&[("https_proxy", "lower"), ("HTTPS_PROXY", "upper")]).proxy.unwrap(), "upper");
}
