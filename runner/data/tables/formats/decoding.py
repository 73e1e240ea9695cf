"""Decoding text files."""

import codecs
import io
from contextlib import suppress
from pathlib import Path

from runner.data.cleaning import without_surrogates
from runner.errors import InputError
from runner.spec.run_spec import RunSpec


def as_utf8(path: Path, spec: RunSpec) -> io.BytesIO:
    """The text with no byte-order mark. A StringIO would take four bytes for each character."""
    content, is_pool = path.read_bytes(), path in map(Path, spec.pool_files)
    flag, encoding = (
        ("--pool-encoding", spec.pool_encoding or spec.encoding) if is_pool else ("--encoding", spec.encoding)
    )
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise InputError(f"The encoding {encoding} is not known. Usual ones: utf-8, utf-16, cp1251, kz1048.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8 or XLSX, or name its encoding with {flag}: "
            "cp1251 or kz1048 for Excel's plain CSV, utf-16 for its Unicode text."
        ) from error
    # --encoding applies to several files, and an 8-bit one would garble a UTF-8 file without any error.
    if codecs.lookup(encoding).name != "utf-8":
        with suppress(UnicodeDecodeError):
            wide = content.isascii() and b"\0" in content  # UTF-16 with no mark is valid UTF-8 too
            if not wide and content.decode("utf-8-sig") != text.removeprefix("\ufeff"):
                advice = "Add --pool-encoding utf-8." if is_pool else f"Leave out {flag}, or save your files alike."
                advice = "Save your pools alike." if is_pool and len(spec.pool_files) > 1 else advice
                raise InputError(f"{path} is UTF-8, not {encoding}. {advice}")
        content = without_surrogates(text).encode()
    if not text.removeprefix("\ufeff").strip():
        raise InputError(f"{path} is empty.")
    return io.BytesIO(content.removeprefix(codecs.BOM_UTF8))
