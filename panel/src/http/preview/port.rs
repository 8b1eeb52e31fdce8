//! Relays a preview's requests, WebSockets too, to a port in the chat's computer.

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;

use super::headers::text;
use super::passing;
use crate::base::error::{Error, Result};
use crate::features::computers::Computers;
use crate::features::previews::Preview;

/// The most that a server's headers may take.
const MAX_HEAD_BYTES: usize = 128 * 1024;

pub async fn relay(
    computers: &Computers,
    preview: &Preview,
    port: u16,
    target: &str,
    mut request: Request,
) -> Result<Response> {
    let wants_socket = text(request.headers(), "upgrade")
        .is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"));
    let browser = wants_socket.then(|| hyper::upgrade::on(&mut request));
    let (head, body) = request.into_parts();
    let mut request = Request::new(body);
    *request.method_mut() = head.method;
    *request.uri_mut() = target.parse().map_err(Error::invalid)?;
    *request.headers_mut() = passing::for_server(&head.headers, &preview.address, port);
    if wants_socket {
        name_the_upgrade(request.headers_mut());
    }

    let silent = || Error::Upstream(format!("Nothing listens on port {port}. Start the server."));
    let computer = computers.find(&preview.access.chat).ok_or_else(silent)?;
    let stream = match computer.connect(port).await {
        Err(Error::NotFound(_)) => return Err(silent()),
        stream => TokioIo::new(stream?),
    };
    let not_http = |error: hyper::Error| {
        Error::Upstream(format!("The program on port {port} did not answer in HTTP: {error}."))
    };
    let mut client = hyper::client::conn::http1::Builder::new();
    // Small servers written by hand look for `Content-Length` in that spelling.
    let client = client.max_buf_size(MAX_HEAD_BYTES).title_case_headers(true);
    let (mut sender, connection) = client.handshake(stream).await.map_err(not_http)?;
    tokio::spawn(preview.closed.clone().run_until_cancelled_owned(connection.with_upgrades()));
    let mut response = sender.send_request(request).await.map_err(not_http)?;

    let status = response.status();
    let mut headers = passing::for_browser(response.headers(), &preview.address, port, target)?;
    if status != StatusCode::SWITCHING_PROTOCOLS {
        return Ok((status, headers, Body::new(response.into_body())).into_response());
    }
    // Unasked, it would give the server a connection that the browser uses for other requests.
    let unasked =
        || Error::Upstream(format!("The server on port {port} switched protocols unasked."));
    let joined = join(browser.ok_or_else(unasked)?, hyper::upgrade::on(&mut response));
    tokio::spawn(preview.closed.clone().run_until_cancelled_owned(joined));
    name_the_upgrade(&mut headers);
    Ok((status, headers).into_response())
}

fn name_the_upgrade(headers: &mut HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
}

async fn join(browser: OnUpgrade, server: OnUpgrade) {
    let Ok((browser, server)) = tokio::try_join!(browser, server) else { return };
    // Either side's failure shows as the end of the other's socket.
    let _ =
        tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut TokioIo::new(server)).await;
}
