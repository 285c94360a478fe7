"""The secret values in the results of settle's tasks, and text without them.

Ansible does not say where a value came from, so they are known by their text. A plain word among
them could be anyone's, and is masked only where a task may be repeating it.
"""

from __future__ import annotations

import base64
import contextlib
import functools
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from typing import IO, Any
from urllib.parse import quote, quote_plus, unquote

MASK = "********"
# A result's `invocation` lists the places of its secrets under this key.
PLACES = "secret_places"
SHORTEST = 4
# A value this long is masked even in the middle of a word.
UNMISTAKABLE = 12
REGION = r"[a-z]{2,4}(-[a-z]{2,4})?-(central|(north|south)?(east|west)?)-[0-9]"
PLAIN = re.compile(r"[a-z]{1,15}|[A-Z]{1,15}|[A-Z][a-z]{1,14}|[0-9]{1,5}|" + REGION)
NAME = re.compile(r"[a-z0-9._-]+")
PATH = re.compile(r"(/[a-z._-]{1,15}[0-9]?)+/?")
URL_PASSWORD = re.compile(r"://[^\s/:]*:([^\s/]+)@")
# A word also starts after a flag such as `-p`, and after an escape such as `\n` or `%20`.
WORD_START = r"(?:(?<![^\W_])|(?<=(?<!\w)-\w)|(?<=\\\w)|(?<=%\w\w))"

# Tasks run in forks of the process that prints, and a `no_log` result never reaches a callback.
# So the forks append to a file that has no name, and is gone with the run.
_channel: IO[bytes] | None = None


def open_channel() -> None:
    global _channel
    _channel = _channel or tempfile.TemporaryFile("ab+", buffering=0)  # noqa: SIM115


def places_in(result: Mapping[str, Any]) -> list[list[Any]] | None:
    """None, unless the result is one of settle's."""
    invocation = result.get("invocation")
    return invocation.get(PLACES) if isinstance(invocation, Mapping) else None


def announce(result: Mapping[str, Any]) -> None:
    """Tells the printing process each secret, its key, and its parts that are not in the open."""
    places = {tuple(place) for place in places_in(result) or []}
    if _channel and places:
        texts = list(leaves(result))
        public = "\n".join(text for place, text in texts if place not in places)
        found = [
            (place[-1], text, [it for it in parts(text) if it not in public])
            for place, text in texts
            if place in places
        ]
        _channel.write(json.dumps(found).encode() + b"\n")


def parts(text: str) -> set[str]:
    """The text, its lines, the texts in it if it is JSON, and the passwords of its URLs."""
    found = {text, *map(str.strip, text.splitlines())}
    with contextlib.suppress(ValueError, RecursionError):
        found.update(leaf for _, leaf in leaves(json.loads(text)))
    passwords = [password for it in found for password in URL_PASSWORD.findall(it)]
    return {it for it in (*found, *passwords, *map(unquote, passwords)) if len(it) >= SHORTEST}


def spellings(text: str) -> Iterator[str]:
    """As it is, inside the quotes of JSON, Python, YAML and a shell, in a URL, and as base64."""
    yield from (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    yield from (repr(text)[1:-1], text.replace("'", "''"), text.replace("'", "'\"'\"'"))
    raw = text.encode(errors="replace")
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw))
    yield base64.b64encode(raw).decode()
    # Inside a longer text, its base64 depends on where it starts in a group of three bytes.
    for start in range(3):
        groups = raw[start : len(raw) - (len(raw) - start) % 3]
        if len(groups) > 3:
            yield base64.b64encode(groups).decode()


def leaves(value: Any, place: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, (Mapping, list)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, (*place, key))


class Secrets:
    def __init__(self) -> None:
        self.members: set[tuple[Any, str]] = set()
        self.texts: set[str] = set()
        self.position = 0

    def catch_up(self) -> None:
        size = os.fstat(_channel.fileno()).st_size if _channel else 0
        if not _channel or size == self.position:
            return
        news = os.pread(_channel.fileno(), size - self.position, self.position)
        whole, end, _ = news.rpartition(b"\n")
        self.position += len(whole + end)
        for key, text, hidden in (it for line in whole.splitlines() for it in json.loads(line)):
            self.members.add((key, text))
            self.texts.update(it for part in hidden for it in spellings(part))

    def masked(self, value: Any, spared: str, with_words: bool) -> Any:
        """`spared` is text that is known to be in the open."""
        texts = (it for it in self.texts if with_words or not PLAIN.fullmatch(it))
        pattern = any_of(frozenset(it for it in texts if it not in spared))

        def mask(key: Any, item: Any) -> Any:
            if isinstance(item, str):
                shown = MASK if (key, item) in self.members else pattern.sub(MASK, item)
                return item if shown == item else shown
            if isinstance(item, Mapping):
                return {name: mask(name, inner) for name, inner in item.items()}
            return [mask(*it) for it in enumerate(item)] if isinstance(item, list) else item

        return mask(None, value)


@functools.lru_cache(maxsize=8)
def any_of(texts: frozenset[str]) -> re.Pattern[str]:
    def pattern(text: str) -> str:
        if PATH.fullmatch(text):
            return rf"(?<![\w./-]){re.escape(text)}(?![\w./-])"
        if PLAIN.fullmatch(text) or (len(text) < UNMISTAKABLE and NAME.fullmatch(text)):
            return rf"{WORD_START}{re.escape(text)}(?![^\W_])"
        return re.escape(text)

    return re.compile("|".join(map(pattern, sorted(texts, key=len, reverse=True))) or "(?!)")
