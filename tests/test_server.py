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
PRINTABLE_ASCII_TOKENS = 94  # They come first in the byte tokenizer's vocabulary.


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
    return port


def wait_until_listening(server, port):
    """Return once the process takes connections or has ended, or after two minutes."""
    for _ in range(600):
        with socket.socket() as probe:
            if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)


def test_a_real_server_writes_what_the_model_does_in_process(tmp_path, env):
    tiny = load("tiny")
    tiny.model.lm_head.weight.data[PRINTABLE_ASCII_TOKENS:] = 0  # A server would mend other bytes in its own way.
    tiny.save(tmp_path / "model")
    folder = str(tmp_path / "model")
    prompts = ["One", "Two words"]

    port = free_port()
    command = ["transformers", "serve", folder, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    with subprocess.Popen(command, env=env) as server:
        try:
            wait_until_listening(server, port)
            settings = ServerSettings(url=f"http://127.0.0.1:{port}/v1", retries=0)
            served = Writer(folder, settings).write(prompts, GREEDY, [0])
        finally:
            server.kill()
    assert all(served)
    assert served == Writer(folder).write(prompts, GREEDY, [0])


class ScriptedServer(ThreadingHTTPServer):
    """A local server whose `behave(request number, body, headers)` gives each reply's status and text."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ScriptedHandler)
        self.requests = []
        self.behave = None

    def settings(self, **options):
        return ServerSettings(url=f"http://127.0.0.1:{self.server_port}/v1", **options)


class ScriptedHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        status, text = self.server.behave(len(self.server.requests), body, self.headers)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        reply = {"choices": [{"text": text}]} if status == 200 else text
        self.wfile.write(json.dumps(reply).encode())


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        threading.Thread(target=scripted.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield scripted
        scripted.shutdown()


def test_replies_keep_their_order_and_no_more_run_at_once_than_allowed(server):
    running = []
    counts_running = []

    def unevenly_slow(number, body, headers):
        running.append(number)
        counts_running.append(len(running))
        time.sleep(0.05 * (number % 3 + 1))
        running.remove(number)
        return 200, body["prompt"].upper()

    server.behave = unevenly_slow
    assert Writer("tiny", server.settings(concurrency=3)).write(list("abcdefghi"), GREEDY, [0]) == list("ABCDEFGHI")
    assert max(counts_running) == 3
    assert len({body["seed"] for body in server.requests}) == 9


def stall(*_):
    time.sleep(1)
    return 200, "late"


def test_a_stall_and_a_failure_are_tried_again(server):
    def right_the_third_time(number, body, headers):
        if number == 1:
            return stall()
        return (503, "busy") if number == 2 else (200, "done")

    server.behave = right_the_third_time
    assert Writer("tiny", server.settings(timeout=0.5)).write(["a"], GREEDY, [0]) == ["done"]


@pytest.mark.parametrize(
    ("behave", "message", "tries"),
    [
        (stall, "timed out", 2),
        (lambda *_: (500, "out of memory"), "out of memory", 2),
        (lambda *_: (404, "no such model"), "no such model", 1),
        (lambda *_: (307, "moved"), "307", 1),
        (lambda *_: (200, None), "no completion", 1),
    ],
)
def test_a_server_that_keeps_failing_gives_a_message(server, behave, message, tries):
    server.behave = behave
    with pytest.raises(UserError, match=message):
        Writer("tiny", server.settings(retries=1, timeout=0.3)).write(["a"], GREEDY, [0])
    assert len(server.requests) == tries


def test_a_key_variable_that_is_not_set_is_refused(server, monkeypatch):
    monkeypatch.delenv("SERVER_KEY", raising=False)
    with pytest.raises(UserError, match="holds no usable key"):
        Writer("tiny", server.settings(key_variable="SERVER_KEY"))


def test_the_key_comes_from_the_environment_and_is_kept_nowhere(server, monkeypatch, tmp_path, capsys):
    def quote_the_key_the_second_time(number, body, headers):
        return (200, "ok") if number == 1 else (401, headers["Authorization"])

    server.behave = quote_the_key_the_second_time
    monkeypatch.setenv("SERVER_KEY", "s3cret")
    writer = Writer("tiny", server.settings(key_variable="SERVER_KEY"), work=tmp_path)
    writer.write(["a"], GREEDY, [0])
    with pytest.raises(UserError, match="Bearer …") as refusal:
        writer.write(["b"], GREEDY, [0])
    (saved_batch,) = tmp_path.iterdir()
    assert "s3cret" not in saved_batch.read_text()
    assert "s3cret" not in str(refusal.value)
    assert "s3cret" not in str(capsys.readouterr())


def test_a_key_in_the_url_is_refused():
    with pytest.raises(UserError, match="keep keys out"):
        ServerSettings.parse({"url": "http://me:s3cret@127.0.0.1/v1"}, "params.yaml")
