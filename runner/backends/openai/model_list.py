"""What a server's model list shows of the weights behind a name. Without the SDK, to keep a cached rerun quick."""

import httpx2
import msgspec
from msgspec import Struct

from runner.backends.engine import Listing
from runner.backends.openai.endpoint import Endpoint
from runner.backends.openai.proxy import proxy_for
from runner.digest import digest
from runner.errors import InputError
from runner.store.served import same_name

TIMEOUT = httpx2.Timeout(60, connect=3)  # a server that is only busy must not be taken for one that is off
MOST_BYTES = 2**24


class _Meta(Struct, frozen=True):  # llama-server's
    n_params: int | None = None
    size: int | None = None
    n_ctx: int | None = None


class _Entry(Struct):
    id: str
    owned_by: object = None
    created: object = None
    root: str | None = None  # vLLM's: the hub id or folder that it loaded
    parent: str | None = None  # of a LoRA adapter
    max_model_len: int | None = None
    meta: _Meta | None = None


class _Page(Struct):
    data: list[_Entry] = []
    model_path: str | None = None  # in llama-server's /props


def listing_of(endpoint: Endpoint, model: str) -> Listing | None:
    """None if the server is off, or there is no key to ask it with."""
    try:
        endpoint.credentials()
        # A hosted provider lists no weights: it names its snapshot in each reply.
        return Listing() if endpoint.provider else _read_list(endpoint, model)
    except (InputError, OSError, httpx2.HTTPError, httpx2.InvalidURL):
        return None


def _read_list(endpoint: Endpoint, model: str) -> Listing:
    entries = _get(endpoint, f"{endpoint.url}/models").data
    by_id = {each.id: each for each in entries}
    named = by_id.get(model) or next((each for each in entries if same_name(each.id, model)), None)
    if not (entry := named or (entries[0] if len(entries) == 1 else None)):  # a lone model may answer to any name
        return Listing()
    meta, parent = entry.meta or _Meta(), by_id.get(entry.parent or "", entry)
    facts: dict[str, object] = {"id": None if named else entry.id, "root": entry.root}
    facts |= {"parent": entry.parent and parent.root, "parameters": meta.n_params, "bytes": meta.size}
    if entry.owned_by == "llamacpp":  # fine-tunes of one model have the same size
        facts["file"] = _get(endpoint, f"{endpoint.url.removesuffix('/v1')}/props").model_path
    elif entry.owned_by == "library" or entry.id.startswith("hf.co/"):
        facts["modified"] = entry.created  # by Ollama; other servers give the time of the request or of their start
    if any(facts.values()):
        facts["server"] = entry.owned_by
    texts = {name: str(value) for name, value in facts.items() if value}
    weights = {name: text if endpoint.redact(text) == text else digest(text) for name, text in texts.items()}
    return Listing(weights, entry.max_model_len or parent.max_model_len or meta.n_ctx)


def _get(endpoint: Endpoint, url: str) -> _Page:
    """It follows no redirect, so the key goes nowhere else."""
    certificates = url.startswith("https") and endpoint.certificates
    with (
        httpx2.Client(proxy=proxy_for(url), trust_env=False, verify=certificates, timeout=TIMEOUT) as client,
        client.stream("GET", url, headers=endpoint.credentials()) as reply,
    ):
        if reply.status_code in (502, 503, 504):  # the model is loading, or the server behind a gateway is off
            reply.raise_for_status()
        try:
            return msgspec.json.decode(next(reply.iter_bytes(MOST_BYTES), b""), type=_Page)
        except (msgspec.DecodeError, UnicodeError):
            return _Page()
