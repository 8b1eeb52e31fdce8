//! How a client reaches one of execd's sockets.

use std::path::Path;

use tonic::metadata::MetadataValue;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

/// Raised whenever a message changes meaning. execd refuses calls that carry another.
pub const PROTOCOL_VERSION: &str = "2";
pub const PROTOCOL_HEADER: &str = "bulkhead-protocol";

/// The most file data that one message may carry.
pub const MAX_CHUNK_BYTES: usize = 256 * 1024;

type Stamp = fn(Request<()>) -> Result<Request<()>, Status>;
pub type Connection = InterceptedService<Channel, Stamp>;

/// Connects on first use and again after a failure, so either daemon may restart alone.
pub fn connect(socket: &Path) -> Result<Connection, tonic::transport::Error> {
    let channel = Endpoint::from_shared(format!("unix:{}", socket.display()))?
        .max_frame_size(MAX_CHUNK_BYTES as u32)
        .initial_stream_window_size(1 << 20)
        // Far above a stream's window, so that stalled downloads cannot starve other calls.
        .initial_connection_window_size(1 << 30)
        .connect_lazy();
    Ok(InterceptedService::new(channel, stamp_version))
}

fn stamp_version(mut request: Request<()>) -> Result<Request<()>, Status> {
    request.metadata_mut().insert(PROTOCOL_HEADER, MetadataValue::from_static(PROTOCOL_VERSION));
    Ok(request)
}
