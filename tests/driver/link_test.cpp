// Programs and libraries of every kind, with C on either side, and what is said when a link fails.
#include "driver/fixture.hpp"

namespace qbecc::test {
namespace {

class Link : public Driver {
public:
    std::string headers(const std::string& file) const { return run({"readelf", "-hldW", file}).out; }
};

/// Uses a function, a datum and a thread-local datum that are defined elsewhere, and exports one of each.
constexpr const char* library_il = R"(
export data $counter = { w 20 }
export thread data $own = { w 1 }
export function w $sum() {
@start
    %a =w loadw $counter
    %b =w loadw thread $own
    %c =w loadw $from_c
    %d =w call $twice(w %c)
    %e =w add %a, %b
    %f =w add %e, %d
    ret %f
}
)";

constexpr const char* client_c = R"(
extern int counter, sum(void);
extern _Thread_local int own;
int from_c = 5;
int twice(int x) { return 2 * x; }
int main(void) { counter += 10; own += 1; return sum(); }
)";

TEST_F(Link, EveryKindOfProgramWithCOnBothSides) {
    write("library.ssa", library_il);
    write("client.c", client_c);
    succeeds({"-c", "library.ssa", "client.c"});
    struct Kind {
        const char* option;
        const char* type;
        bool has_loader;
    };
    for (Kind kind : {Kind{"-pthread", "DYN", true}, {"-no-pie", "EXEC", true}, {"-static", "EXEC", false}}) {
        SCOPED_TRACE(kind.option);
        succeeds({kind.option, "client.o", "library.o"});
        EXPECT_EQ(run({"./a.out"}).status, 42);
        EXPECT_CONTAINS(headers("a.out"), std::string(kind.type) + " (");
        EXPECT_EQ(contains(headers("a.out"), "INTERP"), kind.has_loader);
        EXPECT_LACKS(headers("a.out"), "RWE");
    }
}

TEST_F(Link, ASharedLibrarySharesItsDataWithTheProgram) {
    write("library.ssa", library_il);
    write("client.c", client_c);
    succeeds({"-shared", "library.ssa", "-Wl,-soname,libsum.so.1", "-o", "libsum.so.1"});
    EXPECT_CONTAINS(headers("libsum.so.1"), "[libsum.so.1]");
    for (const char* kind : {"-pie", "-no-pie"}) {
        succeeds({kind, "client.c", "libsum.so.1", "-Xlinker", "-rpath", "-Xlinker", "$ORIGIN"});
        EXPECT_EQ(run({"./a.out"}).status, 42) << kind;
    }
}

TEST_F(Link, AProgramReplacesALibrarysSymbolWhateverItsName) {
    write("odd.ssa", "export data $\"a,b\" = { w 1 }\n"
                     "export function w $read() {\n@start\n%x =w loadw $\"a,b\"\nret %x\n}\n");
    write("user.ssa", "export data $\"a,b\" = { w 42 }\n"
                      "export function w $main() {\n@start\n%x =w call $read()\nret %x\n}\n");
    succeeds({"-shared", "odd.ssa", "-o", "libodd.so"});
    succeeds({"user.ssa", "./libodd.so"});
    EXPECT_EQ(run({"./a.out"}).status, 42);
}

TEST_F(Link, TheSystemsCcLinksOurObjects) {
    succeeds({"-c", "hello.ssa"});
    EXPECT_EQ(shell("cc hello.o 2>&1 && ./a.out").out, "hello\n");
}

TEST_F(Link, LibrariesKeepTheirPlaceAmongTheInputs) {
    write("nine.ssa", "export function w $seven() {\n@start\n\tret 9\n}\n");
    ASSERT_EQ(shell("qbecc -c seven.ssa nine.ssa && ar rc libseven.a seven.o && ar rc libnine.a nine.o").status, 0);
    for (const char* runtime : {"--runtime=libc", "--runtime=tiny"}) {
        EXPECT_EQ(attempt({runtime, "main.ssa", "-lseven", "libnine.a", "-L.", "--exec"}).status, 7);
        EXPECT_EQ(attempt({runtime, "-L", ".", "main.ssa", "libnine.a", "-l", "seven", "--exec"}).status, 9);
    }
}

TEST_F(Link, TheTinyRuntimeServesObjectsAndArchives) {
    write("greet.ssa", "data $s = { b \"hi\", b 0 }\nexport function w $seven() {\n@a\ncall $puts(l $s)\nret 0\n}\n");
    ASSERT_EQ(shell("qbecc -c greet.ssa main.ssa && ar rc libgreet.a greet.o").status, 0);
    succeeds({"--runtime=tiny", "main.o", "libgreet.a", "-lm"});
    EXPECT_EQ(run({"./a.out"}).out, "hi\n");
    EXPECT_LACKS(headers("a.out"), "INTERP");
    ASSERT_EQ(shell("mkdir lib && ar rcT lib/thin.a main.o greet.o").status, 0);
    EXPECT_EQ(succeeds({"--runtime=tiny", "lib/thin.a", "--exec"}), "hi\n");
}

TEST_F(Link, WithoutARuntimeNothingIsAdded) {
    succeeds({"-nostdlib", "seven.ssa", "-Wl,-e,seven"});
    EXPECT_EQ(run({"nm", "-gj", "a.out"}).out, "seven\n");
    fails({"--runtime=none", "hello.ssa", "-Wl,-e,main"}, "undefined symbol '$puts'");
}

