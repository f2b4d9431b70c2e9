"""The programs to measure: the kernels beside this file, and the real programs of a corpus folder."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

FULL_SCALE = 100


@dataclass(frozen=True)
class Program:
    name: str
    il: Path
    c: Path
    c_flags: list[str]
    link_flags: list[str]
    outputs: dict[int, Path]  # by scale
    is_kernel: bool  # takes a scale, and runs on every target


def kernels() -> list[Program]:
    def kernel(folder: Path) -> Program:
        name = folder.name
        outputs = {FULL_SCALE: folder / "expected.txt", 1: folder / "expected-small.txt"}
        return Program(name, folder / f"{name}.ssa", folder / f"{name}.c", ["-ffp-contract=off"], [], outputs, True)

    return [kernel(folder) for folder in sorted((Path(__file__).parent / "kernels").iterdir()) if folder.is_dir()]


def real_programs(corpus: Path) -> list[Program]:
    entries = tomllib.loads((corpus / "manifest.toml").read_text())["entry"]
    return [
        Program(entry["name"], corpus / entry["il"], corpus / entry["c"], entry["cflags"], entry["ldflags"],
                {FULL_SCALE: corpus / entry["expected"]}, False)
        for entry in entries
        if entry["kind"] == "program"
    ]
