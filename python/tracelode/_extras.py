"""Packages that only some calls need."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module.partition(".")[0]:
            raise
        advice = f"this needs {error.name}; install it, or the extra tracelode[{extra}]"
        raise ModuleNotFoundError(advice, name=error.name) from None
