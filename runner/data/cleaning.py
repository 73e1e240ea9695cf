"""The paper's cleaning, which turns KazSAnDRA's `text` into its `text_cleaned`."""

import re

import regex

# As in the published files, joiners, variation selectors and flags are not deleted: they end up as spaces.
_EMOJI = regex.compile(r"[\p{Emoji}--\p{ASCII}--\p{Regional_Indicator}]+", regex.VERSION1)
_WORD = re.compile(r"\w+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_RUN = re.compile(r"(.)\1\1+")


def clean(text: str) -> str:
    """Delete emoji, lower-case, turn punctuation into single spaces, and cut runs of one character to two."""
    words = _WORD.findall(_EMOJI.sub("", text).lower())
    return _RUN.sub(r"\1\1", " ".join(words))


def without_surrogates(text: str) -> str:
    """Half of an emoji, as cutting a UTF-16 string leaves, cannot be hashed or saved."""
    return _SURROGATE.sub("\ufffd", text)
