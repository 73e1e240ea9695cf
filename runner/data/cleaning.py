"""The paper's cleaning, which turns KazSAnDRA's `text` into its `text_cleaned`."""

import re
import unicodedata
from typing import Literal

import regex

# As in the published files, joiners, variation selectors and flags are not deleted: they end up as spaces.
_EMOJI = regex.compile(r"[\p{Emoji}--\p{ASCII}--\p{Regional_Indicator}]+", regex.VERSION1)
_WORD = re.compile(r"\w+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_RUN = re.compile(r"(.)\1\1+")
_MANY_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{100})")


def clean(text: str) -> str:
    """Delete emoji, lower-case, turn punctuation into single spaces, and cut runs of one character to two."""
    words = _WORD.findall(_EMOJI.sub("", text).lower())
    return _RUN.sub(r"\1\1", " ".join(words))


def twin_key(text: str) -> str:
    """Equal for twins. Reviews of emoji alone clean to nothing, and are not all twins."""
    return clean(text) or text


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Unicode normalisation takes quadratic time on a run of combining marks, so a long run goes in pieces."""
    if len(text) < 1000:
        return unicodedata.normalize(form, text)
    return "".join([unicodedata.normalize(form, piece) for piece in _MANY_MARKS.split(text)])


def without_surrogates(text: str) -> str:
    """Half of an emoji, as cutting a UTF-16 string leaves, cannot be hashed or saved."""
    return _SURROGATE.sub("\ufffd", text)
