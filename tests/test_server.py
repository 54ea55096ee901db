"""Sampling through `transformers serve`, and through local servers that misbehave."""

import json
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pipeline_lib.core.messages import UserError
from pipeline_lib.generator.model import load
from pipeline_lib.generator.settings import Sampling, ServerSettings
from pipeline_lib.generator.writers import Writer

GREEDY = Sampling(batch_size=12, max_new_tokens=8, temperature=0, top_p=1)


def test_a_real_server_writes_what_the_model_does_in_process(tmp_path, env):
    model, folder = load("tiny"), str(tmp_path / "model")
    model.model.lm_head.weight.data[94:] = 0  # Only printable ASCII, which no server mends in its own way.
    model.save(tmp_path / "model")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["transformers", "serve", folder, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    with subprocess.Popen(command, env=env) as server:
        try:
            asked, patient = ["One", "Two words"], ServerSettings(url=f"http://127.0.0.1:{port}/v1", retries=0)
            for _ in range(600):
                with socket.socket() as probe:
                    if server.poll() is not None or not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            written = Writer(folder, patient).write(asked, GREEDY, [0])
        finally:
            server.kill()
    assert written == Writer(folder).write(asked, GREEDY, [0]) and all(written)


@pytest.fixture
def serving():
    """Start a server whose `behave(request number, body, headers)` gives a status and a reply."""
    servers = []

    def start(behave, **settings):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                start.requests.append(body)
                status, reply = behave(len(start.requests), body, self.headers)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(json.dumps({"choices": [{"text": reply}]} if status == 200 else reply).encode())

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return ServerSettings(url=f"http://127.0.0.1:{servers[-1].server_port}/v1", **settings)

    start.requests = []
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_replies_keep_their_order_and_no_more_run_at_once_than_allowed(serving):
    running, most = [], []

    def slow(number, body, headers):
        running.append(number)
        most.append(len(running))
        time.sleep(0.05 * (number % 3 + 1))
        running.remove(number)
        return 200, body["prompt"].upper()

    assert Writer("tiny", serving(slow, concurrency=3)).write([*"abcdefghi"], GREEDY, [0]) == [*"ABCDEFGHI"]
    assert max(most) == 3 and len({body["seed"] for body in serving.requests}) == 9


def test_a_stall_and_a_failure_are_tried_again(serving):
    def shaky(number, body, headers):
        time.sleep(1 if number == 1 else 0)
        return (503, "busy") if number == 2 else (200, "done")

    assert Writer("tiny", serving(shaky, timeout=0.5)).write(["a"], GREEDY, [0]) == ["done"]


@pytest.mark.parametrize(
    ("behave", "message", "requests"),
    [
        (lambda *_: time.sleep(1) or (200, "late"), "timed out", 2),
        (lambda *_: (500, "out of memory"), "out of memory", 2),
        (lambda *_: (404, "no such model"), "no such model", 1),
        (lambda *_: (307, "moved"), "307", 1),
        (lambda *_: (200, None), "no completion", 1),
    ],
)
def test_a_server_that_keeps_failing_gives_a_message(serving, behave, message, requests):
    with pytest.raises(UserError, match=message):
        Writer("tiny", serving(behave, retries=1, timeout=0.3)).write(["a"], GREEDY, [0])
    assert len(serving.requests) == requests


def test_the_key_comes_from_the_environment_and_is_kept_nowhere(serving, monkeypatch, tmp_path, capsys):
    settings = serving(
        lambda n, _, headers: (200, "ok") if n == 1 else (401, headers["Authorization"]), key_variable="K"
    )
    with pytest.raises(UserError, match="holds no key"):
        Writer("tiny", settings)
    monkeypatch.setenv("K", "s3cret")
    writer = Writer("tiny", settings, tmp_path)
    writer.write(["a"], GREEDY, [0])
    with pytest.raises(UserError, match="Bearer …") as refusal:
        writer.write(["b"], GREEDY, [0])
    assert "s3cret" not in f"{refusal.value}{capsys.readouterr()}{[path.read_text() for path in tmp_path.iterdir()]}"
    with pytest.raises(UserError, match="keep keys out"):
        ServerSettings.parse({"url": "http://me:s3cret@127.0.0.1/v1"}, "params.yaml")
