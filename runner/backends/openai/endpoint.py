"""Where requests go, and which key may go with them."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from runner.errors import InputError
from runner.spec.run_spec import RunSpec

if TYPE_CHECKING:
    from ssl import SSLContext

OPENAI_URL = "https://api.openai.com/v1"
# Any other address is taken for a self-hosted server.
_PROVIDERS = {
    "openai": ("api.openai.com", "openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"),
    "google": ("googleapis.com",),
    "anthropic": ("api.anthropic.com",),
    "deepseek": ("api.deepseek.com",),
    "openrouter": ("openrouter.ai",),
    "groq": ("api.groq.com",),
    "together": ("api.together.ai", "api.together.xyz"),
    "fireworks": ("api.fireworks.ai",),
    "cerebras": ("api.cerebras.ai",),
    "mistral": ("api.mistral.ai",),
    "xai": ("api.x.ai",),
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

    @cached_property
    def certificates(self) -> "SSLContext":
        """The environment's. Loading them takes longer than all the rest of a request."""
        import httpx2

        return httpx2.create_ssl_context()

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

    def redact_reply(self, content: bytes) -> bytes:
        """Takes out the key wherever it stands, unless it is a placeholder that an answer could hold by chance."""
        return self._secret.sub(b"[key]", content) if self._secret else content

    def redact(self, text: str) -> str:
        """For an error message, which also loses a short key, and whatever looks like a key."""
        if key := self._key():
            pattern = _any_spelling(key)
            text = re.sub(pattern if self._secret else rf"(?<![^\W_]){pattern}(?![^\W_])", "[key]", text)
        return _KEY_LIKE.sub("[key]", text)

    @cached_property
    def _secret(self) -> re.Pattern[bytes] | None:
        key = self._key()
        shortest = 12 if key.isalpha() or key.isdigit() else 8  # not "none", "anything" or "12345678"
        return re.compile(_any_spelling(key).encode(errors="replace")) if len(key) >= shortest else None

    def _key(self) -> str:
        return os.environ.get(self.key_variable or "", "").strip()


def _any_spelling(key: str) -> str:
    """A pattern for the key with any of its characters escaped for JSON, a URL or HTML, also more than once."""

    def spellings(character: str) -> str:
        code, plain = ord(character), re.escape(character)
        backslashed = f"u(?i:{code:04x})" if character.isalnum() else f"u(?i:{code:04x})|{plain}"
        return rf"(?:{plain}|\\\\{{0,7}}(?:{backslashed})|%(?:25)?(?i:{code:02x})|&#(?i:x{code:x}|{code});)"

    return "".join(map(spellings, key))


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
