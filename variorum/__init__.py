"""Models of textual variation: who copied whom, and why a passage was changed."""

import lazy_loader

# First of all, so that it notes the state of the source before any more is loaded.
from variorum.runtime import source as _source  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
