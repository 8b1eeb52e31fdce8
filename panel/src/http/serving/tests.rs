//! A server with room for eight connections, of which a user can have two.

use axum::body::Body;
use axum::extract::{Path, Request};
use axum::middleware::{Next, from_fn};
use axum::routing::{get, post};
use futures_util::stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::*;
use crate::base::error::{Error, Result};
use crate::http::{admission, extract};

const SHORT: Duration = Duration::from_millis(300);
const LONG: Duration = Duration::from_secs(60);

async fn start(head_patience: Duration, body_patience: Duration) -> SocketAddr {
    let endless = async |Path(user): Path<String>| {
        admission::claim(&user).map(|()| Body::from_stream(stream::pending::<Result<String>>()))
    };
    let upgrade = async |Path(user): Path<String>, request: Request| {
        admission::claim(&user)?;
        tokio::spawn(async {
            let mut socket = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
            socket.read_to_end(&mut Vec::new()).await
        });
        Ok::<_, Error>(StatusCode::SWITCHING_PROTOCOLS)
    };
    let router = Router::new()
        .route("/", post(async |request| extract::whole(request, "Too large").await.map(drop)))
        .route("/endless/{user}", get(endless))
        .route("/upgrade/{user}", get(upgrade))
        .layer(from_fn(|request, next: Next| admission::scope(request, |it| next.run(it))));
    let server = Server::new(router, Admission::new(16), CancellationToken::new());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(Server { head_patience, body_patience, ..server }.serve(listener));
    address
}

async fn send(to: SocketAddr, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(to).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

async fn status(stream: &mut TcpStream) -> u16 {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(timeout(LONG / 2, stream.read_u8()).await.unwrap().unwrap());
    }
    String::from_utf8_lossy(&head[9..12]).parse().unwrap()
}

async fn open(to: SocketAddr, path: &str) -> (u16, TcpStream) {
    let head = format!("GET {path} HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: any\r\n\r\n");
    let mut stream = send(to, &head).await;
    (status(&mut stream).await, stream)
}

async fn assert_closes(stream: &mut TcpStream) {
    assert!(timeout(LONG / 2, stream.read_to_end(&mut Vec::new())).await.is_ok());
}

fn is_open(stream: &TcpStream) -> bool {
    stream.try_read(&mut [0]).is_err_and(|it| it.kind() == std::io::ErrorKind::WouldBlock)
}

#[tokio::test]
async fn a_slow_head_and_an_idle_connection_are_closed_but_no_quiet_stream() {
    let to = start(SHORT, SHORT).await;
    let quiet = [open(to, "/endless/ada").await, open(to, "/upgrade/ada").await];
    for text in ["", "GET / HTTP/1.1\r\nHost", "GET /none HTTP/1.1\r\n\r\n"] {
        assert_closes(&mut send(to, text).await).await;
    }
    assert_eq!(quiet.each_ref().map(|it| (it.0, is_open(&it.1))), [(200, true), (101, true)]);
}

#[tokio::test]
async fn a_body_that_stalls_or_trickles_is_refused() {
    let to = start(LONG, SHORT).await;
    let head = "POST / HTTP/1.1\r\nContent-Length: 100\r\n\r\n";
    assert_eq!(status(&mut send(to, head).await).await, 400);

    let mut trickling = send(to, head).await;
    while is_open(&trickling) && trickling.write_u8(b' ').await.is_ok() {
        sleep(SHORT / 10).await;
    }
    let mut answer = String::new();
    let _ = trickling.read_to_string(&mut answer).await;
    assert!(answer.contains(" 400 "), "{answer}");
    assert_eq!(status(&mut send(to, &format!("{head}{:100}", "")).await).await, 200);
}

#[tokio::test]
async fn a_user_has_a_share_of_the_connections_and_spare_ones_make_room() {
    let to = start(LONG, LONG).await;
    let (stream, socket) = (open(to, "/endless/ada").await.1, open(to, "/upgrade/ada").await.1);
    let (refusal, mut oldest_spare) = open(to, "/endless/ada").await;
    assert_eq!(refusal, 429);

    let mut strangers = Vec::new();
    for _ in 0..20 {
        strangers.push(send(to, "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n").await);
    }
    assert_eq!(open(to, "/endless/bob").await.0, 200);
    assert_closes(&mut oldest_spare).await;
    assert_closes(&mut strangers[0]).await;
    assert!(is_open(&stream) && is_open(&socket));

    drop(socket);
    let room = async { while open(to, "/endless/ada").await.0 != 200 {} };
    timeout(LONG / 2, room).await.unwrap();
}
