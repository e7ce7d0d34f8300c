"""Read and analyse performance traces: `tracelode.open("traces/").top().to_pandas()`."""

# Names are loaded at their first use, since the command and the profiler start here too, and need none.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._public import *  # noqa: F403

    __version__: str
else:
    from importlib import import_module as _import

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return _import("._core", __name__).version
        if name in ("metrics", "options", "profiler"):
            return _import(f".{name}", __name__)
        if name == "__all__" or not name.startswith("_"):
            public = _import("._public", __name__)
            if hasattr(public, name):
                return globals().setdefault(name, getattr(public, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__", "options", "profiler"]
