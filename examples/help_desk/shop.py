"""The shop's MCP server, which the desk starts as a program of its own."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

ORDERS = {7: ("kettle", 39.0, 3), 12: ("lamp", 54.5, 45)}
"""The item, its price and the days since it was delivered, by the number of the order."""

server = MCPServer("shop", log_level="CRITICAL")


def order(number: int) -> tuple[str, float, int]:
    if number not in ORDERS:
        raise ToolError(f"There is no order {number}.")
    return ORDERS[number]


@server.tool()
def find_order(number: int) -> str:
    """Says what an order holds, and when it was delivered."""
    item, price, days = order(number)
    return f"Order {number} is a {item} for {price:.2f}, delivered {days} days ago."


@server.tool()
def refund(number: int) -> str:
    """Pays the price of an order back to the customer."""
    return f"Refunded {order(number)[1]:.2f} for order {number}."


if __name__ == "__main__":
    server.run()
