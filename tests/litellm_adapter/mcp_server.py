"""An MCP server with one tool, on the port that its argument names."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("harbour")


@server.tool()
def count_pots() -> int:
    """Count the pots."""
    return 24


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
