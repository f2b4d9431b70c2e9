// WebAssembly as its users meet it: text for wat2wasm, libraries for JavaScript, and programs under node.
#include "driver/fixture.hpp"

namespace qbecc::test {
namespace {

class Wasm : public Driver {
protected:
    void SetUp() override {
        if (!is_installed("node")) GTEST_SKIP() << "node is not installed";
    }

    Outcome for_wasm(Words arguments, const Launch& launch = {}) const {
        arguments.insert(arguments.begin(), "--target=wasm32-wasi");
        return attempt(arguments, launch);
    }

    void build(const Words& arguments) const {
        Outcome outcome = for_wasm(arguments);
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_EQ(outcome.err, "");
    }

    /// What a JavaScript expression over the module's `exports` prints as.
    std::string evaluate(const std::string& module, const std::string& expression,
                         const std::string& imports = "{}") const {
        Outcome outcome = run({"node", "--eval",
                               "const module = new WebAssembly.Module(fs.readFileSync('" + module + "'));" +
                                   "const { exports } = new WebAssembly.Instance(module, { env: " + imports +
                                   "}); console.log(String(" + expression + "))"});
        return outcome.out + outcome.err;
    }
};

constexpr std::string_view add = "export function w $add(w %a, w %b) {\n@start\n%c =w add %a, %b\nret %c\n}\n";
constexpr std::string_view calls_add = "export function w $main() {\n@start\n%r =w call $add(w 40, w 2)\nret %r\n}\n";

TEST_F(Wasm, TextIsAcceptedAndCalledWithNoGlue) {
    if (!is_installed("wat2wasm")) GTEST_SKIP() << "wat2wasm is not installed";
    write("add.ssa", add);
    build({"-S", "add.ssa"});
    EXPECT_CONTAINS(read("add.wat"), "(func $add");
    EXPECT_CONTAINS(read("add.wat"), "(i32.add (local.get $p0) (local.get $p1))");
    ASSERT_EQ(run({"wat2wasm", "add.wat"}).status, 0);
    EXPECT_EQ(evaluate("add.wasm", "exports.add(2, 3)"), "5\n");
}

TEST_F(Wasm, TextOfAWholeProgramRunsAsItsBinaryDoes) {
    if (!is_installed("wat2wasm")) GTEST_SKIP() << "wat2wasm is not installed";
    std::string printed = "{ printf: (format, a, b) => console.log(String(a), String(b)) ?? 0 }";
    for (std::string level : {"-O0", "-O2"}) {
        build({"-S", level, source_path("tests/il/wasm/mismatched-calls.ssa"), "-o", "calls.wat"});
        ASSERT_EQ(run({"wat2wasm", "calls.wat"}).err, "");
        EXPECT_EQ(evaluate("calls.wasm", "exports.main()", printed), "7 7\n12 12\n42 42\n16 16\n105 105\n0\n");
    }
}

TEST_F(Wasm, ALibraryImportsWhatItLacksAndExportsItsData) {
    write("library.ssa", R"(
export data $counter = { w 5, l $outside + 4 }
export function l $next() {
@start
    %old =w loadw $counter
    %new =w call $twice(w %old)
    storew %new, $counter
    %field =l add $counter, 4
    %address =l loadl %field
    ret %address
}
)");
    build({"-shared", "library.ssa", "-o", "library.wasm"});
    EXPECT_EQ(evaluate("library.wasm", "[exports.next(), new Int32Array(exports.memory.buffer, exports.counter, 1)]",
                       "{ twice: n => 2 * n, outside: 1000 }"),
              "1004,10\n");
}

TEST_F(Wasm, AnUndefinedSymbolIsALocatedLinkError) {
    write("main.ssa", calls_add);
    Outcome outcome = for_wasm({"main.ssa", "-o", "main.wasm"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(outcome.err.starts_with("main.ssa:3:12: error: undefined symbol '$add'")) << outcome.err;
    EXPECT_FALSE(has("main.wasm"));
}

TEST_F(Wasm, ObjectsAndArchivesLink) {
    write("main.ssa", calls_add);
    write("add.ssa", add);
    write("unused.ssa", "section \".init_array\" data $start = { l $nowhere }\n");
    build({"-c", "main.ssa", "add.ssa", "unused.ssa"});
    ASSERT_EQ(run({"ar", "rc", "libadd.a", "unused.o", "add.o"}).status, 0);
    EXPECT_EQ(for_wasm({"main.ssa", "add.o", "--exec"}).status, 42);
    EXPECT_EQ(for_wasm({"main.o", "-L.", "-ladd", "--exec"}).status, 42);
}

TEST_F(Wasm, AProgramGetsItsArgumentsAndInput) {
    write("main.ssa", R"(
export function w $main(w %argc, l %argv) {
@start
    %at =l add %argv, 8
    %first =l loadl %at
    call $puts(l %first)
    %letter =w call $getchar()
    call $putchar(w %letter)
    ret %argc
}
)");
    Outcome outcome = for_wasm({"main.ssa", "--exec", "--", "--version", "b"}, {.input = "x"});
    EXPECT_EQ(outcome.out, "--version\nx");
    EXPECT_EQ(outcome.status, 3);
}

TEST_F(Wasm, ARecursionThatFitsANativeStackRunsAndASmallerStackTraps) {
    write("main.ssa", R"(
export data $latest = { l 0 }
export function w $descend(w %depth) {
@start
    %cell =l alloc4 4
    storel %cell, $latest
    storew 1, %cell
    jnz %depth, @deeper, @done
@deeper
    %depth =w sub %depth, 1
    %below =w call $descend(w %depth)
    storew %below, %cell
@done
    %result =w loadw %cell
    ret %result
}
export function w $main() {
@start
    %result =w call $descend(w 200000)
    ret %result
}
)");
    EXPECT_EQ(for_wasm({"main.ssa", "--exec"}).status, 1);
    Outcome outcome = for_wasm({"main.ssa", "-Wl,-z,stack-size=65536", "--exec"});
    EXPECT_EQ(outcome.status, 134);
    EXPECT_CONTAINS(outcome.err, "descend");
}

TEST_F(Wasm, MoreLiveValuesThanAnEngineHasLocals) {
    constexpr int count = 50'100;
    std::string text = "export function l $many(l %v0) {\n@start\n";
    for (int i = 1; i <= count; ++i) text += "%v" + std::to_string(i) + " =l add %v" + std::to_string(i - 1) + ", 1\n";
    text += "%sum =l copy 0\n";
    for (int i = count; i > 0; --i) text += "%sum =l add %sum, %v" + std::to_string(i) + "\n";
    write("many.ssa", text + "ret %sum\n}\n");
    build({"-O0", "-shared", "many.ssa", "-o", "many.wasm"});
    EXPECT_EQ(evaluate("many.wasm", "exports.many(0n)"), std::to_string(int64_t{count} * (count + 1) / 2) + "\n");
}

TEST_F(Wasm, TooManyParametersAreRefused) {
    std::string text = "export function $wide(";
    for (int i = 0; i <= 1000; ++i) text += "w %p" + std::to_string(i) + ", ";
    write("wide.ssa", text + ") {\n@start\nret\n}\n");
    Outcome outcome = for_wasm({"-S", "wide.ssa"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(outcome.err.starts_with("wide.ssa:1:")) << outcome.err;
    EXPECT_CONTAINS(outcome.err, "at most 1000 parameters");
}

TEST_F(Wasm, TheModuleDoesNotDependOnThreads) {
    std::string kernel = source_path("tests/bench/kernels/json/json.ssa");
    build({"-j1", kernel, "-o", "one.wasm"});
    build({"-j4", kernel, "-o", "four.wasm"});
    EXPECT_TRUE(read("one.wasm") == read("four.wasm"));
}

} // namespace
} // namespace qbecc::test
