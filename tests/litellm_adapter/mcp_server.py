"""An MCP server with one tool, which the tests' proxy starts and talks to over stdio."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("harbour")


@server.tool()
def count_pots() -> int:
    """Count the pots."""
    return 24


if __name__ == "__main__":
    server.run()
