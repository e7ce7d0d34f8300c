"""Read and analyse performance traces."""

from . import _core

__version__ = _core.version
