// Finding tools and C libraries, and users' toolchain files.
#include "driver/fixture.hpp"

namespace qbecc::test {
namespace {

class Toolchain : public Driver {
public:
    /// An environment in which the only programs are these, each of which prints the version.
    Launch with_only(const Words& programs, const std::string& version = "19.1.7") {
        std::string folder = "bin" + std::to_string(++folders_);
        for (const std::string& program : programs)
            write(folder + "/" + program, "#!/bin/sh\necho Some Tool " + version + "\n", true);
        return {.environment = {"PATH=" + path(folder)}};
    }

    std::string file(const std::string& text) const {
        write("mine.toml", "inherit = '" + host() + "'\n" + text);
        return "--toolchain=mine.toml";
    }

private:
    int folders_ = 0;
};

TEST_F(Toolchain, AMissingToolIsNamedWithItsPackage) {
    EXPECT_CONTAINS(fails({"-c", "seven.ssa"}, "looked for 'as'", with_only({})), "install binutils");
    EXPECT_CONTAINS(fails({"hello.ssa"}, "looked for 'ld.lld'", with_only({"as"})), "install lld-19");
    write("empty.c", "");
    EXPECT_CONTAINS(fails({"-c", "empty.c"}, "no C compiler", with_only({})), "install gcc");
}

TEST_F(Toolchain, AssemblyAndTheInterpreterNeedNoTools) {
    succeeds({"-S", "seven.ssa"}, with_only({}));
    EXPECT_EQ(succeeds({"--interpret", "hello.ssa"}, with_only({})), "hello\n");
}

TEST_F(Toolchain, TheListSaysWhatWorksAndWhatToInstall) {
    std::string listing = succeeds({"--list-targets"}, with_only({"as"}));
    EXPECT_CONTAINS(listing, "assembler   " + path("bin1/as") + "\n    linker      missing: install lld-19\n");
    EXPECT_LACKS(listing.substr(listing.find(host()), listing.find(path("bin1/as")) - listing.find(host())), ", link");
    EXPECT_TRUE(can(host(), "link, run, use libc"));
}

// The tests of a target that is not listed would be skipped.
TEST_F(Toolchain, EveryShippedFileIsATarget) {
    Outcome outcome = shell("for file in '" + source_path("toolchains") + R"('/*.toml; do
        qbecc --list-targets | grep -c "^$(basename "$file" .toml) " || exit; done)");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_CONTAINS(outcome.out, "1\n1\n");
}

TEST_F(Toolchain, GnuAsIsPreferredToLlvm) {
    EXPECT_CONTAINS(plan({"-c", "seven.ssa"}, with_only({"as", "llvm-mc-19"})), "/as -o");
    EXPECT_CONTAINS(plan({"-c", "seven.ssa"}, with_only({"llvm-mc-17", "llvm-mc-19"})), "/llvm-mc-19 -triple=");
}

TEST_F(Toolchain, AToolMustBeNewEnough) {
    std::string option = file("[linker]\nprogram = 'ld.lld'\nminimum_version = 15\n");
    fails({option, "hello.ssa"}, "'ld.lld' 15 or later", with_only({"as", "ld.lld", "ld.lld-14"}, "14.0.6"));
    EXPECT_CONTAINS(plan({option, "hello.ssa"}, with_only({"as", "ld.lld", "ld.lld-16"}, "14.0.6")), "/ld.lld-16 ");
    EXPECT_CONTAINS(plan({option, "hello.ssa"}, with_only({"as", "ld.lld"}, "20.1.0")), "/ld.lld ");
}

TEST_F(Toolchain, AFileIsReadOnlyWhenItIsNamed) {
    write(host() + ".toml", "nonsense");
    write("toolchains/" + host() + ".toml", "nonsense");
    EXPECT_EQ(succeeds({"hello.ssa", "--exec"}), "hello\n");
}

TEST_F(Toolchain, AFileReplacesWhatItNames) {
    std::string option = file("[variables]\ngnu_as_flags = ['--defsym', '${names}=1']\nnames = 'mark'\n");
    succeeds({option, "hello.ssa"});
    EXPECT_CONTAINS(run({"nm", "a.out"}).out, " mark\n");
}

TEST_F(Toolchain, PathsInAFileStartFromItsFolder) {
    write("kit/tools/my as", "#!/bin/sh\necho used >&2\nexec as \"$@\"\n", true);
    write("kit/mine.toml", "inherit = '" + host() + "'\n[assembler]\nprogram = 'tools/my as'\n");
    EXPECT_EQ(attempt({"--toolchain=kit/mine.toml", "-c", "seven.ssa"}).err, "used\n");
    EXPECT_TRUE(has("seven.o"));
}

TEST_F(Toolchain, TheShippedFileCanBeNamed) {
    EXPECT_EQ(succeeds({"--toolchain=" + source_path("toolchains/" + host() + ".toml"), "hello.ssa", "--exec"}),
              "hello\n");
}

TEST_F(Toolchain, AFileAsPeopleSaveIt) {
    write("mine.toml",
          "\xEF\xBB\xBF# caf\xC3\xA9\r\n\r\ninherit\t= '" + host() + "'\r\n[variables]\r\ngnu_as_flags = '-W'");
    EXPECT_CONTAINS(plan({"--toolchain=mine.toml", "-c", "seven.ssa"}), "as -W -o");
    write("wide.toml", {"\xFF\xFE#\0", 4});
    fails({"--toolchain=wide.toml", "hello.ssa"}, "UTF-16");
}

TEST_F(Toolchain, MistakesInAFileAreLocated) {
    fails({file("\nlinker = ["), "hello.ssa"}, "mine.toml:3:");
    fails({file("[=]"), "hello.ssa"}, "mine.toml:2:2: error:");
    fails({file("caf\xc3\xa9 = 1"), "hello.ssa"}, "mine.toml:2:4: error:");
    fails({file("[linker]\nprogramme = 'ld'"), "hello.ssa"}, "mine.toml:3:1: error: unknown key 'programme'");
    fails({file("[linker]\nprogram = 3"), "hello.ssa"}, "mine.toml:3:11: error: expected a string");
    fails({file("[linker]\npackage = 'x'"), "hello.ssa"}, "has no 'program'");
    fails({file("format = 'a.out'"), "hello.ssa"}, "mine.toml:2:10: error: the format must be");
    fails({file("[link.libc]\nexecutable = '${input}'"), "hello.ssa"},
          "mine.toml:3:14: error: unknown variable 'input'");
    fails({file("[variables]\nlinker_flags = '${linker_flags}'"), "hello.ssa"}, "depends on itself");
    write("mine.toml", "inherit = 'pdp11'");
    fails({"--toolchain=mine.toml", "hello.ssa"}, "mine.toml:1:11: error: there is no toolchain 'pdp11'");
    write("mine.toml", "");
    fails({"--toolchain=mine.toml", "hello.ssa"}, "needs 'inherit' or 'target'");
    fails({"--toolchain=absent.toml", "hello.ssa"}, "cannot open 'absent.toml'");
}

TEST_F(Toolchain, AFileCannotGrowWithoutEnd) {
    std::string doubling = "[variables]\nlinker_flags = '${v0}'\nv8 = ['a', 'b']\n";
    for (char level = '0'; level < '8'; ++level)
        doubling += std::string("v") + level + " = '${v" + char(level + 1) + "}${v" + char(level + 1) + "}'\n";
    fails({file(doubling), "hello.ssa"}, "expands to too much text");
    std::string dots = "a";
    for (int count = 0; count < 100'000; ++count) dots += ".a";
    fails({file(dots + " = 1"), "hello.ssa"}, "dots on a line");
}

TEST_F(Toolchain, ASysrootGivesTheCLibrary) {
    for (const char* name : {"crt1.o", "Scrt1.o", "libc.a"}) write(std::string("my root/usr/lib/") + name, "");
    std::string without_loader = plan({"--sysroot=my root", "hello.ssa"});
    EXPECT_CONTAINS(without_loader, "-static 'my root/usr/lib/crt1.o'");
    EXPECT_LACKS(without_loader, "-L/usr/lib/" + host());

    write("my root/lib/ld-musl-" + host().substr(0, host().find('-')) + ".so.1", "");
    EXPECT_CONTAINS(plan({"--sysroot=my root", "hello.ssa"}), "-pie --dynamic-linker=/lib/ld-musl-");
}

TEST_F(Toolchain, ABadSysrootIsRefused) {
    fails({"--sysroot=absent", "hello.ssa"}, "the sysroot 'absent' is not a directory");
    fails({"--sysroot=.", "hello.ssa"}, "there is no crt1.o");
}

TEST_F(Toolchain, LinksAgainstMusl) {
    if (!is_installed("musl-gcc")) GTEST_SKIP() << "musl-tools is not installed";
    ASSERT_EQ(shell("mkdir -p musl/usr && ln -s /usr/lib/$(uname -m)-linux-musl musl/usr/lib").status, 0);
    EXPECT_EQ(succeeds({"--sysroot=musl", "hello.ssa", "--exec"}), "hello\n");
}

class CrossToolchain : public Toolchain, public testing::WithParamInterface<const char*> {
public:
    std::string triple = std::string(GetParam()) + "-linux-gnu";
    std::string target = "--target=" + triple;

    void SetUp() override {
        if (triple == host() || !can(triple, "run")) GTEST_SKIP() << "no cross tools for " << triple;
    }
};

TEST_P(CrossToolchain, RunsUnderTheEmulator) {
    EXPECT_EQ(succeeds({target, "hello.ssa", "--exec"}), "hello\n");
    succeeds({target, "--runtime=tiny", "main.ssa", "seven.ssa"});
    EXPECT_EQ(attempt({target, "--launch", "--", "./a.out"}).status, 7);
    fails({target, "hello.ssa", "--exec"}, "install qemu-user", with_only({"llvm-mc-19", "ld.lld-19"}));
    fails({target, file(""), "hello.ssa"}, "is for " + host() + ", not " + triple);
}

TEST_P(CrossToolchain, WorksWithLlvmAlone) {
    if (!is_installed("llvm-mc-19") || !is_installed("ld.lld-19")) GTEST_SKIP() << "LLVM 19 is not installed";
    shell("mkdir llvm && ln -s $(command -v llvm-mc-19) $(command -v ld.lld-19) llvm");
    succeeds({target, "hello.ssa"}, {.environment = {"PATH=" + path("llvm")}});
    EXPECT_EQ(succeeds({target, "--launch", "--", "./a.out"}), "hello\n");
}

TEST_P(CrossToolchain, LinksDebiansCLibraryOrSaysHowToGetOne) {
    write("number.ssa",
          "data $s = { b \"42\", b 0 }\n"
          "export function w $main() {\n@start\n%n =w call $atoi(l $s)\n%p =w call $getppid()\nret %n\n}\n");
    if (!can(triple, "use libc")) {
        EXPECT_CONTAINS(fails({target, "number.ssa"}, "the tiny runtime does not have it"), "--sysroot=");
        fails({target, "--runtime=libc", "number.ssa"}, "cannot find a C library");
        return;
    }
    for (const std::string& option : Words{"-pie", "-no-pie", "-static", "--sysroot=/usr/" + triple})
        EXPECT_EQ(attempt({target, option, "number.ssa", "--exec"}).status, 42) << option;
}

TEST_P(CrossToolchain, RefusesDataThatCodeCannotReach) {
    std::string target = std::string("--target=") + GetParam() + "-linux-gnu";
    write("small.ssa", "export function w $main() {\n@start\nret 0\n}\n");
    if (attempt({target, "--runtime=tiny", "small.ssa"}).status != 0) GTEST_SKIP() << "no tools for " << GetParam();
    write("large.ssa", "export data $large = { z 5000000000 }\nexport data $beyond = { z 4 }\n"
                       "export function w $main() {\n@start\n%x =w loadw $beyond\nret %x\n}\n");
    fails({target, "--runtime=tiny", "large.ssa"}, "large.ssa:1:13: error: the program has 4768 MiB of data");
}

INSTANTIATE_TEST_SUITE_P(, CrossToolchain, testing::Values("riscv64", "aarch64", "loongarch64"),
                         [](const auto& info) { return info.param; });

} // namespace
} // namespace qbecc::test
