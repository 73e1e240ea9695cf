"""Where requests go, and which key may go with them."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from runner.errors import InputError
from runner.spec import RunSpec

OPENAI_URL = "https://api.openai.com/v1"
# These refuse or ignore the extensions of self-hosted servers, and keep special tokens out of text themselves.
_PROVIDERS = {
    "openai": ("api.openai.com", "openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"),
    "google": ("googleapis.com",),
    "anthropic": ("api.anthropic.com",),
}
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_KEY_LIKE = re.compile(r"\b(?:sk-|gsk_|hf_|AIza)[\w*-]{6,}|Bearer [\w.*~+/=-]+")


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str | None
    is_default: bool

    @property
    def provider(self) -> str | None:
        host = f".{urlsplit(self.url).hostname}"
        return next((name for name, hosts in _PROVIDERS.items() for each in hosts if host.endswith(f".{each}")), None)

    def credentials(self) -> dict[str, str]:
        """The headers that identify the user. Nothing else from the environment is sent."""
        if self.key_variable is None:
            return {}
        key = self._key()
        if not key:
            raise InputError(f"{self.key_variable} is not set: export the key for {self.url} in it.")
        if not re.fullmatch(r"[!-~]+", key):
            raise InputError(f"{self.key_variable} holds spaces or characters that no key has: copy the key again.")
        account = {header: os.environ.get(name) for header, name in _OPENAI_HEADERS.items() if self.is_default}
        return {"Authorization": f"Bearer {key}"} | {header: value for header, value in account.items() if value}

    def redact(self, text: str) -> str:
        key = self._key()
        return _KEY_LIKE.sub("[key]", re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", text) if key else text)

    def _key(self) -> str:
        return os.environ.get(self.key_variable or "", "").strip()


def endpoint_of(spec: RunSpec) -> Endpoint:
    """No message here repeats a setting that may be a key."""
    variable = spec.api_key_env
    if variable and variable not in os.environ and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        raise InputError("--api-key-env takes the name of an environment variable that is set, not the key itself.")
    if spec.base_url is None:
        if os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", OPENAI_URL):
            raise InputError("OPENAI_BASE_URL is set, and is never followed: give --base-url, or unset it for OpenAI.")
        return Endpoint(OPENAI_URL, variable or "OPENAI_API_KEY", is_default=True)

    try:
        parts = urlsplit(spec.base_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"\s", spec.base_url):
        raise InputError("--base-url takes a whole address, such as http://localhost:8000/v1.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    endpoint = Endpoint(f"{parts.scheme}://{parts.netloc.lower()}{path}", variable, is_default=False)
    if "@" in parts.netloc or parts.query or parts.fragment or endpoint.redact(path) != path:
        raise InputError(
            "--base-url is saved with the run, so it cannot hold a key, a password or a query: "
            "put the key in a variable, and name that with --api-key-env."
        )
    return endpoint
