"""A stand-in for macOS. Programs are linked against a stub libSystem, and run on Linux by tests/macos/loader.c."""

import atexit
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from .compiler import TESTS, Compiler, Target

STAND_IN = TESTS / "macos"
LINUX_TWINS = {"x86_64-apple-darwin": "x86_64-linux-gnu", "arm64-apple-darwin": "aarch64-linux-gnu"}


def with_stand_in(qbecc: Compiler, target: Target) -> Target:
    """The target, with a toolchain file that goes as far as the installed tools allow. Any other is left as it is."""
    if target.triple not in LINUX_TWINS or target.links:
        return target
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    toolchain = folder / "toolchain.toml"
    text = f'inherit = "{target.triple}"\nsysroot = {json.dumps(str(STAND_IN))}\n'
    twin = qbecc.select([LINUX_TWINS[target.triple]])[0]
    if runs := twin.runs and twin.has_libc and twin.compiles_c:
        loader = folder / "loader.o"
        built = qbecc(twin.option, "-c", STAND_IN / "loader.c", "-o", loader)
        if built.status != 0:
            raise SystemExit(f"cannot build the Mach-O loader: {built.summary()}")
        arguments = [twin.option, str(loader), "-lm", "--exec", "--"]
        text += f"[emulator]\nprogram = {json.dumps(str(qbecc.path))}\narguments = {json.dumps(arguments)}\n"
    toolchain.write_text(text)
    facts = qbecc(f"--toolchain={toolchain}", "--print-toolchain").out
    if "missing_assembler=" in facts or "missing_linker=" in facts:
        return target
    return replace(target, links=True, runs=runs, has_libc=True, toolchain=toolchain)
