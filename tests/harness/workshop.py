"""Checks that take several steps: each is a function, run once for each of its targets in a folder of its own."""

import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .compiler import SKIPPED, Compiler, Target, Word, comma_list, command_line, encode, matches, run

NATIVE = ["*-linux", "*-windows", "*-apple"]


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


def installed(name: str) -> str:
    """The path of a program, which for LLVM's may end in its version."""
    if path := shutil.which(f"{name}-19") or shutil.which(name):
        return path
    raise Skipped(f"{name} is not installed")


def output_of(name: str, *arguments: Word) -> str:
    outcome = run([installed(name), *arguments])
    if outcome.status != 0:
        raise Failed(f"{name} {' '.join(map(str, arguments))}: {outcome.summary()}\n{outcome.out[-2000:]}")
    return outcome.out


def expect_equal(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise Failed(f"{what}: got {got!r} in place of {wanted!r}")


class Workshop:
    def __init__(self, qbecc: Compiler, target: Target, folder: Path) -> None:
        self.qbecc, self.target, self.folder = qbecc, target, folder

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_bytes(encode(text))
        return self.folder / name

    def __call__(self, *arguments: Word) -> str:
        """Runs qbecc for the target, which must succeed in silence."""
        if not self.target.runs and ("--exec" in arguments or "--launch" in arguments):
            raise Skipped("its programs cannot run here")
        if not self.target.links and "-c" not in arguments and "-S" not in arguments:
            raise Skipped("its programs cannot be linked here")
        outcome = self.qbecc(self.target.option, *arguments)
        if "no assembler for" in outcome.err or "no C compiler for" in outcome.err:
            raise Skipped(outcome.err.splitlines()[0])
        if outcome.status != 0 or outcome.err:
            raise Failed(f"{' '.join(map(str, arguments))}: {outcome.summary()}\n{outcome.out[-2000:]}")
        return outcome.out

    def expect(self, output: str, *arguments: Word) -> None:
        expect_equal(" ".join(map(str, arguments)), self(*arguments), output)

    def assemblers(self) -> list[list[str]]:
        """Options that choose each assembler in turn: the usual one, and llvm-mc where that is another."""
        plan = self.qbecc(self.target.option, "-###", "-c", self.write("empty.ssa", ""))
        if "llvm-mc" in plan.out + plan.err:
            return [[]]
        flags = ', "${llvm_flags}"' if "linux" in self.target.triple else ""
        toolchain = self.write("llvm.toml", f"""inherit = "{self.target.triple}"
            [assembler]
            program = "llvm-mc"
            minimum_version = 15
            arguments = ["-triple=${{target}}", "-filetype=obj"{flags}]
        """)
        return [[], [f"--toolchain={toolchain}"]]


Check = Callable[[Workshop], None]


def run_checks(description: str | None, checks: Mapping[Check, Sequence[str]]) -> int:
    """Each check comes with the patterns of its targets. Gives the script's exit status."""
    parser = command_line(description, jobs=False)
    parser.add_argument("names", nargs="*", help="of checks; all by default")
    parser.add_argument("--on", type=comma_list, default=["*"], help="host, or starts of triples; all by default")
    options = parser.parse_args()
    qbecc = Compiler(options.qbecc)
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for target in qbecc.select(options.on):
        for check, patterns in checks.items():
            if not matches(target.triple, patterns) or (options.names and check.__name__ not in options.names):
                continue
            with tempfile.TemporaryDirectory() as folder:
                try:
                    check(Workshop(qbecc, target, Path(folder)))
                    counts["passed"] += 1
                except (Failed, Skipped) as reason:
                    verdict = type(reason).__name__.lower()
                    print(f"{verdict} {check.__name__} on {target.triple}: {reason}", flush=True)
                    counts[verdict] += 1
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return 1 if counts["failed"] else 0 if counts["passed"] else SKIPPED
