// The interpreter through its public interface, and the tiny runtime's printf through the interpreter.
#include "qbecc/interpreter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <gtest/gtest.h>
#include <random>

namespace qbecc {
namespace {

using Kind = Fault::Kind;
using Outcome = RunResult::Outcome;

RunResult call(const std::string& text, std::string_view name, const std::vector<Scalar>& arguments = {},
               const RunOptions& options = {}) {
    Source source{"test.ssa", text};
    return run_function({&source, 1}, name, arguments, options);
}

/// Runs `body` as `main`, where it starts on line 3, with more definitions after it.
RunResult run_main(const std::string& body, const std::string& rest = "", const RunOptions& options = {}) {
    Source source{"test.ssa", "export function w $main() {\n@start\n" + body + "\nret 0\n}\n" + rest};
    return run_program({&source, 1}, std::vector<std::string>{"test"}, options);
}

struct FaultCase {
    std::string name;
    Kind kind;
    uint32_t line;
    std::string message;
    std::string body;
    std::string rest{};
};
void PrintTo(const FaultCase& test, std::ostream* out) { *out << test.name; }

const std::string dangling = "function l $f() {\n@start\n%x =l alloc8 8\nret %x\n}\n";

/// Runs `work` more often than the interpreter remembers objects.
std::string many_times(const std::string& work) {
    return "%n =w copy 1100000\n@again\n" + work + "\n%n =w sub %n, 1\njnz %n, @again, @after\n@after\n";
}

const FaultCase fault_cases[] = {
    {"PastASlot", Kind::OutOfBounds, 5, "write of 4 bytes at offset 8 of slot %x of $main (8 bytes)",
     "%x =l alloc8 8\n%p =l add %x, 8\nstorew 1, %p"},
    {"WiderThanASlot", Kind::OutOfBounds, 4, "read of 8 bytes at slot %x", "%x =l alloc4 4\n%v =l loadl %x"},
    {"BeforeADatum", Kind::OutOfBounds, 4, "offset -1 of data $d (4 bytes)", "%p =l sub $d, 1\n%v =w loadw %p",
     "data $d = { w 1 }"},
    {"WhereTheNeighbourWouldBe", Kind::OutOfBounds, 4, "data $a", "%p =l add $a, 1048576\n%v =w loadw %p",
     "data $a = { w 1 }\ndata $b = { z 2000000 }"},
    {"AWholeRangeAway", Kind::OutOfBounds, 4, "out of bounds", "%p =l add $a, 8589934592\n%v =w loadw %p",
     "data $a = { w 1 }\ndata $b = { w 2 }"},
    {"PastABlock", Kind::OutOfBounds, 5, "offset 10 of a heap block (10 bytes)",
     "%p =l call $malloc(l 10)\n%q =l add %p, 10\nstoreb 1, %q"},
    {"PastADynamicSlot", Kind::OutOfBounds, 6, "slot %x of $main (3 bytes)",
     "%n =l copy 3\n@next\n%x =l alloc16 %n\nstorew 1, %x"},
    {"Blit", Kind::OutOfBounds, 4, "write of 16 bytes", "%x =l alloc8 8\nblit $d, %x, 16", "data $d = { z 16 }"},
    {"ShortAggregate", Kind::OutOfBounds, 14, "read of 16 bytes at data $d", "call $g()",
     "type :t = { l 2 }\ndata $d = { l 1 }\nfunction $f(:t %t) {\n@start\nret\n}\n"
     "function $g() {\n@start\ncall $f(:t $d)\nret\n}"},
    {"InsideABuiltIn", Kind::OutOfBounds, 3, "offset 2 of data $d", "call $puts(l $d)", "data $d = { b \"hi\" }"},
    {"Code", Kind::OutOfBounds, 3, "function $main", "%v =w loadw $main"},
    {"Null", Kind::InvalidAddress, 3, "read of 4 bytes at a null pointer plus 8", "%v =w loadw 8"},
    {"Wild", Kind::InvalidAddress, 3, "address 0xffffffffffffffff", "storel 0, -1"},
    {"Constant", Kind::WriteToConstant, 3, "data $d", "storew 1, $d", "section \".rodata\" data $d = { w 1 }"},
    {"Freed", Kind::UseAfterFree, 6, "read of 4 bytes at a heap block (8 bytes)",
     "%p =l call $malloc(l 8)\ncall $free(l %p)\ncall $malloc(l 8)\n%v =w loadw %p"},
    {"Reallocated", Kind::UseAfterFree, 5, "a heap block (8 bytes)",
     "%p =l call $malloc(l 8)\ncall $realloc(l %p, l 8)\nstorew 1, %p"},
    {"FreedLongAgo", Kind::UseAfterFree, 12, "use after free",
     "%p =l call $malloc(l 8)\ncall $free(l %p)\n" + many_times("%q =l call $malloc(l 8)\ncall $free(l %q)") +
         "%v =w loadw %p"},
    {"Returned", Kind::UseAfterReturn, 5, "slot %x of $f (8 bytes)", "%p =l call $f()\ncall $f()\nstorew 1, %p",
     dangling},
    {"ReturnedLongAgo", Kind::UseAfterReturn, 10, "use after return",
     "%p =l call $f()\n" + many_times("call $f()") + "storew 1, %p", dangling},
    {"ListOfAFinishedCall", Kind::UseAfterReturn, 5, "vaarg",
     "%ap =l alloc8 32\ncall $f(l %ap, ..., w 1)\n%v =w vaarg %ap",
     "function $f(l %ap, ...) {\n@start\nvastart %ap\nret\n}"},
    {"ListNeverStarted", Kind::InvalidAddress, 3, "vastart", "%v =w vaarg $d", "data $d = { z 32 }"},
    {"DoubleFree", Kind::BadFree, 5, "already freed", "%p =l call $malloc(l 8)\ncall $free(l %p)\ncall $free(l %p)"},
    {"FreeOfTheMiddle", Kind::BadFree, 5, "offset 4 of a heap block (8 bytes) is not its start",
     "%p =l call $malloc(l 8)\n%q =l add %p, 4\ncall $free(l %q)"},
    {"FreeOfASlot", Kind::BadFree, 4, "slot %x of $main (8 bytes) is not from malloc",
     "%x =l alloc8 8\ncall $free(l %x)"},
    {"ReallocOfANumber", Kind::BadFree, 3, "bad realloc", "call $realloc(l 5, l 8)"},
    {"Division", Kind::DivisionByZero, 3, "division by zero", "%v =w div 1, 0"},
    {"Remainder", Kind::DivisionByZero, 3, "division by zero", "%v =l urem 1, 0"},
    {"Overflow", Kind::DivisionOverflow, 3, "-1", "%v =l rem -9223372036854775808, -1"},
    {"Halt", Kind::Halt, 3, "hlt", "hlt\n@next"},
    {"Abort", Kind::Abort, 3, "abort", "call $abort()"},
    {"CallOfData", Kind::NotAFunction, 4, "data $d", "%f =l copy $d\ncall %f()", "data $d = { w 1 }"},
    {"CallOfNull", Kind::NotAFunction, 4, "null pointer", "%f =l copy 0\ncall %f()"},
    {"CallIntoAFunction", Kind::NotAFunction, 4, "offset 1 of function $main", "%f =l add $main, 1\ncall %f()"},
    {"UnknownFunction", Kind::UnknownSymbol, 3, "$missing", "call $missing()"},
    {"UnknownData", Kind::UnknownSymbol, 3, "$missing", "%v =w loadw $missing"},
    {"TooFewArguments", Kind::MissingArgument, 3, "no further float", "call $printf(l $d, ..., w 1)",
     "data $d = { b \"%f\", b 0 }"},
    {"Recursion", Kind::StackOverflow, 3, "runaway recursion", "call $main()"},
    {"HugeAlloc", Kind::StackOverflow, 4, "no room", "%n =l sub 0, 1\n%x =l alloc8 %n"},
    {"HugeData", Kind::MemoryLimit, 6, "out of memory", "storew 1, $d", "data $d = { z 2000000000 }"},
};

class Faults : public testing::TestWithParam<FaultCase> {};

TEST_P(Faults, StopTheProgramAndSayWhere) {
    const FaultCase& test = GetParam();
    RunResult result = run_main(test.body, test.rest, {.memory_limit = 1 << 24, .stack_limit = 1 << 22});
    ASSERT_TRUE(result.fault) << format_text(result.diagnostics);
    SCOPED_TRACE(format_text(*result.fault));
    EXPECT_EQ(result.status, 70);
    EXPECT_EQ(result.fault->kind, test.kind);
    EXPECT_EQ(result.fault->place.file, "test.ssa");
    EXPECT_EQ(result.fault->place.line, test.line);
    EXPECT_NE(result.fault->message.find(test.message), std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(Interpreter, Faults, testing::ValuesIn(fault_cases));

TEST(Interpreter, AFaultTellsTheObjectsStoryAndKeepsTheOutput) {
    RunResult result = run_main("%p =l call $malloc(l 8)\ncall $putchar(w 65)\ncall $free(l %p)\ncall $f(l %p)",
                                "function $f(l %p) {\n@start\ncall $strlen(l %p)\nret\n}");
    ASSERT_TRUE(result.fault);
    EXPECT_EQ(result.output, "A");
    EXPECT_EQ(result.fault->object, "a heap block (8 bytes)");
    std::string text = format_text(*result.fault);
    EXPECT_TRUE(text.starts_with("test.ssa:11:1: error: use after free")) << text;
    EXPECT_NE(text.find("test.ssa:3:1: note: allocated here"), std::string::npos) << text;
    EXPECT_NE(text.find("test.ssa:5:1: note: freed here"), std::string::npos) << text;
    EXPECT_TRUE(text.ends_with("backtrace:\n  $strlen (built in)\n  $f at test.ssa:11\n  $main at test.ssa:6\n"))
        << text;
}

TEST(Interpreter, LimitsHold) {
    RunResult endless = run_main("@again\njmp @again\n@next", "", {.step_limit = 5000});
    ASSERT_TRUE(endless.fault);
    EXPECT_EQ(endless.fault->kind, Kind::StepLimit);
    EXPECT_EQ(endless.steps, 5000U);

    std::string fits = "function w $fits(l %n) {\n@start\n%p =l call $malloc(l %n)\n%r =w cnel %p, 0\nret %r\n}";
    EXPECT_EQ(call(fits, "fits", {900}, {.memory_limit = 1000}).value, Scalar(1));
    EXPECT_EQ(call(fits, "fits", {1001}, {.memory_limit = 1000}).value, Scalar(0));
    EXPECT_EQ(call(fits, "fits", {-1}).value, Scalar(0));

    RunResult deep = run_main("call $main()", "", {.stack_limit = 1 << 20});
    ASSERT_TRUE(deep.fault);
    EXPECT_GT(deep.fault->omitted_frames, 1000U);
    EXPECT_LT(deep.fault->backtrace.size(), 50U);
}

TEST(Interpreter, ArgumentsTakeTheTypesOfTheParameters) {
    std::string text = "function d $mix(w %a, s %b, d %c) {\n@start\n%x =d swtof %a\n%y =d exts %b\n"
                       "%x =d mul %x, %y\n%x =d add %x, %c\nret %x\n}";
    EXPECT_EQ(call(text, "mix", {int64_t{-2}, 1.5, 10}).value, Scalar(7.0));
    auto complaint = [&](std::string_view name, const std::vector<Scalar>& arguments) {
        RunResult result = call(text, name, arguments);
        return result.outcome == Outcome::Rejected ? result.diagnostics.at(0).message : "accepted";
    };
    EXPECT_EQ(complaint("mix", {1}), "$mix takes 3 arguments, not 1");
    EXPECT_EQ(complaint("mix", {1.5, 1, 1}), "$mix takes an integer as argument 1, not 1.5");
    EXPECT_EQ(complaint("absent", {}), "there is no function $absent to run");
    EXPECT_EQ(call("function $f( {", "f").outcome, Outcome::Rejected);
}

TEST(Interpreter, ScalarsReadAndPrint) {
    EXPECT_EQ(parse_scalar("-7"), Scalar(int64_t{-7}));
    EXPECT_EQ(parse_scalar("18446744073709551615"), Scalar(int64_t{-1}));
    EXPECT_EQ(parse_scalar("1.5"), Scalar(1.5));
    EXPECT_EQ(parse_scalar("s_1.5"), Scalar(1.5F));
    EXPECT_EQ(parse_scalar("d_2"), Scalar(2.0));
    for (const char* wrong : {"", "-", "7x", "s_", "99999999999999999999"}) EXPECT_FALSE(parse_scalar(wrong)) << wrong;
    EXPECT_EQ(format_scalar(0.1F), "0.1");
    EXPECT_EQ(format_scalar(-49), "-49");
}

TEST(Interpreter, StreamsAndExit) {
    RunResult result = run_main("%c =w call $getchar()\ncall $putchar(w %c)\n%e =l loadl $stderr\n"
                                "%c =w call $getchar()\ncall $fputc(w %c, l %e)\ncall $exit(w 3)",
                                "", {.input_text = "xy"});
    EXPECT_EQ(result.outcome, Outcome::Exited);
    EXPECT_EQ(result.status, 3);
    EXPECT_EQ(result.output, "x");
    EXPECT_EQ(result.errors, "y");
}

TEST(Interpreter, APromptIsFlushedBeforeARead) {
    std::string events;
    RunOptions options{.output = append_to(events), .input = [&](std::span<char>) {
                           events += "<read>";
                           return size_t{0};
                       }};
    run_main("call $putchar(w 63)\ncall $getchar()\ncall $putchar(w 33)", "", options);
    EXPECT_EQ(events, "?<read>!");
}

TEST(Interpreter, TheHookSuppliesUnknownFunctions) {
    RunOptions options{.external = [](ExternalCall& call) {
        if (call.name() != "measure") return false;
        std::optional<std::string> text = call.read_string(std::get<int64_t>(call.arguments()[0]));
        if (text) call.set_result(static_cast<double>(text->size()) * std::get<double>(call.arguments()[1]));
        return true;
    }};
    std::string text = "data $d = { b \"four\", b 0 }\nfunction d $f(l %offset) {\n@start\n%p =l add $d, %offset\n"
                       "%r =d call $measure(l %p, d d_0.5)\nret %r\n}\nfunction $g() {\n@start\ncall $other()\nret\n}";
    EXPECT_EQ(call(text, "f", {0}, options).value, Scalar(2.0));
    EXPECT_EQ(call(text, "f", {5}, options).fault.value().kind, Kind::OutOfBounds);
    EXPECT_EQ(call(text, "g", {}, options).fault.value().kind, Kind::UnknownSymbol);
}

TEST(Interpreter, ALongBlockCostsTheHostNoStack) {
    std::string text = "function w $f(w %x) {\n@start\n";
    for (int count = 0; count < 100'000; ++count) text += "%x =w add %x, 1\n";
    EXPECT_EQ(call(text + "ret %x\n}", "f", {1}).value, Scalar(100'001));
}

/// One directive with random parts, and an argument for it.
class RandomDirective {
public:
    explicit RandomDirective(std::mt19937_64& random) : random_(random) {
        for (char flag : std::string("-+ #0"))
            if (below(4) == 0) format += flag;
        if (below(2) == 0)
            format += '*';
        else if (below(2) == 0)
            format += std::to_string(1 + below(30));
        if (below(3) != 0) format += below(4) == 0 ? ".*" : '.' + std::to_string(below(below(30) == 0 ? 400 : 20));
        conversion_ = "diuoxXcspfFeEgGfeg"[below(18)];
        if (std::string_view("diuoxX").find(conversion_) != std::string_view::npos)
            format += std::array{"", "", "hh", "h", "l", "ll", "z", "j", "t"}[below(9)];
        format += std::string{conversion_, ']'};
        stars = {static_cast<int>(below(50)) - 20, static_cast<int>(below(25)) - 4};
        integer = below(8) == 0 ? 0 : static_cast<int64_t>(random()) >> below(64);
        real = random_real();
    }

    bool takes_real() const { return std::string_view("fFeEgG").find(conversion_) != std::string_view::npos; }
    bool takes_string() const { return conversion_ == 's' && integer != 0; }
    int star_count() const { return static_cast<int>(std::ranges::count(format, '*')); }

    std::string format = "[%";
    std::array<int, 2> stars{};
    int64_t integer;
    double real;

private:
    uint64_t below(uint64_t limit) { return random_() % limit; }
    double random_real() {
        constexpr double edges[] = {
            0, 0.5, 2.5, 9.5, 0.0001, 0.00009999995, 1e23, 5e-324, 1.7976931348623157e308, INFINITY, NAN};
        double sign = below(2) == 0 ? 1 : -1;
        switch (below(5)) {
        case 0: return std::bit_cast<double>(random_());
        case 1: return std::copysign(edges[below(std::size(edges))], sign);
        case 2: return sign * std::ldexp(below(2000), -static_cast<int>(below(12))); // ties
        case 3: return sign * std::pow(10, static_cast<int>(below(20)) - 8) * (1 - std::ldexp(1, -10 - below(43)));
        default: return sign * std::ldexp(random_(), static_cast<int>(below(80)) - 100);
        }
    }

    std::mt19937_64& random_;
    char conversion_;
};

TEST(TinyRuntime, RandomFormatsMatchGlibc) {
#ifndef __GLIBC__
    GTEST_SKIP() << "the host's C library is not glibc";
#endif
    std::mt19937_64 random(1);
    std::string text = "data $string = { b \"some text\", b 0 }\ndata $buffer = { z 1000 }\n";
    std::string body;
    std::vector<std::pair<std::string, std::string>> expected;
    for (int count = 0; count < 20'000; ++count) {
        RandomDirective directive(random);
        std::array<char, 1000> buffer;
        size_t room = random() % 4 == 0 ? 1 + random() % 20 : buffer.size();
        auto print = [&](auto value) {
            auto [first, second] = directive.stars;
            const char* format = directive.format.c_str();
            if (directive.star_count() == 0) return std::snprintf(buffer.data(), room, format, value);
            if (directive.star_count() == 1) return std::snprintf(buffer.data(), room, format, first, value);
            return std::snprintf(buffer.data(), room, format, first, second, value);
        };
        int size = directive.takes_real()     ? print(directive.real)
                   : directive.takes_string() ? print("some text")
                                              : print(directive.integer);
        std::string arguments;
        for (int star : std::span(directive.stars).first(directive.star_count()))
            arguments += "w " + std::to_string(star) + ", ";
        arguments += directive.takes_real()     ? "d " + std::to_string(std::bit_cast<int64_t>(directive.real))
                     : directive.takes_string() ? "l $string"
                                                : "l " + std::to_string(directive.integer);
        std::string name = "$format" + std::to_string(count);
        text += "data " + name + " = { b \"" + directive.format + "\", b 0 }\n";
        body += "%n =w call $snprintf(l $buffer, l " + std::to_string(room) + ", l " + name + ", ..., " + arguments +
                ")\ncall $report(l $buffer, w %n)\n";
        expected.emplace_back(directive.format + " of " + arguments, buffer.data() + (' ' + std::to_string(size)));
    }
    size_t position = 0;
    RunOptions options{.external = [&](ExternalCall& call) {
        std::string printed = call.read_string(std::get<int64_t>(call.arguments()[0])).value_or("");
        EXPECT_EQ(printed + ' ' + format_scalar(call.arguments()[1]), expected[position].second)
            << expected[position].first;
        ++position;
        return true;
    }};
    RunResult result = run_main(body, text, options);
    EXPECT_EQ(position, expected.size()) << (result.fault ? format_text(*result.fault)
                                                          : format_text(result.diagnostics));
}

} // namespace
} // namespace qbecc
