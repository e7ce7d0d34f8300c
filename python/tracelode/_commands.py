"""The library's table of commands, and keyword arguments as its options."""

from __future__ import annotations

import inspect
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from difflib import get_close_matches
from typing import NamedTuple, TypeVar

from . import _core

Setting = tuple[str, bytes | None]
Function = TypeVar("Function", bound=Callable[..., object])


class Option(NamedTuple):
    name: str
    value: str | None  # what stands for it in help; None for a switch
    help: str


class Command(NamedTuple):
    summary: str
    description: str
    format: str | None
    options: dict[str, Option]  # by keyword, with the common ones


def _by_keyword(options: Iterable[tuple[str, str | None, str]]) -> dict[str, Option]:
    return {option[0].replace("-", "_"): Option(*option) for option in options}


COMMON = _by_keyword(_core.common_options())
COMMANDS = {
    name: Command(summary, description, format, _by_keyword(own) | ({} if operand else COMMON))
    for name, summary, description, operand, format, own in _core.commands()
}


def _text(keyword: str, value: object) -> str:
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, timedelta):
        ns = value // timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0)
        return f"+{ns}ns" if keyword in ("begin", "end", "timerange") else f"{ns}ns"
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return str(value)
    raise TypeError(f"{keyword} cannot be {value!r}")


def _values(keyword: str, option: Option, value: object) -> list[str]:
    if isinstance(value, (str, bytes)) or not isinstance(value, Iterable):
        return [_text(keyword, value)]
    if isinstance(value, Mapping):
        return [f"{_text(keyword, key)}={_text(keyword, item)}" for key, item in value.items()]
    items = [_text(keyword, item) for item in value]
    if keyword == "timerange":
        return [f"[{','.join(items)}]"]
    # An option that takes a list with commas is given once. Any other is repeated.
    return [",".join(items)] if keyword == "by" or (option.value or "").endswith(",...") else items


def settings_of(caller: str, known: Mapping[str, Option], given: Mapping[str, object]) -> Iterator[Setting]:
    for keyword, value in given.items():
        if keyword not in known:
            hint = "".join(f"; did you mean {word!r}?" for word in get_close_matches(keyword, known, 1))
            raise TypeError(f"{caller}() got an unexpected keyword argument {keyword!r}{hint}")
        option = known[keyword]
        if value is None:
            continue
        if option.value is not None:
            yield from ((option.name, os.fsencode(text)) for text in _values(keyword, option, value))
        elif value not in (True, False):
            raise TypeError(f"{keyword} must be True or False, not {value!r}")
        elif value:
            yield option.name, None
        elif f"no_{keyword}" in known:
            yield f"no-{option.name}", None


def command(name: str) -> Callable[[Function], Function]:
    """Gives a method the command's help, and a signature that spells out its `**options`."""

    def describe(method: Function) -> Function:
        if name not in COMMANDS:
            return method
        summary, description, _, options = COMMANDS[name]
        signature = inspect.signature(method)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        keywords = [
            inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None)
            for keyword in options
            if keyword not in signature.parameters
        ]
        lines = "\n".join(f"{key}={option.value or True}: {option.help}" for key, option in options.items())
        parts = [f"{summary[0].upper()}{summary[1:]}.", description, inspect.getdoc(method), lines]
        method.__doc__ = "\n\n".join(filter(None, parts))
        method.__signature__ = signature.replace(parameters=own + keywords)  # type: ignore[attr-defined]
        return method

    return describe
