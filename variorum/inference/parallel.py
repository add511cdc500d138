"""The map for many fits, under the path that the manual gives."""

from variorum.runtime.workers import parallel_map

__all__ = ["parallel_map"]
