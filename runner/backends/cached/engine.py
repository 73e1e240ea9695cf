"""An engine behind the cache: only what is missing is asked, and all the replies are one served model's."""

import time
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from runner.backends.cached.serving import ModelChanged, Serving
from runner.backends.engine import Engine
from runner.backends.resident import unlocked
from runner.backends.resources import Resources
from runner.backends.session import Progress
from runner.digest import digest
from runner.errors import InputError, RunnerError, RunStopped
from runner.exchange import Request, RequestSize, Response, Usage, size_of
from runner.progress import log
from runner.spec.run_spec import API
from runner.store.served import UNKNOWN, ServedModel

POLL_SECONDS = 0.25
REPLY_BYTES, TOKEN_BYTES = 512, 6  # reserved for each reply in flight, and for each token that it may have
MOST_ROOM = 2**26
MOST_BILLS = 2000
_Replies = dict[str, Response | None]


class CachedEngine:
    def __init__(self, engine: Engine, resources: Resources) -> None:
        self._engine = engine
        self._resources = resources
        self._measured: tuple[ServedModel, Path] | None = None
        self._repeats = self._probed = False

    @property
    def serving(self) -> Serving:
        return self._resources.session.serving(self._engine)

    @property
    def progress(self) -> Progress:
        return self._resources.session.progress[self]

    def keep_to(self, served: ServedModel, folder: Path, repeats: bool = False) -> None:
        """Answer only as the model that the run in `folder` measured; with `repeats`, only that run's requests."""
        if served != UNKNOWN:
            self._measured, self._repeats = (served, folder), repeats
            self.served()

    def served(self) -> ServedModel:
        """The model that answers: what the server shows, or else the last that it ran."""
        wanted = self.serving.shown()
        if self._measured:
            measured, folder = self._measured
            if not measured.may_be(wanted):
                raise InputError(
                    f"{folder} is a run of {measured}, and the server now runs {wanted}. Its score and calibration "
                    "are not that model's: serve the first again, or score this one into another folder."
                )
            wanted = measured.merged(wanted)
        namespace = self.serving.find(wanted)
        return namespace.served.merged(wanted) if namespace else wanted

    def details(self) -> dict[str, Any]:
        served = self.progress.answered_by
        namespace = self.serving.find(served) or self.serving.find(UNKNOWN)
        return (namespace.details() if namespace else {}) | served.details()

    def uncached(self, requests: Sequence[Request]) -> dict[str, Request]:
        distinct = {digest(request): request for request in requests}
        cached = self._cached(self.served(), distinct) if self.serving.namespaces() else {}
        return {key: request for key, request in distinct.items() if key not in cached}

    def peek(self, requests: Sequence[Request]) -> list[Response | None]:
        """As `ask`, from the cache alone."""
        keys = [digest(request) for request in requests]
        cached = self._cached(self.served(), keys) if self.serving.namespaces() else {}
        return list(map(cached.get, keys))

    def bills(self, requests: Sequence[Request]) -> list[tuple[RequestSize, Usage]]:
        """A sample of what this model has billed. Replies of earlier releases count only as those of `requests`."""
        if not self.serving.namespaces() or not (namespace := self.serving.find(self.served())):
            return []
        known = {digest(request): request for request in requests[:: len(requests) // MOST_BILLS + 1]}
        replies = namespace.get([*known, *self._resources.cache.some_keys(namespace, MOST_BILLS)])
        sized = ((each.request_size or (key in known and size_of(known[key])), each) for key, each in replies.items())
        return [(size, each.usage) for size, each in sized if size and each.usage and each.usage.input]

    def forget(self, requests: Sequence[Request]) -> None:
        """Delete these requests' replies from the cache, so that they are asked again."""
        if namespace := self.serving.find(self.progress.answered_by):
            namespace.drop([digest(request) for request in requests])

    def ask(self, requests: Sequence[Request]) -> list[Response | None]:
        """None stands for a request that was not reached because the run stopped."""
        keys = [digest(request) for request in requests]
        with unlocked() if self._engine.spec.backend in API else nullcontext():
            replies = self._replies_to(dict(zip(keys, requests, strict=True)))
        responses, counted = [], set()
        for key in keys:
            reply = replies.get(key)
            if reply is not None and key in counted:  # asked once, so it costs once
                reply = structs.replace(reply, usage=reply.usage and Usage(), seconds=0.0)
            counted.add(key)
            responses.append(reply)
        return responses

    def _replies_to(self, requests: dict[str, Request]) -> _Replies:
        served, sent, waiting = self.served(), set[str](), False
        replies: _Replies = dict(self._cached(served, requests))
        self._recheck_too_long(served, requests, replies, sent)
        while True:
            if not (now := self.served()).may_be(served):
                replies = dict(self._cached(now, requests))
            served = now
            if not served.may_be(earlier := self.progress.answered_by):
                self.progress.answered_by = UNKNOWN
                raise ModelChanged(f"The server now runs {served}, not {earlier}: run again to use it throughout.")
            missing = {key: request for key, request in requests.items() if key not in replies}
            if not missing or self.progress.stopped:
                break
            try:
                if not self._fetch(served, missing, replies, sent):
                    if not waiting:
                        log.warning(f"Waiting for another command that is sending {len(missing):,} of these requests.")
                    waiting = True
                    time.sleep(POLL_SECONDS * (1 + len(missing) / 1000))  # each look reads all their keys
            except ModelChanged:
                continue
            except RunStopped as stop:
                self.progress.stopped = str(stop)
        self.progress.answered_by = served if replies else earlier
        self._resources.from_cache += len(replies.keys() - sent)
        return replies

    def _cached(self, served: ServedModel, keys: Collection[str]) -> dict[str, Response]:
        if namespace := self.serving.find(served):
            found = namespace.get(keys)
        elif self._repeats and (known := self.serving.namespaces()):
            # The first release kept all models' replies together, unnamed, under the last one's name.
            first = min(known, key=lambda each: each.number)
            found = {key: reply for key, reply in first.get(keys).items() if not reply.model}
        else:
            return {}
        if self._engine.spec.backend == "openai":
            found = {key: reply for key, reply in found.items() if not _is_old_failure(reply)}
        note = self.serving.context_note
        return {key: each for key, each in found.items() if not note or each.ending != "too_long" or each.error == note}

    def _recheck_too_long(
        self, served: ServedModel, requests: dict[str, Request], replies: _Replies, sent: set[str]
    ) -> None:
        """Where a server does not list its context, the prompt that came nearest to fitting shows if that changed."""
        refused = {key: reply for key, reply in replies.items() if reply and reply.ending == "too_long"}
        if not refused or self.progress.stopped or not self.serving.listing or self.serving.context_note:
            return
        key = min(refused, key=lambda key: (-(refused[key].share_that_fits or 0), _length(requests[key])))
        again: _Replies = {}
        with suppress(RunnerError):  # a cached run does not need the server
            self._fetch(served, {key: requests[key]}, again, sent, anew=True)
        old, new = refused[key], again.get(key) or refused[key]
        if new.ending != "failed" and (new.ending, new.share_that_fits) != (old.ending, old.share_that_fits):
            if namespace := self.serving.find(served):
                namespace.drop_too_long()
            for each in refused:
                del replies[each]

    def _fetch(
        self,
        served: ServedModel,
        missing: dict[str, Request],
        replies: _Replies,
        sent: set[str],
        anew: bool = False,
    ) -> bool:
        """Adds to `replies`, and sends what no other command is sending. False if all that is left is another's."""
        from runner.backends.cached.receiver import Receiver

        engine, resources = self._engine, self._resources
        if self.serving.stopped:
            raise RunStopped(self.serving.stopped)
        longest = max(request.max_tokens for request in missing.values())
        room = min(min(len(missing), engine.spec.concurrency) * (REPLY_BYTES + TOKEN_BYTES * longest), MOST_ROOM)
        with resources.cache.claims.claim(self.serving.key, missing, room) as claim:
            if not self.served().may_be(served):  # as another command has found
                return True
            arrived = {} if anew else self._cached(served, missing)
            replies |= arrived
            if not (keys := self._first_to_send(served, [key for key in claim.keys if key not in arrived])):
                return len(arrived) == len(missing)
            resources.activate(engine)
            receiver = Receiver(engine, self.serving, claim, served)
            try:
                receiver.receive({key: missing[key] for key in keys})
            finally:
                replies |= receiver.replies
                resources.requests += receiver.count
                sent.update(keys)
            replies |= {key: None for key in keys if key not in replies}  # a backend may leave some out
        return True

    def _first_to_send(self, served: ServedModel, keys: list[str]) -> list[str]:
        """One alone while it matters which model answers: another's replies may be cached, or of no use."""
        others = [namespace for namespace in self.serving.namespaces() if not namespace.served.may_be(served)]
        if not keys or self.serving.answering or self._probed or not (others or self._measured):
            return keys
        self._probed = True
        paid = {key for namespace in others for key in namespace.get(keys)}
        return [min(keys, key=paid.__contains__)]


def _is_old_failure(reply: Response) -> bool:
    """The first release cached a provider's failure as a whole reply, with no token in it and no model's name."""
    wrote = reply.text or reply.logprobs or (reply.usage and reply.usage.output)
    return reply.ending == "complete" and not wrote and not reply.model


def _length(request: Request) -> int:
    return sum(len(message.content.encode()) for message in request.messages)
