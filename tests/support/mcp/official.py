"""A server on the official Python SDK. Its arguments are its port, and what its one tool does."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

port, does = int(sys.argv[1]), sys.argv[2]
server = MCPServer("notes", instructions=f"Use tidy when the user {does} notes.")


@server.tool(description=f"It {does} the notes.")
def tidy() -> str:
    print("called", flush=True)
    return does


listener = socket.create_server(("127.0.0.1", port))
print(f"listening at {listener.getsockname()[1]}", flush=True)
config = uvicorn.Config(server.streamable_http_app(), log_level="warning")
uvicorn.Server(config).run(sockets=[listener])
