"""Everything that CMake does for C, done for QBE: alone, and beside C and C++."""

import json
import re

from workspace import QBE_PROJECT, Project, Workspace, forwards, returns

ALONE = QBE_PROJECT + """
include(GNUInstallDirs)
find_library(maths m)
message(STATUS "facts: ${CMAKE_QBE_COMPILER_ID} ${CMAKE_QBE_COMPILER_VERSION} ${CMAKE_SIZEOF_VOID_P} ${maths}")

try_compile(good SOURCES ${PROJECT_SOURCE_DIR}/main.ssa ${PROJECT_SOURCE_DIR}/seven.ssa)
try_compile(bad SOURCE_FROM_CONTENT bad.ssa "nonsense")
try_run(status built SOURCES ${PROJECT_SOURCE_DIR}/main.ssa ${PROJECT_SOURCE_DIR}/seven.ssa)
message(STATUS "tried: ${good} ${bad} ${status}")

add_library(fixed STATIC seven.ssa)
add_library(dynamic SHARED seven.ssa)
set_target_properties(dynamic PROPERTIES VERSION 1.2.3 SOVERSION 1)
add_library(objects OBJECT seven.ssa)
set_target_properties(objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
foreach(kind IN ITEMS fixed dynamic objects)
    add_executable(uses_${kind} main.ssa)
    target_link_libraries(uses_${kind} ${kind})
endforeach()
set_target_properties(uses_fixed PROPERTIES POSITION_INDEPENDENT_CODE ON COMPILE_WARNING_AS_ERROR ON)
set_target_properties(uses_objects PROPERTIES POSITION_INDEPENDENT_CODE OFF)
set_target_properties(uses_dynamic PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS uses_dynamic dynamic fixed)

add_library(plugin MODULE "plug in,é.qbe")
add_executable(host host.txt)
set_source_files_properties(host.txt PROPERTIES LANGUAGE QBE)
set_target_properties(host PROPERTIES ENABLE_EXPORTS ON BUILD_RPATH $ORIGIN)
target_link_libraries(host "$<LINK_LIBRARY:WHOLE_ARCHIVE,fixed>" ${maths} ${CMAKE_DL_LIBS})
target_link_options(host PRIVATE LINKER:-z,now)
target_compile_options(host PRIVATE $<$<COMPILE_LANGUAGE:QBE>:--verify> $<$<COMPILE_LANGUAGE:C>:--only-for-c>)
set_target_properties(host PROPERTIES LINKER_TYPE LLD)
"""

HOST = """
data $library = { b "libplugin.so", b 0 }
data $name = { b "entry", b 0 }
export function w $main() {
@start
    %handle =l call $dlopen(l $library, w 2)
    %entry =l call $dlsym(l %handle, l $name)
    %value =w call %entry()
    ret %value
}
"""

SOURCES = {"main.ssa": forwards("main", "seven"), "seven.ssa": returns("seven", 7)}


def command_with(log: str, *parts: str) -> str:
    return next(line for line in log.splitlines() if "qbecc" in line and all(part in line for part in parts))


