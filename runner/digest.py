"""Stable names for values, for cache keys and signatures."""

from hashlib import sha256

import msgspec

_encoder = msgspec.json.Encoder(order="sorted")


def digest(value: object) -> str:
    return sha256(_encoder.encode(value)).hexdigest()[:32]
