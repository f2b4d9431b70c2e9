"""A program as a tree of text, in which each part knows what simpler text could stand in its place.

Every guard (against a zero divisor, an index out of range, a loop that never ends) lies in the same part as what it
guards. So a simpler program is either as well defined as the original or names something that is gone, which the
compiler refuses.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

NAME = re.compile(r"[%$:@][\w.]+")


class Part:
    __slots__ = ("items", "simpler", "defines", "is_block")

    def __init__(self, defines: str = "") -> None:
        self.items: list[str | Part] = []
        self.simpler: list[list[str | Part]] = []
        self.defines = defines  # if set, the part matters only while something else names this
        self.is_block = False  # statements, which may take the place of the statement around them

    def lines(self, into: list[str]) -> list[str]:
        for item in self.items:
            if isinstance(item, str):
                into.append(item)
            else:
                item.lines(into)
        return into

    def text(self) -> str:
        return "\n".join(self.lines([])) + "\n"

    def walk(self) -> Iterator["Part"]:
        """Parents before children, and uses before definitions. A part may be changed while it is being visited."""
        yield self
        for item in reversed(self.items):
            if isinstance(item, Part):
                yield from item.walk()


def drop_unused(root: Part) -> None:
    uses = Counter(NAME.findall(root.text()))
    definitions: dict[str, list[Part]] = defaultdict(list)
    for part in root.walk():
        if part.defines:
            definitions[part.defines].append(part)
    for name, parts in definitions.items():
        own = Counter(found for part in parts for found in NAME.findall(part.text()))
        if own[name] == uses[name]:
            uses -= own
            for part in parts:
                part.items = []


def shrink(root: Part, still_fails: Callable[[str], bool]) -> None:
    """Takes every simplification after which the program still fails, until none is left."""
    while shrink_once(root, still_fails):
        pass


def shrink_once(root: Part, still_fails: Callable[[str], bool]) -> bool:
    before = root.text()
    for part in root.walk():
        for simpler in part.simpler if part.items else []:
            original, part.items = part.items, simpler
            if still_fails(root.text()):
                part.simpler = []
                break
            part.items = original
        if part.defines.startswith("$") and part.items:
            try_dropping_unused(root, still_fails)
    try_dropping_unused(root, still_fails)
    return root.text() != before


def try_dropping_unused(root: Part, still_fails: Callable[[str], bool]) -> None:
    saved = [(part, part.items) for part in root.walk() if part.defines]
    drop_unused(root)
    if any(part.items is not items for part, items in saved if items) and not still_fails(root.text()):
        for part, items in saved:
            part.items = items


def without_dead_lines(text: str, still_fails: Callable[[str], bool]) -> str:
    """After `shrink`: drops the instructions and labels that nothing names, bar those that the failure needs."""
    lines = text.splitlines()
    uses = Counter(NAME.findall(text))
    for index in reversed(range(len(lines))):
        line, names = lines[index], NAME.findall(lines[index])
        if line.startswith(("%", "@")) and uses[names[0]] == 1 and " vaarg " not in line:
            if still_fails("\n".join(lines[:index] + lines[index + 1:]) + "\n"):
                uses -= Counter(names)
                del lines[index]
    return "\n".join(lines) + "\n"


def tidy(text: str) -> str:
    """Indents the instructions."""
    outer = ("@", "}", "function", "export", "data", "thread", "type", "#")
    return "".join(f"{line}\n" if line.startswith(outer) else f"    {line}\n" for line in text.splitlines() if line)
