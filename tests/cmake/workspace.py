"""What the tests share: a folder outside the checkout, with qbecc installed in it and then moved."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
AWKWARD = "a b,é"
QBE_PROJECT = "project(test NONE)\nfind_package(QBE REQUIRED)\nenable_language(QBE)\n"

Word = str | Path


def returns(name: str, value: int) -> str:
    return f"export function w ${name}() {{\n@start\n\tret {value}\n}}\n"


def forwards(name: str, callee: str) -> str:
    return f"export function w ${name}() {{\n@start\n\t%value =w call ${callee}()\n\tret %value\n}}\n"


def require(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise unittest.SkipTest(f"{program} is not installed")


class Workspace(unittest.TestCase):
    tree: Path  # qbecc's own build tree
    cmake: str
    generator: str
    root: Path
    prefix: Path
    environment: dict[str, str]

    @classmethod
    def setUpClass(cls) -> None:
        require("ninja" if "Ninja" in cls.generator else "make")
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="qbecc-test-")))
        cls.prefix = cls.root / f"qbecc {AWKWARD}"
        cls.environment = {"PATH": os.environ["PATH"], "HOME": str(cls.root), "LC_ALL": "C.UTF-8"}
        cls.succeeds(cls.cached("CMAKE_COMMAND"), "--install", cls.tree, "--prefix", cls.root / "first")
        (cls.root / "first").rename(cls.prefix)
        cls.environment["PATH"] = cls.path_with(cls.prefix)

    @classmethod
    def cached(cls, name: str, tree: Path | None = None) -> str:
        found = re.search(rf"^{name}:\w+=(.*)$", ((tree or cls.tree) / "CMakeCache.txt").read_text(), re.M)
        return found[1] if found else ""

    @staticmethod
    def path_with(prefix: Path) -> str:
        return f"{prefix / 'bin'}:{os.environ['PATH']}"

    @classmethod
    def attempt(cls, *command: Word, **environment: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=cls.environment | environment, cwd=cls.root, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace")

    @classmethod
    def succeeds(cls, *command: Word, **environment: str) -> str:
        outcome = cls.attempt(*command, **environment)
        if outcome.returncode != 0:
            raise AssertionError(f"{command} exited with {outcome.returncode}:\n{outcome.stdout}")
        return outcome.stdout

    @classmethod
    def require_target(cls, triple: str, *abilities: str) -> None:
        line = re.search(rf"^{triple} .*", cls.succeeds("qbecc", "--list-targets"), re.M)
        for ability in abilities:
            if not line or ability not in line[0]:
                raise unittest.SkipTest(f"qbecc cannot {ability} for {triple} here")

    @classmethod
    def toolchain(cls, triple: str) -> tuple[Word, Word]:
        return "--toolchain", cls.prefix / f"share/qbecc/toolchains/{triple}.cmake"

    @classmethod
    def project(cls, listing: str, files: dict[str, str] | None = None, name: str = AWKWARD) -> "Project":
        project = Project(cls, Path(tempfile.mkdtemp(prefix=name, dir=cls.root)))
        project.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.25)\n" + listing)
        for path, text in (files or {}).items():
            project.write(path, text)
        return project

    @classmethod
    def sample(cls, name: str) -> "Project":
        project = cls.project("", name=name)
        shutil.copytree(PROJECT / "samples" / name, project.source, dirs_exist_ok=True)
        return project


class Project:
    """A user's project, built in one configuration."""

    def __init__(self, workspace: type[Workspace], source: Path) -> None:
        self.workspace = workspace
        self.source = source
        self.binary = source / "build"
        self.configuration = "Release"
        self.is_multiple = "Multi" in workspace.generator

    def write(self, name: str, text: str) -> None:
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)

    def configure_command(self, *options: Word) -> list[Word]:
        build_type = [] if self.is_multiple else [f"-DCMAKE_BUILD_TYPE={self.configuration}"]
        workspace = self.workspace
        return [workspace.cmake, "-G", workspace.generator, "-S", self.source, "-B", self.binary, *build_type, *options]

    def configure(self, *options: Word, **environment: str) -> str:
        log = self.workspace.succeeds(*self.configure_command(*options), **environment)
        if "CMake Warning" in log or "Deprecation" in log:
            raise AssertionError(log)
        return log

    def refusal(self, *options: Word, **environment: str) -> str:
        """Why it cannot be configured, on one line."""
        outcome = self.workspace.attempt(*self.configure_command(*options), **environment)
        if outcome.returncode == 0:
            raise AssertionError(f"the project was configured:\n{outcome.stdout}")
        return " ".join(outcome.stdout.split())

    def build_command(self, *options: Word) -> list[Word]:
        return [self.workspace.cmake, "--build", self.binary, "--config", self.configuration, *options]

    def build(self, *options: Word, **environment: str) -> str:
        return self.workspace.succeeds(*self.build_command(*options), **environment)

    def rebuilt(self) -> list[str]:
        """Builds, and gives the names of the sources that were compiled."""
        return sorted(re.findall(r"Building QBE object .*/(.*)\.o$", self.build(), re.M))

    def install(self, prefix: Path, *options: Word) -> None:
        self.workspace.succeeds(self.workspace.cmake, "--install", self.binary, "--config", self.configuration,
                                "--prefix", prefix, *options)

    def passes_its_tests(self, *options: Word, **environment: str) -> None:
        self.configure(*options, **environment)
        self.build(**environment)
        ctest = Path(self.workspace.cmake).with_name("ctest")
        self.workspace.succeeds(ctest, "--test-dir", self.binary, "-C", self.configuration, "--no-tests=error",
                                "--output-on-failure", **environment)

    def output(self, name: str) -> Path:
        return self.binary / self.configuration / name if self.is_multiple else self.binary / name

    def status_of(self, name: str) -> int:
        return self.workspace.attempt(self.output(name)).returncode

    def headers_of(self, name: Word) -> str:
        return self.workspace.succeeds("readelf", "-hdW", self.output(str(name)))
