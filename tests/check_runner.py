#!/usr/bin/env python3
"""Tests the IL test runner: each kind of expectation must fail when it is wrong, alone and in a shared program."""

import sys
import tempfile
from pathlib import Path

from harness.compiler import SKIPPED, TESTS, Compiler, command_line, run

PROGRAM = """
data $text = { b "$text", b 0 }
export function w $twice(w %x) {
@start
    %y =w xor %x, 12345
    ret %y
}
export function w $main() {
@start
    call $puts(l $text)
    ret 3
}
"""
RIGHT = "# expect-stdout: $text\n# expect-exit: 3\n"
INVALID = "\nexport function $f() {\n@start\n    frobnicate\n}\n"

PASSING = {
    "plain": RIGHT + PROGRAM,
    "patterns": RIGHT + "# il-count $twice: 1 xor\n# il-lacks $main: xor\n# asm-has $twice: 12345" + PROGRAM,
    "error": "# expect-error: 4:5 frobnicate" + INVALID,
}
FAILING = {
    "output": "# expect-stdout: other\n# expect-exit: 3" + PROGRAM,
    "no-output": "# expect-exit: 3" + PROGRAM,
    "status": "# expect-stdout: $text" + PROGRAM,
    "trap": "# expect-stdout: $text\n# expect-exit: trap" + PROGRAM,
    "stderr": RIGHT + "# expect-stderr: something" + PROGRAM,
    "il-has": RIGHT + "# il-has $main: xor" + PROGRAM,
    "il-lacks": RIGHT + "# il-lacks: xor" + PROGRAM,
    "il-count": RIGHT + "# il-count: 2 xor" + PROGRAM,
    "asm-has": RIGHT + "# asm-has $main: 12345" + PROGRAM,
    "no-function": RIGHT + "# asm-lacks $absent: 12345" + PROGRAM,
    "no-target": RIGHT + "# asm-lacks vax: 12345" + PROGRAM,
    "misspelt": RIGHT + "# expect-stdot: $text" + PROGRAM,
    "no-expectation": PROGRAM,
    "no-error": "# expect-error: 1" + PROGRAM,
    "error-line": "# expect-error: 3" + INVALID,
    "error-column": "# expect-error: 4:1" + INVALID,
    "error-text": "# expect-error: 4 something else" + INVALID,
}


def main() -> int:
    qbecc = Compiler(command_line(__doc__, jobs=False).parse_args().qbecc)
    if not qbecc.host or not qbecc.host.runs:
        return SKIPPED
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in (PASSING | FAILING).items():
            Path(scratch, f"{name}.ssa").write_text(text)
        options = ["--qbecc", str(qbecc.path), "--on", "host,text", "-O1"]
        outcome = run([sys.executable, "-B", TESTS / "run_il.py", scratch, *options])
    failed = {Path(line.split()[1]).stem for line in outcome.out.splitlines() if line.startswith("FAIL")}
    if outcome.status == 1 and failed == set(FAILING):
        return 0
    print(f"{outcome.out}{outcome.err}\nwrong verdicts: {sorted(failed ^ set(FAILING))}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
