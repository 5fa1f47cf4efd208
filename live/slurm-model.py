"""A scripted Chat Completions server for live/slurm: slurm-model.py FOLDER.

It writes its port to FOLDER/port. While FOLDER/hold exists, each client gets one trial and then waits.
"""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
# Only the script arm has a script, so the arms differ.
COMMAND = json.dumps({"command": "python3 .agents/skills/*/scripts/*.py < input.json > answer.json"})
CALL = {"id": "call", "type": "function", "function": {"name": "bash", "arguments": COMMAND}}


class Model(BaseHTTPRequestHandler):
    """One client's connection."""

    protocol_version = "HTTP/1.1"
    trials = 0

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        starts = request["messages"][-1]["role"] != "tool"
        self.trials += starts
        while self.trials > 1 and (FOLDER / "hold").exists():
            (FOLDER / f"held-{self.client_address[1]}").touch()
            time.sleep(0.1)
        message = {"role": "assistant", "tool_calls": [CALL]} if starts else {"role": "assistant", "content": "Done."}
        choice = {"message": message, "finish_reason": "tool_calls" if starts else "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 20}
        body = json.dumps({"model": "scripted", "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
    (FOLDER / "port").write_text(str(server.server_port))
    server.serve_forever()
