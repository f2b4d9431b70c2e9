// Errors, warnings and limits as the driver shows them. The unit tests have the wording of each message.
#include "driver/fixture.hpp"

namespace qbecc::test {
namespace {

std::string in_function(const std::string& lines) {
    return "export function $f(l %p, l %q) {\n@start\n" + lines + "\nret\n}\n";
}

std::string repeat(const std::string& piece, unsigned count) {
    std::string text;
    while (count-- > 0) text += piece;
    return text;
}

using Messages = Driver;

TEST_F(Messages, OneRunGivesEachSlipItsFix) {
    write("a.ssa", in_function("%x =d copy 1.5\n%y =w loadb %p\n%z =w mull 1, 2\n%w =w copy 1\nstorew 0, %w\n"
                               "jz %w, @a, @a\n@loop\njmp @lop\nret\n@end") +
                       "function $g() {\n@a\n@b\n@c\n%x =w phi @a 1\nret\n}\ndata $f = { }\n");
    std::string messages = fails({"-c", "a.ssa"}, "a.ssa:3:12: error:");
    size_t at = 0;
    for (const char* piece :
         {"'d_1.5'", "a.ssa:4:7: error:", "'loadub'", "did you mean 'mul'", "'extsw'", "a.ssa:6:1: note:", "'jnz'",
          "did you mean '@loop'", "needs a label", "reached from '@b'", "'$f' is defined twice", "a.ssa:1:17: note:"})
        ASSERT_NE(at = messages.find(piece, at), messages.npos) << piece << " in:\n" << messages;
}

TEST_F(Messages, AreTheSameForAnyThreadsAndStopAtTheCap) {
    std::string text = large_il(1000);
    for (int i = 0; i < 30; ++i) text += "export function $bad" + std::to_string(i) + "() {\n@a\noops\nret\n}\n";
    write("a.ssa", text);
    EXPECT_EQ(fails({"-j1", "-S", "a.ssa"}, "too many errors"), fails({"-j8", "-S", "a.ssa"}, "too many errors"));
}

TEST_F(Messages, WarningsAreAskedFor) {
    write("a.ssa", in_function("jnz %p, @a, @b\n@a\n%x =l copy 1\n@b\ncall $f(l %x)"));
    succeeds({"-S", "a.ssa", "-o", "-"});
    Outcome warned = attempt({"-Wall", "-S", "a.ssa", "-o", "-"});
    EXPECT_EQ(warned.status, 0);
    EXPECT_CONTAINS(warned.err, "a.ssa:7:1: warning: '$f' takes 2 arguments");
    EXPECT_CONTAINS(warned.err, "a.ssa:7:11: warning: '%x' may be read before it is assigned");
    fails({"-Wall", "-Werror", "-c", "a.ssa"}, "a.ssa:7:1: error:");
    fails({"-Wall", "-Werror", "-fdiagnostics-format=json", "-c", "a.ssa"},
          R"([{"severity":"error","file":"a.ssa","line":7,"column":1,)");
}

class Limits : public Driver {
public:
    void SetUp() override {
        if (shell("ulimit -v 100000; qbecc --version").status != 0) GTEST_SKIP() << "a sanitizer needs more addresses";
    }

    /// With 200 MB and a few seconds.
    Outcome compile(const std::string& text, const std::string& options) const {
        write("a.ssa", text);
        return shell("ulimit -v 200000; ulimit -t 5; qbecc -S a.ssa -o - " + options);
    }

    static constexpr const char* targets[] = {"amd64_sysv", "amd64_win", "arm64", "arm64_apple",
                                              "rv64",       "la64",      "wasm"};
};

TEST_F(Limits, PastOneIsALocatedRefusalOnEveryTarget) {
    const std::string large_type = "type :t = { b 1000000000 }\n";
    const std::string inputs[] = {
        "data $a = { z 1099511627777 }",
        "data $a = align 4194304 { }",
        "type :t = { l 1099511627776 }",
        "type :t = { w }\n" + repeat("type :t = { :t }\n", 256),
        "type :t = { w }\n" + repeat("type :t = { { :t } { :t } }\n", 60),
        in_function("%a =l alloc4 1073741825"),
        in_function("%a =l alloc4 1000000000\n%b =l alloc4 1000000000\ncall $g(l %a, l %b)"),
        large_type + in_function("call $g(" + repeat(":t %p, ", 5) + ")"),
        in_function("blit %p, %q, 2147483648"),
        in_function("call $g(" + repeat("w 1, ", 16385) + ")"),
    };
    for (const std::string& input : inputs) {
        for (std::string target : targets) {
            Outcome outcome = compile(input, "-t " + target);
            EXPECT_EQ(outcome.status, 1) << target << ": " << input.substr(0, 80);
            EXPECT_TRUE(outcome.err.starts_with("a.ssa:") && contains(outcome.err, "limit")) << outcome.err;
        }
    }
    for (const char* datum : {"export data", "export thread data", "common data"})
        EXPECT_CONTAINS(compile(datum + std::string(" $a = { z 2147483648 }"), "-t amd64_win").err, "a.ssa:1:");
}

TEST_F(Limits, LargeNumbersCostNothingOnEveryTarget) {
    std::string text =
        "type :huge = { l 100000000000 }\ntype :t = { b 300000000 }\nexport data $a = { z 1000000000 }\n" +
        in_function("%a =l alloc16 300000000\nblit %p, %q, 2000000000\ncall $g(l %a, :t %p)");
    for (std::string target : targets) {
        for (const char* level : {" -O0", " -O2"}) {
            Outcome outcome = compile(text, "-t " + target + level);
            EXPECT_EQ(outcome.status, 0) << target << outcome.err;
            EXPECT_LT(outcome.out.size(), 10'000U) << target;
        }
    }
}

} // namespace
} // namespace qbecc::test
