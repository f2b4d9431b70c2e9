#!/usr/bin/env python3
"""Runs the libFuzzer targets, from the project's own files as seeds. `./dev fuzz` builds them and comes here.

The last step, `assemble`, gives each valid input that the IL fuzzer has kept to every target's assembler.

    ./dev fuzz --seconds 600
    ./dev fuzz il assemble
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.compiler import PROJECT, TESTS, Compiler, command_line

LONGEST_INPUT = 2500
STEPS = ["il", "command_line", "toolchain", "assemble"]


def quoted_words(path: str) -> list[str]:
    return re.findall(r'"([-\w.=,+]+)"', (PROJECT / path).read_text())


def il_seeds() -> Iterator[str]:
    """Small inputs run sooner and mutate better, so each function is a seed, with the types and data of its file."""
    for path in sorted((TESTS / "il").rglob("*.ssa")):
        text = re.sub(r"(?m)^\s*#.*\n", "", path.read_text(errors="replace"))
        shared = "".join(re.findall(r"(?m)^(?:\w+ )*(?:type|data) .*}\n", text))
        yield text
        for function in re.findall(r"(?ms)^(?:export )?(function .*?^}\n)", text):
            yield shared * (len(shared) < LONGEST_INPUT // 4) + "export " + function


def seeds_and_words(name: str, qbecc: Compiler) -> tuple[list[str], list[str]]:
    if name == "il":
        words = [word for file in ("mnemonics", "scanner") for word in quoted_words(f"backend/parse/{file}.cpp")]
        edges = [str(edge) for n in (7, 11, 12, 15, 16, 30, 31, 32, 63) for edge in (2**n - 1, 2**n, -2**n)]
        return list(il_seeds()), words + edges + ["env", "extern", "...", "$memcpy", "$memset", "$setjmp", "$main"]
    if name == "command_line":
        words = quoted_words("driver/command_line/options.cpp") + [t.triple for t in qbecc.targets]
        return [f"{word} a.ssa 'e.o' @more" for word in words] + ["--toolchain=own.toml c.c d.s -lf -L."], words
    files = [path.read_text() for path in sorted((PROJECT / "toolchains").rglob("*.toml"))]
    return files, quoted_words("driver/toolchain/toolchain.cpp") + ["${", "${find:", "[[", "'''"]


def fuzz(name: str, qbecc: Compiler, folder: Path, seconds: int) -> bool:
    corpus, dictionary = folder / name, folder / f"{name}.dict"
    corpus.mkdir(exist_ok=True)
    seeds, words = seeds_and_words(name, qbecc)
    for number, seed in enumerate(seeds):
        if name != "il" or len(seed) <= LONGEST_INPUT:
            (corpus / f"seed-{number}").write_text(seed)
    dictionary.write_text("".join(f'"{word}"\n' for word in sorted(set(words))))
    options = [f"-dict={dictionary}", f"-max_len={LONGEST_INPUT}", f"-max_total_time={seconds}", "-timeout=60",
               f"-artifact_prefix={folder}/{name}-", "-print_final_stats=1"]
    return subprocess.run([folder / f"{name}_fuzzer", *options, corpus]).returncode == 0


def assemble(qbecc: Compiler, folder: Path, jobs: int) -> bool:
    """A located error is a limit of the target. Any other is the assembler's complaint, or a crash."""
    targets = [target for target in qbecc.targets
               if "wasm" not in target.triple and qbecc(target.option, "-c", "-", "-o", "/dev/null").status == 0]
    valid = [path for path in sorted((folder / "il").iterdir()) if qbecc("-fsyntax-only", "-xqbe", path).status == 0]

    def count_failures(path: Path) -> int:
        level = ["-O2", "-O0", "-g"][path.stat().st_size % 3]
        outcomes = [(t, qbecc(t.option, level, "-c", "-xqbe", path, "-o", "/dev/null")) for t in targets]
        failed = [(t, end) for t, end in outcomes if end.status != 0 and not end.err.startswith(str(path))]
        for target, outcome in failed:
            print(f"FAILED {path} {target.option} {level}: {outcome.summary()}", flush=True)
        return len(failed)

    with ThreadPoolExecutor(jobs) as pool:
        failures = sum(pool.map(count_failures, valid))
    print(f"{len(valid)} inputs on {len(targets)} targets: {failures} failed")
    return failures == 0 and bool(valid)


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("steps", nargs="*", default=STEPS, metavar="STEP", help=", ".join(STEPS))
    parser.add_argument("--seconds", type=int, default=60, help="for each fuzzer (60)")
    parser.add_argument("--folder", type=Path, default=PROJECT / "build-fuzz/tests/fuzz",
                        help="has the fuzzers, and gets what they keep and find")
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"no step named {unknown.pop()}")
    qbecc, folder = Compiler(options.qbecc), options.folder.absolute()
    passed = [
        assemble(qbecc, folder, options.jobs) if step == "assemble" else fuzz(step, qbecc, folder, options.seconds)
        for step in options.steps
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
