"""What the names of the files in a folder say."""

import re
from pathlib import Path


def is_about_the_folder(path: Path) -> bool:
    return path.stem.lower() in ("readme", "license", "licence", "copying")


def natural_order(path: Path) -> list[str | int]:
    """A key that sorts w2 before w10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path.stem))]
