"""The compilers that qbecc is set beside, and a cache of what they build."""

import hashlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.compiler import Target, Word

from .measure import must_run
from .programs import Program
from .report import Bench

QBE_TARGETS = {"x86_64-linux-gnu": "amd64_sysv", "aarch64-linux-gnu": "arm64", "riscv64-linux-gnu": "rv64"}
CLANG_FLAGS = {"loongarch64-linux-gnu": ["-mno-lsx", "-fno-builtin-bcmp"]}
WASI_LIBC = Path("/usr/lib/wasm32-wasi/libc.a")


@dataclass(frozen=True)
class Peer:
    name: str
    target: Target
    compiler: list[str]
    gcc: str | None  # assembles and links; without it, qbecc links the peer's object to the tiny runtime


@dataclass(frozen=True)
class Build:
    object: Path
    executable: Path


def find_gcc(bench: Bench, target: Target) -> str | None:
    return shutil.which("gcc" if target == bench.qbecc.host else f"{target.triple}-gcc")


def with_long_longs(source: str) -> str:
    """A kernel's C for a target whose `long` has 32 bits. The sizes that the C library takes stay as they are."""
    source = re.sub(r"\blong\b(?!\);$)|(?<=\()long\b", "long long", source, flags=re.M)
    source = re.sub(r"\b((?:0x[0-9a-f]+|\d+)U?L)\b", r"\1L", source)
    return re.sub(r"%l(?=[dux])", "%ll", source)


def find_peers(bench: Bench, target: Target) -> list[Peer]:
    """The kernels' C assumes a 64-bit `long`, so Windows is set beside the host's compilers.

    So is WebAssembly, unless clang has a C library for it: Debian's wasi-libc and libclang-rt-19-dev-wasm32.
    """
    host = bench.qbecc.host
    clang = shutil.which("clang-19") or shutil.which("clang")
    if target.triple.startswith("wasm") and clang and WASI_LIBC.exists():
        return [Peer("clang", target, [clang, "-O2", target.option], None)]
    if "linux" not in target.triple and host:
        target = host
    gcc = find_gcc(bench, target)
    peers = []
    if gcc:
        peers.append(Peer("gcc", target, [gcc, "-O2"], gcc))
    if clang:
        peers.append(Peer("clang", target, [clang, "-O2", target.option, *CLANG_FLAGS.get(target.triple, [])], gcc))
    if bench.qbe and gcc and target.triple in QBE_TARGETS:
        peers.append(Peer("QBE", target, [bench.qbe, "-t", QBE_TARGETS[target.triple]], gcc))
    usual = ["gcc", "qbe"] if target == host else ["gcc", "clang", "qbe"]
    return [peer for peer in peers if peer.name.lower() in (usual if bench.peers is None else bench.peers)]


def link_flags(bench: Bench, target: Target) -> list[str]:
    """A static program needs no C library folder under qemu."""
    return ["-static"] if "linux" in target.triple and target != bench.qbecc.host else []


def build_with(bench: Bench, peer: Peer, program: Program) -> Build:
    source = program.il if peer.name == "QBE" else program.c
    recipe = repr((peer, program.c_flags, program.link_flags, os.stat(peer.compiler[0]).st_mtime))
    key = hashlib.sha256(recipe.encode() + source.read_bytes()).hexdigest()[:12]
    folder = bench.cache / f"{program.name}-{peer.name}-{peer.target.triple}-{key}"
    build = Build(folder / "program.o", folder / "program")
    if not build.executable.exists():
        folder.mkdir(parents=True, exist_ok=True)
        linker: list[Word] = [peer.gcc] if peer.gcc else [bench.qbecc.path, peer.target.option]
        if peer.name == "QBE":
            must_run([*peer.compiler, source, "-o", folder / "program.s"])
            must_run([*linker, "-c", folder / "program.s", "-o", build.object])
            linker.append("-no-pie")
        else:
            if peer.target.triple.startswith("wasm"):
                source, linker = folder / "program.c", [*peer.compiler]
                source.write_text(with_long_longs(program.c.read_text()))
            must_run([*peer.compiler, "-w", *program.c_flags, "-c", source, "-o", build.object])
        must_run([*linker, build.object, *program.link_flags, *link_flags(bench, peer.target), "-o", build.executable])
    return build
