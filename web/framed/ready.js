// The first page of every preview. It has the headers of the pages that follow, and nothing of the model's.

/** A browser that enforces `Connection-Allowlist` drops WebRTC's servers. Asking sends nothing. */
function isSealed() {
  try {
    const connection = new RTCPeerConnection({ iceServers: [{ urls: "stun:localhost" }] });
    const kept = connection.getConfiguration().iceServers;
    connection.close();
    return kept?.length === 0;
  } catch {
    return false;
  }
}

top?.postMessage({ ready: true, sealed: isSealed() }, "*");
