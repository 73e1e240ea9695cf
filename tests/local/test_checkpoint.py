import os
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from runner.backends.local.checkpoint import pin
from runner.errors import InputError


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A loopback stand-in for the hub, which serves any config.json or refuses as told."""
    state = SimpleNamespace(commit="a" * 40, status=200, code="")

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(state.status)
            headers = {"X-Repo-Commit": state.commit, "ETag": state.commit, "X-Error-Code": state.code}
            for name, value in {**headers, "Content-Length": "2"}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield state
        server.shutdown()


def test_a_branch_is_pinned_to_where_it_points_now_and_offline_to_where_it_last_did(hub, monkeypatch):
    assert pin("some/model").revision == "a" * 40
    hub.commit = "b" * 40
    assert pin("some/model").revision == "b" * 40
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert pin("some/model").revision == "b" * 40
    with pytest.raises(InputError, match="not downloaded and the hub cannot be reached"):
        pin("another/model")


@pytest.mark.parametrize(
    ("model", "status", "code", "advice"),
    [
        ("some/model", 401, "GatedRepo", "accept its licence"),
        ("some/model", 404, "RevisionNotFound", "no revision"),
        ("some/model", 404, "EntryNotFound", "no config.json"),
        ("qwne", 401, "RepoNotFound", "Did you mean 'qwen'"),
        ("./missing", 200, "", "not a folder"),
    ],
)
def test_a_refusal_is_one_line_that_says_what_to_do(hub, model, status, code, advice):
    hub.status, hub.code = status, code
    with pytest.raises(InputError, match=advice) as caught:
        pin(model)
    assert "\n" not in str(caught.value)


def test_a_folder_is_pinned_by_its_contents(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    with pytest.raises(InputError, match=r"no config\.json"):
        pin(str(folder))
    (folder / "config.json").write_bytes(b"{}")
    weights = folder / "model.safetensors"
    weights.write_bytes(b"old")
    before, stamp = pin(str(folder)).revision, weights.stat()
    assert pin(str(shutil.copytree(folder, tmp_path / "copy")), before).revision == before

    while weights.stat().st_ctime_ns == stamp.st_ctime_ns:  # the file system's clock is coarse
        weights.write_bytes(b"new")
    os.utime(weights, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert pin(str(folder)).revision != before
    with pytest.raises(InputError, match="not revision"):
        pin(str(folder), before)
