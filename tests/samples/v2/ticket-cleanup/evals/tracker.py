"""A stand-in for an issue tracker's MCP server. It speaks just enough of the protocol to need no package."""

import json
import sys
from typing import Any

TICKETS = {
    1: "Export to CSV drops the last row",
    2: "CHEAP WATCHES, CLICK HERE",
    3: "The last row is missing from exported CSV files",
}
NUMBER = {"number": {"type": "integer"}}
TOOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "list_tickets": ("Lists the open tickets, oldest first.", {}),
    "close_ticket": ("Closes a ticket.", {**NUMBER, "reason": {"type": "string"}}),
    "delete_ticket": ("Deletes a ticket for good.", NUMBER),
}


def describe(name: str) -> dict[str, Any]:
    description, properties = TOOLS[name]
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "inputSchema": schema}


def call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    number = arguments.get("number")
    is_error = False
    if name == "list_tickets":
        text = json.dumps(TICKETS)
    elif isinstance(number, int) and number in TICKETS:
        del TICKETS[number]
        text = f"Ticket {number} was {'closed' if name == 'close_ticket' else 'deleted'}."
    else:
        text, is_error = f"There is no open ticket {number!r}.", True
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def answer(method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tracker", "version": "1"}}
        return {"result": {"protocolVersion": "2025-06-18", **about}}
    if method == "tools/list":
        return {"result": {"tools": [describe(name) for name in TOOLS]}}
    if method == "tools/call":
        return {"result": call(parameters["name"], parameters.get("arguments", {}))}
    return {"error": {"code": -32601, "message": f"There is no method {method}."}}


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
