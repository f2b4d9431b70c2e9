"""ccache and distcc, as for C."""

import re
import socket
import subprocess
import time

from workspace import QBE_PROJECT, Workspace, require, returns

LISTING = QBE_PROJECT + "add_executable(program main.ssa)"


class Ccache(Workspace):
    def build(self, value, *options, **settings):
        """Builds in a new folder, and gives what ccache counted."""
        require("ccache")
        project = self.project(LISTING, {"main.ssa": returns("main", value)})
        project.configure("-DCMAKE_QBE_COMPILER_LAUNCHER=ccache", *options, **settings)
        self.succeeds("ccache", "--zero-stats", **settings)
        project.build(**settings)
        self.assertEqual(project.status_of("program"), value)
        counts = re.findall(r"^(\w+)\t[1-9]", self.succeeds("ccache", "--print-stats", **settings), re.M)
        return " ".join(counts)

    def test_a_hit_from_another_folder(self):
        cache = {"CCACHE_DIR": str(self.root / "local")}
        self.assertNotIn("cache_hit", self.build(7, **cache))
        self.assertIn("cache_hit", self.build(7, **cache))
        self.assertNotIn("cache_hit", self.build(8, **cache))
        self.assertNotIn("cache_hit", self.build(7, "-DCMAKE_QBE_FLAGS=-fno-omit-frame-pointer", **cache))

    def test_a_hit_from_shared_storage(self):
        shared = {"CCACHE_REMOTE_STORAGE": f"file:{self.root / 'shared'}"}
        self.build(7, CCACHE_DIR=str(self.root / "mine"), **shared)
        self.assertIn("remote_storage_hit", self.build(7, CCACHE_DIR=str(self.root / "yours"), **shared))


class Distcc(Workspace):
    def start_server(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.root.chmod(0o755)  # the server gives up root
        (self.root / "compilers").write_text(f"{self.prefix / 'bin/qbecc'}\n")
        self.log = self.root / "server.log"
        with self.log.open("w") as log:
            server = subprocess.Popen(
                ["distccd", "--daemon", "--no-detach", "--log-stderr", "--log-level=info", "--jobs=1",
                 "--listen=127.0.0.1", f"--port={port}", "--allow=127.0.0.1"],
                env=self.environment | {"DISTCC_CMDLIST": str(self.root / "compilers")}, stderr=log, process_group=0)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        self.wait_for("listening on")
        return f"127.0.0.1:{port}"

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in self.log.read_text():
            self.assertLess(time.monotonic(), deadline, self.log.read_text())
            time.sleep(0.02)

    def test_a_compile_on_a_server(self):
        require("distcc", "distccd", "ccache")
        settings = {"DISTCC_HOSTS": self.start_server(), "DISTCC_FALLBACK": "0", "DISTCC_BACKOFF_PERIOD": "0"}
        project = self.project(LISTING, {"main.ssa": returns("main", 7)})
        project.configuration = "Debug"
        project.configure("-DCMAKE_QBE_COMPILER_LAUNCHER=distcc", **settings)
        project.build(**settings)
        self.assertEqual(project.status_of("program"), 7)
        self.wait_for("COMPILE_OK")
        self.assertRegex(self.succeeds("readelf", "--debug-dump=line", project.output("program")), r"main\.ssa\n")

        project.write("main.ssa", "\nnonsense")
        self.assertIn("main.ssa:2:1: error:", self.attempt(*project.build_command(), **settings).stdout)

        before = self.log.read_text().count("main.ssa.o.i")
        project = self.project(LISTING, {"main.ssa": returns("main", 8)})
        project.configure("-DCMAKE_QBE_COMPILER_LAUNCHER=ccache", CCACHE_PREFIX="distcc", **settings)
        project.build(CCACHE_PREFIX="distcc", **settings)
        self.assertEqual(project.status_of("program"), 8)
        self.assertGreater(self.log.read_text().count("main.ssa.o.i"), before)
