"""The ways to find the language and its compiler, and what is said when something is missing."""

import os
import shutil

from workspace import PROJECT, QBE_PROJECT, Workspace, returns

PROGRAM = "add_executable(program main.ssa)\n"


class Finding(Workspace):
    def builds(self, listing, *options, **environment):
        project = self.project(listing + PROGRAM, {"main.ssa": returns("main", 7)})
        project.configure(*options, **environment)
        project.build()
        self.assertEqual(project.status_of("program"), 7)
        return project

    def test_the_package_before_the_project(self):
        self.builds("find_package(QBE 0.1 REQUIRED)\nproject(test QBE)\n")

    def test_the_modules_of_a_checkout_and_a_named_compiler(self):
        compiler = self.prefix / "bin/qbecc"
        project = self.builds("project(test QBE)\n", f"-DCMAKE_MODULE_PATH={PROJECT / 'cmake-modules'}",
                              f"-DCMAKE_QBE_COMPILER={compiler}", PATH=os.environ["PATH"])
        self.assertEqual(self.cached("CMAKE_QBE_COMPILER", project.binary), str(compiler))

    def test_a_bare_enable_language_and_a_compiler_from_the_environment(self):
        shutil.copy(self.prefix / "bin/qbecc", self.root / "other")
        project = self.builds("project(test NONE)\nenable_language(QBE)\n",
                              f"-DCMAKE_MODULE_PATH={self.prefix / 'share/cmake/QBE'}",
                              QBECC=f"{self.root / 'other'} --runtime=tiny")
        self.assertEqual(self.cached("CMAKE_QBE_COMPILER", project.binary), str(self.root / "other"))
        self.assertIn("no dynamic section", project.headers_of("program"))

    def test_the_prefix_alone_and_a_second_run(self):
        project = self.builds(QBE_PROJECT, f"-DCMAKE_PREFIX_PATH={self.prefix}", PATH=os.environ["PATH"])
        self.assertNotIn("QBE compiler", project.configure())
        self.assertEqual(project.rebuilt(), [])

    def test_the_toolchain_file_of_the_host(self):
        self.builds("project(test QBE)\n", *self.toolchain(self.succeeds("qbecc", "-dumpmachine").strip()))

    def test_a_missing_or_wrong_compiler(self):
        self.assertIn("'absent' was not found. Install qbecc",
                      self.project(QBE_PROJECT).refusal("-DCMAKE_QBE_COMPILER=absent"))
        self.assertIn("which is not a program", self.project(QBE_PROJECT).refusal(QBECC="absent"))
        self.assertIn("is not qbecc", self.project(QBE_PROJECT).refusal(QBECC="true"))

    def test_a_compiler_that_cannot_link(self):
        refusal = self.project(QBE_PROJECT).refusal(LDFLAGS="-labsent")
        self.assertIn("cannot build a simple program", refusal)
        self.assertIn("unable to find library -labsent", refusal)

    def test_a_missing_assembler(self):
        make = f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja' if 'Ninja' in self.generator else 'make')}"
        self.assertIn("install binutils", self.project(QBE_PROJECT).refusal(make, PATH=str(self.prefix / "bin")))
