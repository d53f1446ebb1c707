"""Predictions for the small studies, and a stand-in for an OpenAI-compatible server."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.studies import as_csv


def number(offer):
    return int(offer["fields"]["clause"].split()[1])


def predictions(count, label=lambda n: "mutual", confidence=lambda n: 0.9):
    return [{"item_id": f"id-{n}", "label": label(n), "confidence": confidence(n)} for n in range(count)]


def assisted(folder, rows, **settings):
    """The keys of a round that shows these."""
    (folder / "predictions.csv").write_text(as_csv(rows))
    suggestions = {"file": "predictions.csv", "model": "MODEL-X", "version": "7", "control": 0, **settings}
    return {"purpose": "training", "reads": 1, "suggestions": suggestions}


def add_model(coordinator, rows, model="m"):
    response = coordinator.post("models/", model=model, predictions=rows)
    assert response.status_code == 201, response.content
    return response.json()["id"]


def completion(label="mutual", *, content=None, finish="stop", **message):
    content = json.dumps({"answers": {"label": label}, "confidence": 0.8}) if content is None else content
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": {"total_tokens": 10}}, {}


def error(status, headers=None, **fields):
    return status, {"error": {"message": "sk-secret", **fields}}, headers or {}


@contextmanager
def stand_in():
    """Set its `reply` to a function of the request. It keeps the `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
            status, body, headers = server.reply(request)
            with suppress(OSError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply = [], lambda request: completion()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