TEST_F(Link, AnotherLinker) {
    EXPECT_CONTAINS(plan({"-fuse-ld=bfd", "hello.ssa"}), "ld.bfd ");
    EXPECT_EQ(succeeds({"-fuse-ld=bfd", "hello.ssa", "--exec"}), "hello\n");
    fails({"-fuse-ld=absent", "hello.ssa"}, "cannot find the linker 'ld.absent'");
}

TEST_F(Link, OnlyALargeLinkHasThreads) {
    write("large.o", std::string(9 << 20, 0));
    EXPECT_CONTAINS(plan({"-j2", "hello.ssa"}), "--threads=1");
    EXPECT_CONTAINS(plan({"-j1", "large.o"}), "--threads=1");
    EXPECT_LACKS(plan({"-j2", "large.o"}), "--threads");
}

TEST_F(Link, OptionsReachTheCCompiler) {
    write("include/value.h", "#define OTHER 2\n");
    write("value.c", "#include <value.h>\nint main(void) { int unused; return VALUE + OTHER; }\n");
    EXPECT_EQ(attempt({"-DVALUE=40", "-Iinclude", "-std=c11", "value.c", "--exec"}).status, 42);
    fails({"-DVALUE=40", "-Iinclude", "-Wall", "-Werror", "value.c"}, "unused");
}

TEST_F(Link, ALongCommandGoesThroughAFile) {
    std::string words = "hello.ssa\n";
    for (int number = 0; number < 30'000; ++number) words += "-L'" + std::string(90, 'x') + " \"\\\\'\n";
    write("words", words);
    EXPECT_EQ(succeeds({"@words", "--exec"}), "hello\n");
}

TEST_F(Link, ExecPassesArgumentsInputAndStatus) {
    write("echo.ssa", R"(export function w $main(w %count, l %words) {
@start
    %address =l add %words, 16
    %second =l loadl %address
    call $puts(l %second)
    %letter =w call $getchar()
    ret %letter
})");
    for (const char* goal : {"--exec", "--interpret"}) {
        Outcome outcome = attempt({goal, "echo.ssa", "--", "-o", "@two words"}, {"A"});
        EXPECT_EQ(outcome.out, "@two words\n");
        EXPECT_EQ(outcome.status, 'A');
    }
    EXPECT_EQ(new_files(), Words{"echo.ssa"});
}

TEST_F(Link, ExecReportsACrash) {
    write("crash.ssa", "export function w $main() {\n@start\n\tcall $abort()\n\tret 0\n}\n");
    Outcome outcome = shell("ulimit -c 0; qbecc crash.ssa --exec");
    EXPECT_EQ(outcome.status, 134);
    EXPECT_CONTAINS(outcome.err, "the program was killed by signal 6");
}

TEST_F(Link, AnUndefinedSymbolIsShownInTheIl) {
    std::string errors = fails({"main.ssa"}, "main.ssa:3:13: error: undefined symbol '$seven'");
    EXPECT_LACKS(errors, "lld");
    write("hidden.ssa", "function w $seven() {\n@start\n\tret 7\n}\n");
    fails({"main.ssa", "hidden.ssa"}, "hidden.ssa:1:12: note: it is defined here, but not exported");
    fails({"main.ssa", "--runtime=tiny"}, "the tiny runtime does not have it");
}

TEST_F(Link, AMissingMainIsExplained) {
    write("hidden.ssa", "function w $main() {\n@start\n\tret 0\n}\n");
    for (const char* runtime : {"--runtime=libc", "--runtime=tiny"}) {
        fails({runtime, "seven.ssa"}, "no input defines '$main'");
        fails({runtime, "hidden.ssa"}, "hidden.ssa:1:12: error: '$main' is not exported");
    }
    fails({"-t", "wasm", "hidden.ssa"}, "hidden.ssa:1:12: error: '$main' is not exported");
}

TEST_F(Link, ASymbolDefinedTwiceShowsBothPlaces) {
    std::string errors =
        fails({"main.ssa", "seven.ssa", "hello.ssa"}, "hello.ssa:2:19: error: '$main' is defined twice");
    EXPECT_CONTAINS(errors, "main.ssa:1:19: note: the first definition is here");
}

TEST_F(Link, TooMuchDataIsBlamedOnTheLargestDatum) {
    write("large.ssa", "export data $large = { z 5000000000 }\nexport data $beyond = { z 4 }\n"
                       "export function w $main() {\n@start\n%x =w loadw $beyond\nret %x\n}\n");
    std::string errors = fails({"large.ssa"}, "large.ssa:1:13: error: the program has 4768 MiB of data");
    EXPECT_LACKS(errors, "relocation");
}

TEST_F(Link, OtherComplaintsOfTheLinkerComeThrough) {
    fails({"hello.ssa", "-labsent"}, "-labsent");
    write("junk.o", "\177ELF\2\1\1 and then nothing that makes sense");
    for (const char* runtime : {"--runtime=libc", "--runtime=tiny"}) fails({runtime, "hello.ssa", "junk.o"}, "junk.o");
}

} // namespace
} // namespace qbecc::test
