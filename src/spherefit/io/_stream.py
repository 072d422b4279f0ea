"""From a path or a pipe to blocks of UTF-8 lines."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from ..errors import InputError

Source = str | os.PathLike[str] | IO[bytes]

_FIRST_BLOCK = 1 << 20
_BLOCK = 1 << 22
_LONG_ROW = re.compile(
    r'^(?:[^"\n]*+"[^"\n]*+")*+[^"\n]*+(?<![^,;\t\n])"[^"\n]*+\n[^"]{0,1000}+"(?=[,;\t\n]).*', re.M
)


def source_name(source: Source) -> str:
    if source == "-":
        return "<stdin>"
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "name", "<stream>"))


@contextmanager
def opened(source: Source) -> Iterator[Any]:
    """The source's bytes, unpacked and peekable. Errors raised meanwhile get its name."""
    with ExitStack() as stack:
        stream: Any = source
        if source == "-":
            stream = sys.stdin.buffer
        elif isinstance(source, str | os.PathLike):
            stream = stack.enter_context(open(source, "rb"))
        elif isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
            raise TypeError("give a path, '-', or a file opened in binary mode ('rb')")
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
            stack.callback(stream.detach)  # The caller's file stays open.
        try:
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{source_name(source)}: truncated or corrupt ({error})") from None
        except InputError as error:
            error.args = (f"{source_name(source)}: {error}",)
            raise


def _encoding(stream: Any) -> str:
    return json.detect_encoding(stream.peek(4)[:4])


@contextmanager
def as_text(stream: Any) -> Iterator[IO[str]]:
    """The stream as text. Numbers are ASCII, so a legacy code page can spoil only a label."""
    text = io.TextIOWrapper(stream, _encoding(stream), errors="replace")
    try:
        yield text
    finally:
        text.detach()


def blocks(stream: Any) -> Generator[bytes, None, None]:
    """Whole lines in UTF-8, megabytes at a time. The first block is the smallest."""
    size = _FIRST_BLOCK
    if _encoding(stream) == "utf-8" and b"\n" in stream.peek(1):
        while block := stream.read(size):  # Decoding would take as long as parsing.
            yield block + stream.readline(_BLOCK)
            size = _BLOCK
        return
    with as_text(stream) as text:
        while lines := text.read(size):
            yield (lines + text.readline(_BLOCK)).encode()
            size = _BLOCK


def split_lines(block: bytes) -> list[str]:
    """A block's lines. A quoted cell that runs over several is gathered into the first."""
    text = io.StringIO(block.decode(errors="replace"), newline=None).read()
    if '"' in text:
        text = _LONG_ROW.sub(
            lambda row: row[0].replace("\n", " ") + "\n" * row[0].count("\n"), text
        )
    return text.removesuffix("\n").split("\n") if text else []
