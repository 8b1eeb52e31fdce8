//! A model server that costs next to nothing: a prompt that ends in `chunks=N` gets N stamps, and
//! one that ends in `calls=N` gets N rounds that each run `true`.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

use crate::stamps::stamp;

pub const CHUNKS_PER_SECOND: u32 = 50;
const ORDER: &str = "chunks=";
const CALLS: &str = "calls=";
const HEAD: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

/// When the last call was sent, and how long after each the next request had arrived.
static GAPS: Mutex<(Option<Instant>, Vec<Duration>)> = Mutex::new((None, Vec::new()));

/// Returns `http://127.0.0.1:PORT`.
pub fn start() -> String {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(4096).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(serve(connection));
        }
    });
    url
}

pub fn prompt(chunks: usize) -> String {
    format!("{ORDER}{chunks}")
}

pub fn calls(count: usize) -> String {
    format!("{CALLS}{count}")
}

/// Of the one turn since this was last called.
pub fn take_gaps() -> Vec<Duration> {
    std::mem::take(&mut GAPS.lock().unwrap().1)
}

/// The whole reply to a round of a turn that is to make `count` calls.
fn next_call(count: usize) -> String {
    let (sent, gaps) = &mut *GAPS.lock().unwrap();
    gaps.extend(sent.take().map(|at| at.elapsed()));
    let arguments = json!({ "command": format!("true {}", gaps.len()) }).to_string();
    let function = json!({ "name": "run_command", "arguments": arguments });
    let call = json!({ "tool_calls": [{ "index": 0, "id": "call", "function": function }] });
    let reply = match gaps.len() < count {
        true => chunk(&call.to_string(), "\"tool_calls\""),
        false => chunk(r#"{"content":"Done."}"#, "\"stop\""),
    };
    *sent = (gaps.len() < count).then(Instant::now);
    format!("{HEAD}{}{}0\r\n\r\n", frame(&reply), frame("[DONE]"))
}

/// The whole request for a reply to `messages`.
pub fn request(messages: &[Value]) -> String {
    request_to("model", "", messages)
}

/// The same for any OpenAI-compatible server.
pub fn request_to(model: &str, token: &str, messages: &[Value]) -> String {
    let body = json!({ "model": model, "stream": true, "messages": messages }).to_string();
    let headers =
        format!("host: x\r\nauthorization: Bearer {token}\r\ncontent-length: {}", body.len());
    format!("POST /v1/chat/completions HTTP/1.1\r\n{headers}\r\n\r\n{body}")
}

async fn serve(connection: TcpStream) -> std::io::Result<()> {
    connection.set_nodelay(true)?;
    let mut connection = BufReader::new(connection);
    loop {
        let (mut line, mut length) = (String::new(), 0);
        while line != "\r\n" {
            line.clear();
            if connection.read_line(&mut line).await? == 0 {
                return Ok(());
            }
            if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
                length = value.trim().parse().unwrap();
            }
        }
        let mut body = vec![0; length];
        connection.read_exact(&mut body).await?;
        let body = String::from_utf8(body).unwrap();
        let order = |key| Some(body.rsplit_once(key)?.1.split_once('"')?.0);
        if let Some(count) = order(CALLS) {
            connection.write_all(next_call(count.parse().unwrap()).as_bytes()).await?;
            continue;
        }
        let Some(chunks) = order(ORDER) else {
            connection.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n").await?;
            continue;
        };
        connection.write_all(HEAD.as_bytes()).await?;
        let began = Instant::now();
        for number in 0..chunks.parse().unwrap() {
            // Stamped when due and not when sent, so that an overloaded machine shows as delay.
            let due = began + Duration::from_secs(1) * number / CHUNKS_PER_SECOND;
            if number > 0 {
                tokio::time::sleep_until(due.into()).await;
            }
            let delta = format!(r#"{{"content":"{}"}}"#, stamp(due));
            connection.write_all(frame(&chunk(&delta, "null")).as_bytes()).await?;
        }
        let end = frame(&chunk("{}", "\"stop\"")) + &frame("[DONE]") + "0\r\n\r\n";
        connection.write_all(end.as_bytes()).await?;
    }
}

/// As OpenAI's, with the fields that no client needs.
fn chunk(delta: &str, finish: &str) -> String {
    format!(
        r#"{{"id":"chatcmpl-B9MHDbslfkBeAs8l4bebGdFOJ6PeG","object":"chat.completion.chunk","created":1798761600,"model":"model","system_fingerprint":"fp_44709d6fcb","choices":[{{"index":0,"delta":{delta},"logprobs":null,"finish_reason":{finish}}}]}}"#
    )
}

fn frame(data: &str) -> String {
    format!("{:x}\r\ndata: {data}\n\n\r\n", data.len() + "data: \n\n".len())
}
