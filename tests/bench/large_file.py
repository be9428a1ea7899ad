"""A long Python file with marked lines, and the script that proposes a change to each of them."""

from collections.abc import Container

from model import Script, one_by_one
from wire import ToolCall

PATH = "large.py"
PROMPT = "Replace the legacy calls."


def source(line_count: int, marked: Container[int]) -> str:
    """Each line has 50 bytes."""
    return "".join(
        f"value_{line:07} = {'legacy' if line in marked else 'modern'}(first_argument, {line:09})\n"
        for line in range(line_count)
    )


def read_line(line: int) -> ToolCall:
    return ToolCall("file_read", {"path": PATH, "start_line": line + 1, "end_line": line + 1})


def change_marked_lines() -> Script:
    edit = {"path": PATH, "old_string": "legacy(", "new_string": "modern(", "replace_all": True}
    return one_by_one(read_line(0), ToolCall("file_edit", edit))
