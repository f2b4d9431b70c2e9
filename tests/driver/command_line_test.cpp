// Inputs, stages, options, response files, and qbe's command line.
#include "driver/fixture.hpp"

namespace qbecc::test {
namespace {

using CommandLine = Driver;

TEST_F(CommandLine, OutputsHaveTheNamesThatCcGives) {
    write("deep/er/other.qbe", seven_il);
    EXPECT_EQ(succeeds({"-S", "hello.ssa", "deep/er/other.qbe"}), "");
    EXPECT_EQ(succeeds({"-c", "hello.s", "deep/er/other.qbe"}), "");
    EXPECT_EQ(succeeds({"hello.o"}), "");
    EXPECT_EQ(new_files(), (Words{"a.out", "deep/er/other.qbe", "hello.o", "hello.s", "other.o", "other.s"}));
    EXPECT_EQ(run({"./a.out"}).out, "hello\n");
}

TEST_F(CommandLine, TheEarliestStageWins) {
    EXPECT_EQ(succeeds({"-c", "-fsyntax-only", "-S", "hello.ssa"}), "");
    EXPECT_CONTAINS(succeeds({"-S", "--emit-il", "-c", "seven.ssa"}), "function w $seven()");
    EXPECT_EQ(new_files(), Words{});
}

TEST_F(CommandLine, StandardInputAndOutput) {
    EXPECT_EQ(succeeds({"-S", "-", "-o", "-"}, {seven_il}), succeeds({"-S", "seven.ssa", "-o-"}));
    EXPECT_TRUE(succeeds({"-c", "-", "-o", "-"}, {seven_il}).starts_with("\177ELF"));
    fails({"-fsyntax-only", "-"}, "<stdin>:3:8: error:", {bad_il});
    fails({"-", "-"}, "standard input is named twice");
}

TEST_F(CommandLine, LanguageAppliesToTheInputsThatFollow) {
    write("seven.txt", seven_il);
    succeeds({"-c", "main.ssa"});
    EXPECT_EQ(attempt({"-x", "qbe", "seven.txt", "-x", "none", "main.o", "--exec"}).status, 7);
    fails({"-S", "seven.txt"}, "put '-x qbe' before");
    fails({"-x", "pascal", "seven.txt"}, "the choices are qbe, cpp-output");
}

TEST_F(CommandLine, EverySpellingOfALevel) {
    write("fold.ssa", "export function w $f() {\n@start\n%a =w add 1000, 234\n%b =w mul %a, 10\nret %b\n}\n");
    auto il = [&](const char* level) { return succeeds({"--emit-il", level, "fold.ssa"}); };
    EXPECT_LACKS(il("-O0"), "12340");
    for (const char* level : {"-O", "-O1", "-O2", "-O3", "-Os"}) EXPECT_CONTAINS(il(level), "12340");
    EXPECT_EQ(succeeds({"--emit-il", "fold.ssa"}), il("-O2"));
}

TEST_F(CommandLine, TakesWhatBuildSystemsPass) {
    succeeds({"-c", "seven.ssa", "-Dlib_EXPORTS", "-DCMAKE_INTDIR=\"Debug\"", "-I", "a b", "-UX", "-pipe", "-Wall",
              "-Wpedantic", "-Wno-unused", "-Werror=return-type", "-g3", "-Werror", "-j64", "-fPIC", "-pie",
              "-fuse-ld=lld"});
    EXPECT_EQ(new_files(), Words{"seven.o"});
}

TEST_F(CommandLine, BadOptionsSayWhatIsWrong) {
    fails({"hello.ssa", "--verfy"}, "did you mean '--verify'?");
    fails({"hello.ssa", "-statik"}, "unknown option '-statik'");
    fails({"hello.ssa", "--verify=yes"}, "'--verify' takes no value");
    fails({"hello.ssa", "-o"}, "'-o' needs a value");
    fails({"hello.ssa", "--target="}, "'--target' needs a value");
    fails({"hello.ssa", "-j", "many"}, "'-j' needs a number, not 'many'");
    fails({"hello.ssa", "-j0"}, "at least 1");
    fails({"hello.ssa", "-O9"}, "'-O' does not take '9'");
    fails({"hello.ssa", "--runtime=glibc"}, "the choices are libc, tiny, none");
    fails({"hello.ssa", "-t", "vax"}, "x86_64-linux-gnu (amd64_sysv)");
    fails({"hello.ssa", "-dPZ"}, "the letters are PMNCFAILSR");
    fails({"hello.ssa", "--exec", "--interpret"}, "only one of");
    fails({"hello.ssa", "--exec", "-c"}, "'--exec' needs a program");
    fails({"hello.ssa", "-shared", "-static"}, "exclude each other");
    EXPECT_LT(fails({"hello.ssa", "--target=" + std::string(100'000, 'x')}, "unknown target").size(), 2000u);
}

TEST_F(CommandLine, TriplesMayBeSpeltAsOtherCompilersDo) {
    EXPECT_EQ(succeeds({"--target=riscv64-unknown-linux-gnu", "-dumpmachine"}), "riscv64-linux-gnu\n");
    EXPECT_EQ(succeeds({"--target=x86_64-w64-mingw32", "-dumpmachine"}), "x86_64-w64-windows-gnu\n");
}

TEST_F(CommandLine, VerboseAloneGivesTheVersion) { EXPECT_EQ(succeeds({"-v"}), succeeds({"--version"})); }

TEST_F(CommandLine, ADryRunInterpretsNothing) {
    Outcome outcome = attempt({"-###", "hello.ssa", "--interpret"});
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(outcome.err, "[interpret hello.ssa]\n");
}

TEST_F(CommandLine, IlUnderAnotherNameGetsAHint) {
    write("hello.il", hello_il);
    for (const char* option : {"-pie", "-S", "--interpret"}) fails({"hello.il", option}, "put '-x qbe' before");
}

TEST_F(CommandLine, BadInputsSayWhatIsWrong) {
    write("folder.ssa/seven.ssa", seven_il);
    fails({}, "no input files");
    fails({""}, "name is empty");
    fails({"absent.ssa"}, "cannot open 'absent.ssa': No such file");
    fails({"folder.ssa"}, "'folder.ssa' is a directory");
    fails({"-c", "hello.ssa", "seven.ssa", "-o", "both.o"}, "'-o' names one file");
    fails({"-c", "seven.ssa", "folder.ssa/seven.ssa"}, "two inputs would be written to 'seven.o'");
}

TEST_F(CommandLine, BadIlIsShownWithItsLine) {
    for (const char* stage : {"-fsyntax-only", "--emit-il", "-S", "-c", "--exec", "--interpret"}) {
        std::string errors = fails({stage, "bad.ssa"}, "frob 1\n");
        EXPECT_TRUE(errors.starts_with("bad.ssa:3:8: error:")) << errors;
        EXPECT_CONTAINS(errors, "^");
    }
}

TEST_F(CommandLine, ErrorsComeInTheOrderOfTheInputs) {
    write("slow.ssa", large_il(500) + bad_il);
    EXPECT_EQ(fails({"-j4", "slow.ssa", "bad.ssa"}, "bad.ssa:3"), fails({"-j1", "slow.ssa", "bad.ssa"}, "slow.ssa:"));
}

TEST_F(CommandLine, ErrorsOfTheDriverComeAsJsonAndInColourToo) {
    EXPECT_TRUE(fails({"-fdiagnostics-format=json", "absent.ssa"}, "cannot open").starts_with("["));
    fails({"-fdiagnostics-color=always", "absent.ssa"}, "\033[");
    EXPECT_LACKS(fails({"bad.ssa"}, "error"), "\033[");
}

TEST_F(CommandLine, ATerminalGetsColourUnlessItIsRefused) {
    if (!is_installed("script")) GTEST_SKIP() << "script is not installed";
    EXPECT_CONTAINS(shell("NO_COLOR= TERM=xterm script -qc 'qbecc bad.ssa' /dev/null").out, "\033[");
    std::string plain = shell("NO_COLOR=1 TERM=xterm script -qc 'qbecc bad.ssa' /dev/null").out;
    EXPECT_CONTAINS(plain, "bad.ssa:3:8: error:");
}

TEST_F(CommandLine, ADryRunPrintsThePlanAndTouchesNothing) {
    std::string steps = plan({"main.ssa", "seven.ssa", "-o", "my program"});
    EXPECT_CONTAINS(steps, "[compile seven.ssa] | ");
    EXPECT_CONTAINS(steps, "ld.lld");
    EXPECT_CONTAINS(steps, "/my program'");
    EXPECT_EQ(new_files(), Words{});
    EXPECT_CONTAINS(attempt({"-v", "-c", "seven.ssa"}).err, "[compile seven.ssa] | ");
    EXPECT_EQ(new_files(), Words{"seven.o"});
}

TEST_F(CommandLine, HelpAndVersion) {
    EXPECT_CONTAINS(succeeds({"--help"}), "--list-targets");
    EXPECT_TRUE(succeeds({"--version"}).starts_with("qbecc 0."));
}

TEST_F(CommandLine, AnObjectIsTheSameFromAnyFolderAndForAnyThreads) {
    write("one/large.ssa", large_il(1000));
    write("another place/renamed.ssa", large_il(1000));
    succeeds({"-c", "-j1", "one/large.ssa"});
    succeeds({"-c", "-j4", path("another place/renamed.ssa")});
    EXPECT_TRUE(read("large.o") == read("renamed.o"));
}

TEST_F(CommandLine, APrefixMapMakesLineInformationReproducible) {
    write("one/seven.ssa", seven_il);
    write("other/seven.ssa", seven_il);
    Outcome outcome = shell(R"(for folder in one other; do
        (cd $folder && qbecc -c -g "-ffile-prefix-map=$PWD=/source" "$PWD/seven.ssa") || exit; done)");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_CONTAINS(read("one/seven.o"), "/source");
    EXPECT_TRUE(read("one/seven.o") == read("other/seven.o"));
}

TEST_F(CommandLine, MarkedIlKeepsItsNameAndLines) {
    succeeds({"-E", "bad.ssa", "-o", "remote.i"});
    fails({"-c", "remote.i"}, "bad.ssa:3:8: error:");
}

TEST_F(CommandLine, ALoneCopyWorks) {
    EXPECT_EQ(shell("cp \"$(command -v qbecc)\" lone && ./lone --runtime=tiny hello.ssa --exec").out, "hello\n");
}

using ResponseFiles = Driver;

TEST_F(ResponseFiles, QuoteAndNest) {
    write("it's \"a\" b.ssa", seven_il);
    write("inner", R"("it's \"a\" b.ssa")");
    write("outer", "main.ssa\n\t@inner\n");
    write("output", "-o 'my 'pro\\ gram");
    succeeds({"@outer", "@output"});
    EXPECT_EQ(run({"./my pro gram"}).status, 7);
}

TEST_F(ResponseFiles, AsPeopleSaveThem) {
    write("words", "\xEF\xBB\xBF-S\r\n\r\n\tseven.ssa\r\n-o\r\n-");
    EXPECT_EQ(succeeds({"@words"}), succeeds({"-S", "seven.ssa", "-o", "-"}));
    write("wide", {"\xFF\xFE-\0S\0", 6});
    fails({"@wide"}, "UTF-16");
    write("binary", {"\177ELF\0\0", 6});
    fails({"@binary"}, "binary file");
}

TEST_F(ResponseFiles, BadOnesAreRefused) {
    fails({"@absent"}, "cannot open 'absent'");
    write("open", "-S\n  'seven.ssa\n");
    fails({"@open"}, "open:2:3: error: this quote is never closed");
    write("loop", "@loop @loop");
    fails({"@loop"}, "nest more than 32 deep");
    for (int level = 0; level < 30; ++level) {
        std::string next = " @level" + std::to_string(level + 1);
        write("level" + std::to_string(level), next + next);
    }
    write("level30", "-S");
    fails({"@level0"}, "pass the limit");
}

class DropIn : public Driver {
public:
    Outcome qbe(Words arguments, const Launch& launch = {}) const {
        arguments.insert(arguments.begin(), build_path("libexec/qbecc/qbe"));
        return run(arguments, launch);
    }
};

TEST_F(DropIn, FiltersStandardInputInSilence) {
    std::string assembly = succeeds({"-S", "-t", "amd64_sysv", "hello.ssa", "-o", "-"});
    for (const Words& rest : {Words{}, Words{"-"}, Words{"-o", "-"}, Words{"-G", "e"}}) {
        Words arguments = rest;
        arguments.emplace_back("-tamd64_sysv");
        Outcome outcome = qbe(arguments, {hello_il});
        EXPECT_EQ(outcome.status, 0);
        EXPECT_EQ(outcome.out, assembly);
        EXPECT_EQ(outcome.err, "");
    }
    EXPECT_EQ(succeeds({"--driver-mode=qbe", "-t", "amd64_sysv"}, {hello_il}), assembly);
    EXPECT_EQ(qbe({}).status, 0);
}

TEST_F(DropIn, JoinsFilesOfAnyName) {
    write("@local.c", "function w $seven() {\n@start\n\tret 7\n}\n");
    EXPECT_EQ(qbe({"main.ssa", "@local.c", "-o", "joined.s"}).err, "");
    EXPECT_EQ(attempt({"joined.s", "--exec"}).status, 7);
}

TEST_F(DropIn, SharesARunOfTheAssemblerWithHandWrittenFiles) {
    write("before.s", ".section .rodata\n.byte 1\n");
    write("after.s", ".data\n.globl answer\n.balign 4\nanswer: .long 42\n");
    write("uses.ssa", "export function w $main() {\n@start\n\t%n =w loadw $answer\n\tret %n\n}\n");
    qbe({"uses.ssa", "-o", "uses.s"});
    EXPECT_EQ(run({"as", "-o", "all.o", "before.s", "uses.s", "after.s"}).err, "");
    EXPECT_EQ(attempt({"all.o", "--exec"}).status, 42);
}

// Hare's programs are laid out like this.
TEST_F(DropIn, ReachesDataThatALinkerScriptPutsHigh) {
    write("high.ld", "SECTIONS { . = 0x8000000; .text : { *(.text*) } . = 0x80000000; .data : { *(.data*) } }");
    write("data.ssa", "export data $answer = { w 0, w 42 }");
    write("uses.ssa", "export function w $seven() {\n@start\n%p =l add $answer, 4\n%n =w loadw %p\nret %n\n}\n");
    write("start.s", "call seven\nmovl %eax,%edi\nmovl $60,%eax\nsyscall\n");
    if (host() != "x86_64-linux-gnu") GTEST_SKIP() << "the start-up code is for x86-64";
    for (const std::string name : {"data", "uses"}) qbe({name + ".ssa", "-o", name + ".s"});
    Outcome outcome =
        shell("as start.s uses.s -o code.o && as data.s -o data.o && ld -T high.ld code.o data.o && ./a.out");
    EXPECT_EQ(outcome.status, 42) << outcome.err;
    EXPECT_EQ(attempt({"main.ssa", "uses.s", "data.o", "--exec"}).status, 42);
}

TEST_F(DropIn, LeavesANarrowAddressToTheLinker) {
    write("narrow.ssa", "export data $self = { w $self }");
    EXPECT_EQ(qbe({"narrow.ssa"}).status, 0);
    fails({"-S", "narrow.ssa"}, "needs -no-pie");
}

TEST_F(DropIn, AnswersAboutTargets) {
    EXPECT_EQ(qbe({"-t", "amd64_sysv", "-t", "?"}).out, "amd64_sysv\n");
    EXPECT_CONTAINS(qbe({"-h"}).out, "amd64_sysv");
    Outcome refused = qbe({"-t", "amd64"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_CONTAINS(refused.err, "unknown target 'amd64'");
}

TEST_F(DropIn, ChoosesMachOByTheOldOption) {
    if (!can("arm64-apple-darwin", "compile")) GTEST_SKIP() << "there is no Apple target";
    std::string assembly = qbe({"-t", "arm64", "-G", "m", "seven.ssa"}).out;
    EXPECT_CONTAINS(assembly, "_seven");
    EXPECT_EQ(assembly, qbe({"-t", "arm64_apple", "seven.ssa"}).out);
}

TEST_F(DropIn, DumpsInPlaceOfCode) {
    Outcome outcome = qbe({"-dP", "seven.ssa"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "");
    EXPECT_CONTAINS(outcome.err, "$seven");
}

TEST_F(DropIn, WritesNothingAfterAnError) {
    Outcome outcome = qbe({"seven.ssa", "bad.ssa"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(outcome.err.starts_with("bad.ssa:3:8: error:")) << outcome.err;
}

} // namespace
} // namespace qbecc::test
