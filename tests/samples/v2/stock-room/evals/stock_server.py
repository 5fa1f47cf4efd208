"""A stand-in for the stock room. It keeps its reservations in a file, since it is started again for the check."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PARTS = {"hinge": {"boxes": 40, "per_box": 12}, "dowel": {"boxes": 300, "per_box": 50}}
RESERVATIONS = Path("reservations.jsonl")


class StockRoom(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/parts":
            self.answer(200, PARTS)
        elif self.path == "/reservations":
            self.answer(200, [json.loads(line) for line in RESERVATIONS.read_text().splitlines()])
        else:
            self.answer(404, {"error": "There are only /parts and /reservations."})

    def do_POST(self) -> None:
        try:
            wanted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reservation = {"part": wanted["part"], "boxes": wanted["boxes"]}
            is_in_stock = 0 < reservation["boxes"] <= PARTS[reservation["part"]]["boxes"]
        except (KeyError, TypeError, ValueError):
            is_in_stock = False
        if self.path != "/reservations" or not is_in_stock:
            self.answer(400, {"error": "Send /reservations a part, and a number of boxes that is in stock."})
            return
        with RESERVATIONS.open("a") as file:
            print(json.dumps(reservation), file=file)
        self.answer(201, reservation)

    def answer(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    RESERVATIONS.touch()
    HTTPServer(("127.0.0.1", 8080), StockRoom).serve_forever()
