"""The code that a page of the manual shows."""

import re
import runpy
import shlex
from pathlib import Path

from variorum.cli import build_app

ROOT = Path(__file__).parents[1]


def pages_in(root):
    return [*sorted(root.glob("*.md")), *sorted(root.glob("docs/*.md"))]


def code_lines(page, language):
    """The page's lines, blank outside the language's blocks, so that errors have the page's line numbers."""
    lines, block = [], None
    for line in page.read_text("utf-8").splitlines():
        if is_fence := line.startswith("```"):
            block = line[3:].strip() if block is None else None
        lines.append(line if block == language and not is_fence else "")
    return lines


def python_blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8"))


def run_python(name, code, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = folder / f"{name}_md.py"
    script.write_text(code, encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")


def commands(page):
    lines = "\n".join(code_lines(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("variorum ")]


def check_commands_parse(page):
    for words in commands(page):
        command, *_ = build_app().parse_args(words, exit_on_error=False)
        assert command.__name__ == words[0]
