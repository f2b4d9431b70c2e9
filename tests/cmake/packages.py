"""The installed tree, the packages, and qbecc fetched by another project."""

import os
import re
import shlex
import shutil
from pathlib import Path

from workspace import PROJECT, Workspace, require


class Tree(Workspace):
    def test_the_samples(self):
        for name in ("hello", "mixed", "cross"):
            self.sample(name).passes_its_tests()

    def test_nothing_names_the_checkout_or_the_first_place(self):
        for path in (path for path in self.prefix.rglob("*") if path.is_file()):
            contents = path.read_bytes()
            if not contents.startswith((b"\x7fELF", b"!<arch>")):
                for place in (PROJECT, self.tree, self.root):
                    self.assertFalse(bytes(place) + b"/" in contents, f"{path} names {place}")

    def test_the_drop_in(self):
        self.assertTrue((self.prefix / "libexec/qbecc/qbe").samefile(self.prefix / "bin/qbecc"))
        self.assertIn("usage: qbe ", self.succeeds(self.prefix / "libexec/qbecc/qbe", "-h"))

    def test_the_manual_page_has_every_option(self):
        page = (self.prefix / "share/man/man1/qbecc.1").read_text().replace("\\-", "-")
        listed = [name + value for name, value in re.findall(r"^\\fB(-.*)\\fI(.*)\\fR$", page, re.M)]
        self.assertEqual(listed, re.findall(r"^  (-.*?)  ", self.succeeds("qbecc", "--help"), re.M))

    def test_completion(self):
        def complete(line):
            script = 'source "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _qbecc qbecc; echo "${COMPREPLY[*]}"'
            file = self.prefix / "share/bash-completion/completions/qbecc"
            return self.succeeds("bash", "-c", script, file, line).strip()
        self.assertEqual(complete("qbecc --inter"), "--interpret")
        self.assertEqual(complete("qbecc a.ssa --target=x86_64-l"), "x86_64-linux-gnu")
        self.assertEqual(complete("qbecc -t amd64_s"), "amd64_sysv")
        self.assertEqual(complete("qbecc --runtime=t"), "tiny")
        self.assertEqual(complete("qbecc main"), "")


class Library(Workspace):
    """The first program in each language of docs/library.md."""

    def clients(self):
        page = (PROJECT / "docs/library.md").read_text()
        for extension in ("c", "cpp"):
            code, output = re.search(rf"```{extension}\n([^`]*)```\n+```text\n([^`]*)```", page).groups()
            yield extension, code, output

    def test_find_package(self):
        for extension, code, output in self.clients():
            project = self.project(f"""
                project(client {"C" if extension == "c" else "CXX"})
                find_package(QBE REQUIRED)
                add_executable(client client.{extension})
                target_link_libraries(client PRIVATE QBE::backend)
            """, {f"client.{extension}": code})
            project.configuration = "None"
            project.configure()
            project.build()
            self.assertEqual(self.succeeds(project.output("client")), output)

    def test_pkg_config(self):
        require("pkg-config")
        prefix = self.root / "plain"  # pkg-config's output is split by a shell
        prefix.symlink_to(self.prefix)
        folder = prefix / self.cached("CMAKE_INSTALL_LIBDIR") / "pkgconfig"
        flags = shlex.split(self.succeeds("pkg-config", "--cflags", "--libs", "qbecc", PKG_CONFIG_PATH=str(folder)))
        for extension, code, output in self.clients():
            (self.root / f"client.{extension}").write_text(code)
            self.succeeds(*(["cc"] if extension == "c" else ["c++", "-std=c++20"]), f"client.{extension}", *flags)
            self.assertEqual(self.succeeds(self.root / "a.out"), output)


class Package(Workspace):
    def pack(self, generator, pattern):
        self.succeeds(Path(self.cmake).with_name("cpack"), "--config", self.tree / "CPackConfig.cmake",
                      "-G", generator, "-B", self.root)
        (package,) = self.root.glob(pattern)
        return package

    def serves(self, prefix):
        shutil.rmtree(self.prefix)
        project = self.sample("hello")
        project.passes_its_tests(PATH=self.path_with(prefix))
        self.assertEqual(self.cached("CMAKE_QBE_COMPILER", project.binary), str(prefix / "bin/qbecc"))


class Debian(Package):
    def test_the_unpacked_package(self):
        require("dpkg-deb", "file")
        package = self.pack("DEB", "qbecc_*.deb")
        self.assertRegex(self.succeeds("dpkg-deb", "--field", package, "Depends"), "binutils.*libc6-dev.*lld")
        self.succeeds("dpkg-deb", "--extract", package, "unpacked")
        self.serves(self.root / "unpacked/usr")


class Tarball(Package):
    def test_the_unpacked_package(self):
        package = self.pack("TGZ", "qbecc-*.tar.gz")
        self.succeeds("tar", "xf", package)
        self.serves(self.root / package.name.removesuffix(".tar.gz"))


class Fetched(Workspace):
    def test_from_a_git_url(self):
        require("git")
        shutil.rmtree(self.prefix)
        origin = self.root / "origin"
        shutil.copytree(PROJECT, origin, ignore=shutil.ignore_patterns("build", "build-*", ".git", "tests"))
        git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=All"]):
            self.succeeds(*git, *command)

        # With the same flags, layout and locale as qbecc's own build, a compiler cache serves this one.
        fetched = self.root / "fetched"
        names = ("CMAKE_CXX_COMPILER", "CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_CXX_FLAGS")
        options = ";".join(f"-D{name}={self.cached(name)}" for name in names)
        type(self).generator = self.cached("CMAKE_GENERATOR")
        type(self).environment = os.environ | {"PATH": self.environment["PATH"], "CCACHE_BASEDIR": str(fetched)}
        project = self.sample("hello")
        listing = (project.source / "CMakeLists.txt").read_text()
        project.write("CMakeLists.txt", listing.replace("find_package(QBE REQUIRED)", f"""
            include(FetchContent)
            FetchContent_Declare(qbecc GIT_REPOSITORY {origin.as_uri()} GIT_TAG main SOURCE_DIR {fetched})
            FetchContent_MakeAvailable(qbecc)
        """))
        project.passes_its_tests(f"-DQBECC_BOOTSTRAP_OPTIONS={options}", f"-DQBECC_BOOTSTRAP_DIR={fetched / 'build'}")

        # What it installed needs neither its source nor its build tree.
        (project.binary / "_deps/qbecc-build-install").rename(self.prefix)
        shutil.rmtree(fetched)
        self.sample("hello").passes_its_tests()
