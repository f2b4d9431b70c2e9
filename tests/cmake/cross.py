"""Cross-building with nothing but a toolchain file."""

import os
import shutil
import unittest

from workspace import PROJECT, QBE_PROJECT, Workspace, forwards, require, returns


class Runnable(Workspace):
    triple: str
    program = "primes"
    kind: str  # as `file` words it

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        require("file")
        cls.require_target(cls.triple, "run")

    def test_the_cross_sample(self):
        project = self.sample("cross")
        project.passes_its_tests(*self.toolchain(self.triple))
        self.assertIn(self.kind, self.succeeds("file", project.output(self.program)))

    def test_try_run_and_strip(self):
        project = self.project("""
            project(test QBE)
            try_run(status built SOURCES ${PROJECT_SOURCE_DIR}/main.ssa)
            message(STATUS "tried: ${status}")
            add_executable(program main.ssa)
            install(TARGETS program)
        """, {"main.ssa": returns("main", 7)})
        self.assertIn("tried: 7", project.configure(*self.toolchain(self.triple)))
        project.build()
        project.install(project.source / "installed", "--strip")
        (program,) = (project.source / "installed/bin").iterdir()
        self.assertNotIn("not stripped", self.succeeds("file", program))
        self.assertEqual(self.attempt("qbecc", f"--target={self.triple}", "--launch", "--", program).returncode, 7)


class Hosted(Runnable):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.require_target(cls.triple, "compile C")

    def test_the_mixed_sample(self):
        self.sample("mixed").passes_its_tests(*self.toolchain(self.triple))


class Riscv64(Hosted):
    triple = "riscv64-linux-gnu"
    kind = "RISC-V"

    def test_shared_libraries(self):
        self.sample("cross").passes_its_tests(*self.toolchain(self.triple), "-DBUILD_SHARED_LIBS=ON")

    def test_a_toolchain_file_that_was_written_for_c(self):
        project = self.sample("cross")
        project.write("mine.cmake", "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_SYSTEM_PROCESSOR riscv64)\n")
        project.configure("--toolchain", project.source / "mine.cmake")
        project.build()
        self.assertIn(self.kind, self.succeeds("file", project.output(self.program)))

    def test_a_missing_emulator(self):
        tools = self.root / "tools"
        tools.mkdir()
        for tool in ("ninja", "make", "llvm-mc-19", "ld.lld-19"):
            require(tool)
            (tools / tool).symlink_to(shutil.which(tool))
        refusal = self.project(QBE_PROJECT).refusal(*self.toolchain(self.triple), PATH=str(tools))
        self.assertIn("install qemu-user", refusal)
        self.project(QBE_PROJECT).configure(
            *self.toolchain(self.triple), "-DCMAKE_CROSSCOMPILING_EMULATOR=", PATH=str(tools))


class Loongarch64(Runnable):
    triple = "loongarch64-linux-gnu"
    kind = "LoongArch"

    def test_c_without_a_c_library(self):
        self.require_target(self.triple, "compile C")
        project = self.project("project(test C QBE)\nadd_executable(program main.ssa seven.c)",
                               {"main.ssa": forwards("main", "seven"), "seven.c": "int seven(void) { return 7; }\n"})
        project.configure(*self.toolchain(self.triple))
        project.build()
        self.assertEqual(self.attempt("qemu-loongarch64", project.output("program")).returncode, 7)


class Aarch64(Hosted):
    triple = "aarch64-linux-gnu"
    kind = "aarch64"


class Windows(Hosted):
    triple = "x86_64-w64-windows-gnu"
    program = "primes.exe"
    kind = "PE32+"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # A new folder for Wine would take long to make.
        cls.environment["WINEPREFIX"] = os.environ.get("WINEPREFIX", os.path.expanduser("~/.wine"))

    def test_shared_libraries(self):
        self.sample("cross").passes_its_tests(*self.toolchain(self.triple), "-DBUILD_SHARED_LIBS=ON")


class Wasm(Runnable):
    triple = "wasm32-wasi"
    program = "primes.wasm"
    kind = "WebAssembly"


class Apple(Workspace):
    def test_a_program_and_a_library_link_against_the_sysroot(self):
        triple = "arm64-apple-darwin"
        self.require_target(triple, "compile")
        if not (shutil.which("ld64.lld-19") and shutil.which("file")):
            raise unittest.SkipTest("lld-19 or file is not installed")
        project = self.sample("cross")
        project.configure(*self.toolchain(triple), f"-DCMAKE_SYSROOT={PROJECT}/tests/macos", "-DBUILD_SHARED_LIBS=ON")
        project.build()
        self.assertIn("Mach-O 64-bit arm64 executable", self.succeeds("file", project.output("primes")))
        self.assertIn("shared library", self.succeeds("file", project.output("libsieve.dylib")))
