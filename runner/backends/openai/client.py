"""The OpenAI SDK's client, set up to send only what the endpoint allows and to leave retries to us."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from math import isfinite

import aiohttp
import httpx2
import openai

from runner.backends.openai.endpoint import Endpoint
from runner.backends.openai.failures import Rejection, RetryableError
from runner.backends.openai.proxy import proxy_for
from runner.errors import InputError

CONNECT_SECONDS = 5
SPARE_FILES = 64  # for the cache, the run folder and imports
_PROTOCOL_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "transfer-encoding"}
_UNSENT = aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError


class Client(openai.AsyncOpenAI):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        # Joining a path to the base address is a tenth of the SDK's work on each request.
        self._chat_url = f"{endpoint.url}/chat/completions"
        self._own_headers = {"User-Agent": f"kazsandra-runner openai/{openai.__version__}", **endpoint.credentials()}
        self._proxy = proxy_for(endpoint.url)
        transport = openai.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=0),
            follow_redirects=False,  # they would take reviews and key to an address that the user never gave
            event_hooks={"request": [self._restrict_headers], "response": [self._redact]},
            proxy=self._proxy,
            trust_env=False,
            verify=endpoint.certificates,
        )
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        super().__init__(api_key="none", base_url=endpoint.url, max_retries=0, timeout=timeout, http_client=transport)

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """In place of the SDK's, which pass OPENAI_* variables to any address."""
        return {"Content-Type": "application/json", **self._own_headers}

    async def _restrict_headers(self, request: httpx2.Request) -> None:
        """Holds even if the SDK stops asking `default_headers`."""
        needed = {name: value for name, value in request.headers.items() if name in _PROTOCOL_HEADERS}
        request.headers = httpx2.Headers(needed | self._own_headers)

    async def complete(self, payload: bytes) -> bytes:
        """Bytes in and out: building the SDK's models takes as long as all the rest of a request."""
        with self.failures_sorted():
            return (await self.post(self._chat_url, cast_to=httpx2.Response, content=payload)).content

    async def _redact(self, reply: httpx2.Response) -> None:
        """Every body passes here, whichever call asked for it. httpx has no public way to replace one."""
        reply._content = redacted = self.endpoint.redact_reply(await reply.aread())
        if reply.content != redacted:
            raise InputError(f"The server repeats the key, which httpx2 {httpx2.__version__} does not let us take out.")

    @contextmanager
    def failures_sorted(self) -> Iterator[None]:
        """Turns the SDK's errors into a Rejection, where the server spoke, or a RetryableError, where it did not."""
        try:
            yield
        except openai.APIStatusError as error:
            reply = error.response
            raise Rejection(reply.status_code, reply.content, self.endpoint, retry_after(reply.headers)) from None
        except (openai.APIConnectionError, aiohttp.ClientError, httpx2.HTTPError) as error:
            causes = list(_causes(error))
            unsent = any(isinstance(each, _UNSENT) for each in causes)
            cause = self.endpoint.redact(str(causes[-1]) or "no answer")
            route = f" through the proxy {self._proxy.url}" if self._proxy else ""
            message = f"cannot connect{route} ({cause})" if unsent else f"the connection{route} was lost ({cause})"
            raise RetryableError(message, unreachable=unsent, maybe_billed=not unsent) from None


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in ("retry-after-ms", 1000), ("retry-after", 1):
        with suppress(ValueError):
            if isfinite(seconds := float(headers.get(name, "")) / per_second):
                return max(seconds, 0)
    date = parsedate_tz(headers.get("retry-after"))
    return max(mktime_tz(date) - time.time(), 0) if date else None


def connections_allowed(wanted: int) -> int:
    """Raises the limit on open files, which macOS sets to 256, as far as the system lets it."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # Twice over, because a connection that is being closed still counts.
    needed = 2 * wanted + SPARE_FILES
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    with suppress(OSError, ValueError):
        raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    return max(1, (soft - SPARE_FILES) // 2)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
