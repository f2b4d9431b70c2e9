// When the world goes wrong: a clear message, a failing status, the earlier output whole, and nothing left behind.
#include <csignal>
#include <unistd.h>

#include "driver/fixture.hpp"

namespace qbecc::test {
namespace {

class Faults : public Driver {
public:
    Faults() { write("out", "earlier"); }

    void TearDown() override {
        EXPECT_EQ(read("out"), "earlier");
        EXPECT_EQ(run({"find", ".", "-name", "*qbecc-*"}).out, "");
    }

    void script_fails(const std::string& script, std::string_view message) const {
        Outcome outcome = shell(script);
        EXPECT_EQ(outcome.status, 1) << script;
        EXPECT_CONTAINS(outcome.err, message);
    }

    /// Sends the signal to qbecc alone, once the tool has started.
    void interrupt(const std::string& role, const std::string& prologue, int signal) const {
        std::string option = with_tool(role, prologue + "\necho $$ >starting; mv starting started; exec sleep 100");
        Process driver = start({qbecc_path(), option, "hello.ssa", "-o", "out"}, {.environment = {"TMPDIR=" + root()}});
        for (int waited = 0; !has("started"); ++waited) {
            ASSERT_LT(waited, 6000) << "the tool never started";
            usleep(10'000);
        }
        kill(driver.id(), signal);
        EXPECT_EQ(driver.wait().status, 128 + signal);
        EXPECT_NE(kill(std::stoi(read("started")), 0), 0) << "the tool still runs";
        unlink(path("started").c_str());
    }
};

TEST_F(Faults, AnErrorLateInTheInput) {
    write("late.ssa", large_il(2000) + bad_il);
    for (const char* stage : {"--emit-il", "-S", "-c", "-pie"})
        for (const char* output : {"out", "-"})
            EXPECT_TRUE(fails({stage, "late.ssa", "-o", output}, "frob").starts_with("late.ssa:"));
    fails({"main.ssa", "-o", "out"}, "undefined symbol");
}

TEST_F(Faults, AnOutputThatIsAnInput) {
    shell("ln -s hello.ssa soft && ln hello.ssa hard");
    for (const char* name : {"hello.ssa", "./hello.ssa", "soft", "hard"})
        for (const char* stage : {"-S", "-pie"}) fails({stage, "hello.ssa", "-o", name}, "is also an input");
    write("words", "-S hello.ssa");
    fails({"@words", "-o", "words"}, "is also an input");
    script_fails("qbecc -S - -o hello.ssa <hello.ssa", "is also an input");
    EXPECT_EQ(read("hello.ssa"), hello_il);
}

TEST_F(Faults, AnOutputThatCannotBeWritten) {
    for (const char* stage : {"-S", "-c", "-pie"}) {
        fails({stage, "hello.ssa", "-o", "absent/out"}, "cannot write 'absent/out': No such file");
        fails({stage, "hello.ssa", "-o", "out/out"}, "cannot write 'out/out': Not a directory");
        fails({stage, "hello.ssa", "-o", "."}, "cannot write '.': Is a directory");
    }
    fails({"hello.ssa", "-o", "out"}, "cannot write 'absent/'", {.environment = {"TMPDIR=absent"}});
}

TEST_F(Faults, AFullDisk) {
    for (const char* stage : {"-S", "-c", "-pie"}) fails({stage, "hello.ssa", "-o", "/dev/full"}, "No space left");
    script_fails("qbecc -S hello.ssa -o - >/dev/full", "cannot write 'standard output': No space left");
    script_fails("qbecc --help >/dev/full", "No space left");
}

TEST_F(Faults, ADiskThatFillsHalfway) {
    write("large.ssa", large_il(2000) + hello_il);
    script_fails("ulimit -f 16; qbecc -S large.ssa -o out", "cannot write 'out': File too large");
    script_fails("ulimit -c 0; ulimit -f 16; qbecc -c large.ssa -o out", "File size limit exceeded");
    succeeds({"-c", "large.ssa"});
    script_fails("ulimit -c 0; ulimit -f 16; qbecc large.o -o out", "ld.lld");
}

TEST_F(Faults, AClosedPipeOrStream) {
    write("large.ssa", large_il());
    Outcome outcome = shell("{ qbecc -S large.ssa -o -; echo status $? >&2; } | true");
    EXPECT_CONTAINS(outcome.err, "Broken pipe\nstatus 1");
    script_fails("qbecc -S hello.ssa -o - >&-", "cannot write 'standard output'");
    script_fails("qbecc -S - -o out <&-", "cannot read 'standard input'");
    EXPECT_EQ(shell("qbecc -S bad.ssa -o out 2>&-").status, 1);
    EXPECT_EQ(shell("qbecc hello.ssa <&- >&- 2>&- && ./a.out").out, "hello\n");
}

TEST_F(Faults, DevicesAndLinksAreWrittenThrough) {
    for (const char* stage : {"-S", "-c", "-pie"}) {
        succeeds({stage, "hello.ssa", "-o", "/dev/null"});
        succeeds({stage, "hello.ssa", "-o", "file"});
        EXPECT_TRUE(succeeds({stage, "hello.ssa", "-o", "/dev/stdout"}) == read("file")) << stage;
    }
    EXPECT_EQ(shell("test -c /dev/null").status, 0);
    EXPECT_EQ(shell("ln -s real link && qbecc hello.ssa -o link && test -L link && ./real").out, "hello\n");
    EXPECT_EQ(shell("mkfifo pipe; qbecc -S seven.ssa -o pipe & cat pipe; wait").out,
              succeeds({"-S", "seven.ssa", "-o-"}));
}

TEST_F(Faults, ARunningProgramCanBeReplaced) {
    write("waits.ssa", "export function w $main() {\n@start\n\tcall $pause()\n\tret 0\n}\n");
    succeeds({"waits.ssa"});
    Process running = start({"./a.out"});
    succeeds({"hello.ssa"});
    EXPECT_EQ(run({"./a.out"}).out, "hello\n");
}

TEST_F(Faults, AnAssemblerThatGoesWrong) {
    write("large.ssa", large_il(20'000));
    auto assemble = [&](const std::string& script, std::string_view message) {
        return fails({with_tool("assembler", script), "-O0", "-c", "large.ssa", "-o", "out"}, message);
    };
    assemble("echo partial >\"$2\"; exit 3", "'assembler.sh' exited with status 3");
    assemble("kill -KILL $$", "'assembler.sh' was killed by signal 9");
    assemble("exit 0", "'assembler.sh' stopped reading its input");
    assemble("cat >/dev/null", "'assembler.sh' wrote no output");
    EXPECT_LT(assemble("yes complaint | head -c 20000000 >&2; exit 1", "exited with status 1").size(), 2u << 20);
    assemble("exec yes complaint >&2", "[the rest is left out]");
    write("assembler.sh", "not a program", true);
    fails({"--toolchain=assembler.toml", "-c", "seven.ssa", "-o", "out"}, "cannot run './assembler.sh'");
}

TEST_F(Faults, ALinkerThatGoesWrong) {
    auto link = [&](const std::string& script, std::string_view message) {
        return fails({with_tool("linker", script), "hello.ssa", "-o", "out"}, message);
    };
    link("echo partial >\"$2\"; echo more >\"$2.tmp\"; kill -KILL $$", "'linker.sh' was killed by signal 9");
    link("exit 0", "'linker.sh' wrote no output");
    EXPECT_LT(link("yes complaint | head -c 20000000 >&2; exit 1", "exited with status 1").size(), 2u << 20);
}

TEST_F(Faults, ALinkerThatWaitsNeverLinksAfterAnError) {
    std::string option = with_tool("linker", "cat >/dev/null; echo >linked");
    write("linker.toml", read("linker.toml") + "gate = '--wait'\n");
    fails({option, "hello.ssa", "bad.ssa", "-o", "out"}, "frob");
    EXPECT_CONTAINS(attempt({option, "hello.ssa", "-o", "out"}).err, "wrote no output");
    EXPECT_TRUE(has("linked"));
}

TEST_F(Faults, ASignalEndsTheToolsAndRemovesTheFiles) {
    for (int signal : {SIGINT, SIGTERM, SIGHUP}) interrupt("assembler", "echo partial >\"$2\"", signal);
    interrupt("linker", "echo partial >\"$2\"; echo more >\"$2.tmp\"; trap '' TERM", SIGINT);
}

TEST_F(Faults, ACrashSaysWhatToReport) {
    with_tool("assembler", "kill -SEGV $PPID; exec sleep 100");
    Outcome outcome = shell("ulimit -c 0; qbecc --toolchain=assembler.toml -c hello.ssa -o out");
    EXPECT_NE(outcome.status, 0);
    EXPECT_CONTAINS(outcome.err, "internal error");
    EXPECT_CONTAINS(outcome.err, "please report this, with the input");
}

class Scarcity : public Faults {
public:
    void SetUp() override {
        if (shell("ulimit -v 100000; qbecc --version").status != 0) GTEST_SKIP() << "a sanitizer needs more addresses";
    }
};

TEST_F(Scarcity, NoMemory) {
    script_fails("ulimit -v 100000; yes '# more' | qbecc -S - -o out", "out of memory");
    write("large.ssa", large_il(20'000));
    std::string expected = succeeds({"-O0", "-S", "large.ssa", "-o", "-"});
    int failures = 0;
    for (int megabytes : {8, 12, 16, 24, 32, 48}) {
        Outcome outcome = shell("ulimit -v " + std::to_string(megabytes << 10) + "; qbecc -O0 -S large.ssa -o -");
        failures += outcome.status != 0;
        if (outcome.status == 0)
            EXPECT_TRUE(outcome.out == expected) << megabytes;
        else
            EXPECT_EQ(outcome.err + outcome.out, "qbecc: error: out of memory\n") << megabytes;
    }
    EXPECT_GT(failures, 0);
}

// A thread's stack is as large as the limit on the main one, and no such stack fits.
TEST_F(Scarcity, NoThreads) {
    write("large.ssa", large_il(2000));
    Outcome outcome = shell("ulimit -s 4000000 && ulimit -v 2000000 && qbecc -j4 -S large.ssa seven.ssa");
    EXPECT_EQ(outcome.err, "");
    EXPECT_TRUE(read("large.s") == succeeds({"-j1", "-S", "large.ssa", "-o", "-"}));
    EXPECT_TRUE(has("seven.s"));
}

TEST_F(Scarcity, NoDescriptors) { script_fails("ulimit -n 4; qbecc hello.ssa -o out", "Too many open files"); }

TEST_F(Scarcity, AHugeInputIsRefusedUnread) {
    script_fails("truncate -s 3G huge.ssa; ulimit -v 100000; qbecc -S huge.ssa -o out", "larger than the limit");
}

using Text = Driver;

TEST_F(Text, IlAsPeopleSaveItGivesTheSameCode) {
    std::string clean = succeeds({"-S", "hello.ssa", "-o", "-"});
    std::string windows;
    for (char letter : std::string_view(hello_il)) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
    std::string unix = hello_il;
    for (const std::string& text :
         {windows, "\xEF\xBB\xBF" + windows, unix.substr(0, unix.size() - 1), "\n \t\n# \xE6\x96\x87 \xE9\n" + unix}) {
        write("saved.ssa", text);
        EXPECT_EQ(succeeds({"-S", "saved.ssa", "-o", "-"}), clean);
        succeeds({"-E", "saved.ssa", "-o", "saved.i"});
        EXPECT_EQ(succeeds({"-S", "saved.i", "-o", "-"}), clean);
    }
}

TEST_F(Text, WhatIsNotTextIsNamed) {
    write("wide.ssa", {"\xFF\xFE#\0\n\0", 6});
    fails({"-c", "wide.ssa"}, "UTF-16");
    succeeds({"-c", "seven.ssa", "-o", "object.ssa"});
    fails({"-c", "object.ssa"}, "binary");
}

TEST_F(Text, AnyPathIsOnlyAPath) {
    for (const std::string name : {"a b,c", "it's \"$(id)\"; `id` ${target} %s\\", "-o", "@words", "--", "=x",
                                   "\xD1\x8F\xE6\x96\x87\xE9", "two\n.err\nlines"}) {
        SCOPED_TRACE(name);
        write(name + ".ssa", seven_il);
        write(name + ".folder/keep", "");
        Launch launch{.environment = {"TMPDIR=" + name + ".folder", "LC_ALL=tr_TR.ISO-8859-9"}};
        std::string output = "-o" + name + ".folder/" + name;
        succeeds({"-g", "-c", "--", name + ".ssa"}, launch);
        succeeds({"-g", "-S", "--", name + ".ssa"}, launch);
        for (const char* extension : {".o", ".s"}) {
            succeeds({"main.ssa", output, "-L" + name + ".folder", "--", name + extension}, launch);
            EXPECT_EQ(run({"./" + name + ".folder/" + name}).status, 7);
        }
    }
}

TEST_F(Text, NoValueBecomesAnOptionOfATool) {
    write("-x.c", "int seven(void) { return 7; }\n");
    write("@x.ssa", "");
    write("x.ssa", "--version");
    succeeds({"main.ssa", "-o", "--version", "--", "-x.c", "@x.ssa"});
    EXPECT_EQ(run({"./--version"}).status, 7);
    EXPECT_EQ(attempt({"main.ssa", "seven.ssa", "-o", "-L", "--exec"}).status, 7);
    write("-r/usr/lib/crt1.o", "");
    EXPECT_CONTAINS(plan({"--sysroot=-r", "hello.ssa"}), " ./-r/usr/lib/crt1.o");
}

} // namespace
} // namespace qbecc::test
