"""Keeping compiled code between processes, as the commands do."""

from variorum.runtime.compiling import enable

__all__ = ["enable"]
