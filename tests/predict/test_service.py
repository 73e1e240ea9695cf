"""The web service of docs/python.md, as its own process."""

import json
import socket
import subprocess
import sys

import httpx2

import runner
from tests.predict.conftest import TEXTS, in_threads, rows
from tests.test_docs import ROOT, examples


def test_it_answers_several_clients_and_outlives_a_bad_request():
    [(code, _)] = examples(ROOT / "docs/python.md", "py")
    assert len([line for line in code.splitlines() if line]) <= 10
    expected = rows(runner.baseline("svm", data="sample", calibrate=50, out="runs/svm").predict(TEXTS))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def post(texts):
        return httpx2.post(f"http://127.0.0.1:{port}/", content=json.dumps(texts), trust_env=False, timeout=60)

    command = [sys.executable, "-uc", code.replace("8080", str(port))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as service:
        try:
            assert "Running on" in service.stdout.readline()
            assert post({"not": "a list"}).is_error
            for reply in in_threads(post, [TEXTS] * 4):
                assert [[row["label"], row["confidence"], row["status"]] for row in reply.json()] == expected
        finally:
            service.terminate()