class Alone(Workspace):
    built: Project
    configure_log: str
    build_log: str

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.built = cls.project(ALONE, SOURCES | {"host.txt": HOST, "plug in,é.qbe": forwards("entry", "seven")})
        cls.configure_log = cls.built.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                                                QBEFLAGS="-Wall", LDFLAGS="-Wl,--build-id")
        cls.build_log = cls.built.build("--verbose")

    def test_identity_and_facts(self):
        version = self.succeeds("qbecc", "--version").split()[1]
        self.assertRegex(self.configure_log, rf"facts: QBECC {version} 8 /.*/libm\.so")
        self.assertRegex(self.configure_log, "Check for working QBE compiler: .* - works")

    def test_try_compile_and_try_run(self):
        self.assertIn("tried: TRUE FALSE 7", self.configure_log)

    def test_every_kind_of_library(self):
        for program in ("uses_fixed", "uses_dynamic", "uses_objects", "host"):
            self.assertEqual(self.built.status_of(program), 7, program)

    def test_soname_and_versioned_name(self):
        self.assertIn("soname: [libdynamic.so.1]", self.built.headers_of("libdynamic.so.1.2.3"))

    def test_install_rewrites_the_rpath(self):
        prefix = self.root / "installed"
        self.built.install(prefix, "--strip")
        self.assertIn("[$ORIGIN/../lib]", self.built.headers_of(prefix / "bin/uses_dynamic"))
        self.assertEqual(self.attempt(prefix / "bin/uses_dynamic").returncode, 7)
        self.assertTrue((prefix / "lib/libfixed.a").exists())

    def test_position_independence(self):
        self.assertIn("-fPIC", command_with(self.build_log, " -c ", "/dynamic.dir/"))
        self.assertIn("-fPIC", command_with(self.build_log, " -c ", "/objects.dir/"))
        self.assertIn("-fPIE", command_with(self.build_log, " -c ", "/uses_fixed.dir/"))
        self.assertRegex(self.built.headers_of("uses_fixed"), r"Type: *DYN")
        self.assertRegex(self.built.headers_of("uses_objects"), r"Type: *EXEC")

    def test_compile_flags(self):
        self.assertRegex(command_with(self.build_log, " -c ", "host.txt"), "-j1 -Wall +-O2 .*--verify")
        self.assertIn("-Werror", command_with(self.build_log, " -c ", "/uses_fixed.dir/"))

    def test_link_flags(self):
        self.assertIn("BIND_NOW", self.built.headers_of("host"))
        self.assertIn("Build ID", self.succeeds("readelf", "-n", self.built.output("libplugin.so")))

    def test_only_what_changed_is_built_again(self):
        self.assertNotRegex(self.built.build(), "Building|Linking")
        self.built.write("host.txt", HOST + "# edited\n")
        self.assertEqual(self.built.rebuilt(), ["host.txt"])

    def test_compile_commands(self):
        listing = self.built.binary / "compile_commands.json"
        entries = json.loads(listing.read_text()) if listing.exists() else []
        if "Ninja" in self.generator:
            self.assertIn(str(self.built.source / "host.txt"), [entry["file"] for entry in entries])
        else:
            self.assertEqual(entries, [], "docs/cmake.md says that only Ninja lists QBE sources")

    def test_a_debug_build_through_response_files(self):
        project = self.project(QBE_PROJECT + 'add_executable(program main.ssa "se ven,é.ssa")',
                               SOURCES | {"se ven,é.ssa": SOURCES["seven.ssa"]})
        project.configuration = "Debug"
        project.configure("--no-warn-unused-cli", "-DCMAKE_QBE_FLAGS=--verify", "-DCMAKE_NINJA_FORCE_RESPONSE_FILE=1",
                          "-DCMAKE_QBE_USE_RESPONSE_FILE_FOR_OBJECTS=1")
        self.assertRegex(project.build("--verbose"), r"qbecc.* @CMakeFiles")
        self.assertEqual(project.status_of("program"), 7)
        self.assertIn("main.ssa", self.succeeds("readelf", "--debug-dump=line", project.output("program")))


MIXED = """
project(test C CXX)
find_package(QBE REQUIRED)
enable_language(QBE)
find_package(Threads REQUIRED)
add_compile_options(-Wall -Wextra -Wpedantic)
add_compile_definitions(SEVEN=7)
include_directories(SYSTEM .)

add_executable(one_target main.c seven.ssa)
add_library(from_il SHARED seven.ssa)
add_executable(c_calls_il main.c)
target_link_libraries(c_calls_il from_il)

add_library(from_c seven.c)
add_executable(il_calls_c main.ssa)
target_link_libraries(il_calls_c from_c Threads::Threads -static)

add_library(from_cpp seven.cpp)
add_executable(il_calls_cpp main.ssa)
target_link_libraries(il_calls_cpp from_cpp)
"""


class Mixed(Workspace):
    def test_both_directions(self):
        project = self.project(MIXED, name="mixed é", files=SOURCES | {
            "main.c": "int seven(void);\nint main(void) { return seven(); }\n",
            "seven.c": "int seven(void) { return SEVEN; }\n",
            "seven.cpp": 'extern "C" int seven() { try { throw SEVEN; } catch (int value) { return value; } }\n',
        })
        project.configure()
        linkers = {name: language for language, name in
                   re.findall(r"Linking (\w+) executable (?:\w+/)?(\w+)", project.build())}
        self.assertEqual(linkers, {"one_target": "C", "c_calls_il": "C", "il_calls_c": "QBE", "il_calls_cpp": "CXX"})
        for program in linkers:
            self.assertEqual(project.status_of(program), 7, program)
