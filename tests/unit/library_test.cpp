// The public interfaces: the schedule as a caller sees it, the builder and the C header.
// The `Threads` tests are the ones to run under ThreadSanitizer.
#include <gtest/gtest.h>

#include <thread>

#include "qbecc/builder.hpp"
#include "qbecc/interpreter.hpp"
#include "qbecc/qbecc.h"

namespace qbecc::il {
namespace {

bool has(std::string_view text, std::string_view piece) { return text.find(piece) != std::string_view::npos; }

/// Functions of very uneven sizes that call one another at random, in cycles too.
Source tangled_program(unsigned count) {
    std::string text;
    for (unsigned i = 0; i < count; ++i) {
        text += (i % 5 == 0 ? "export function w $f" : "function w $f") + std::to_string(i) + "(w %x) {\n@start\n";
        for (unsigned j = 0; j < i * i % 23; ++j) {
            text += "\t%x =w mul %x, " + std::to_string(2 * i + j + 3) + "\n\t%x =w xor %x, 12345\n";
            if (j % 4 == 1) text += "\t%x =w call $f" + std::to_string((7 * i + 13 * j) % count) + "(w %x)\n";
        }
        text += "\tret %x\n}\n";
    }
    return {"tangle.ssa", text};
}

std::string assembly_of(const Source& source, const Options& options) {
    std::string assembly;
    Result result = compile({&source, 1}, options, append_to(assembly));
    EXPECT_TRUE(result) << format_text(result.diagnostics);
    return assembly;
}

TEST(Threads, DoNotChangeTheOutput) {
    Source source = tangled_program(300);
    for (TargetName target : list_targets()) {
        for (Level level : {Level::O0, Level::O2}) {
            Options options;
            options.target = target.triple;
            options.level = level;
            options.debug_lines = true;
            std::string alone = assembly_of(source, options);
            for (unsigned threads : {2, 7}) {
                options.threads = threads;
                EXPECT_TRUE(assembly_of(source, options) == alone) << target.triple << " on " << threads;
            }
        }
    }
}

TEST(Threads, MayEachRunACompilation) {
    Source source = tangled_program(100);
    std::vector<std::string> outputs(4);
    {
        std::vector<std::jthread> threads;
        for (std::string& output : outputs) threads.emplace_back([&] { output = assembly_of(source, {}); });
    }
    for (const std::string& output : outputs) EXPECT_TRUE(output == assembly_of(source, {}));
}

TEST(Threads, StopWhenTheSinkRefusesOrThrows) {
    Source source = tangled_program(1000);
    Options options;
    options.threads = 4;
    int calls = 0;
    Result refused = compile({&source, 1}, options, [&](std::string_view) { return ++calls < 2; });
    EXPECT_FALSE(refused);
    EXPECT_TRUE(refused.diagnostics.empty());
    EXPECT_EQ(calls, 2);
    Result thrown = compile({&source, 1}, options, [](std::string_view) -> bool { throw std::bad_alloc(); });
    EXPECT_EQ(format_text(thrown.diagnostics), "qbecc: error: out of memory\n");
}

TEST(Library, PrintsStagesAndTimesToTheLog) {
    Source source = tangled_program(5);
    auto run = [&](const Options& options, std::string& output) {
        std::string log;
        Result result = compile({&source, 1}, options, append_to(output), append_to(log));
        return log + format_text(result.diagnostics);
    };
    std::string output;
    for (char letter : std::string_view("PMNCFAILSR")) {
        Options options;
        options.dump_stages = letter;
        EXPECT_TRUE(has(run(options, output), "# after ")) << letter;
    }
    Options unoptimised;
    unoptimised.level = Level::O0;
    unoptimised.dump_stages = "PF";
    EXPECT_TRUE(has(run(unoptimised, output), "warning: no stage that ran has the letter 'F'"));
    EXPECT_EQ(output, "");
    Options options;
    options.print_after = "parse";
    options.time_passes = true;
    std::string log = run(options, output);
    EXPECT_TRUE(has(log, "# after parse\nfunction w $f0(w) {") && has(log, "  total\n")) << log;
    EXPECT_EQ(output, assembly_of(source, {}));
    options.print_after = "prase";
    std::string complaint = run(options, output);
    EXPECT_TRUE(has(complaint, "warning: no pass named 'prase' ran; these did: "));
    EXPECT_TRUE(has(complaint, " parse, "));
    options.target = "vax";
    EXPECT_EQ(run(options, output), "qbecc: error: unknown target 'vax'\n");
}

RunResult run(const ModuleBuilder& module, std::string_view function, std::vector<Scalar> arguments) {
    BuiltModule built = module.finish();
    EXPECT_TRUE(built.result) << format_text(built.result.diagnostics);
    return run_function({&built.source, 1}, function, arguments);
}

TEST(Builder, MakesLoopsWithPhisAndVariables) {
    ModuleBuilder module("sum");
    FunctionBuilder f = module.function("sum", Type::Double);
    Value limit = f.parameter(Type::Word);
    Value total = f.variable(Type::Double);
    Block done = f.add_block();
    Block loop = f.add_block();
    f.assign(total, Value::of_double(0.5));
    f.jump(loop);
    f.move_to(loop);
    Value index = f.phi(Type::Word);
    f.assign(total, f.binary(Binary::Add, total, f.convert(Type::Double, index)));
    Value next = f.binary(Binary::Add, index, Value::of_word(1));
    f.add_incoming(index, f.entry(), Value::of_word(1));
    f.add_incoming(index, f.current_block(), next);
    f.branch(f.compare(Comparison::LessEqual, next, limit), loop, done);
    f.move_to(done);
    f.ret(f.negate(total));
    EXPECT_EQ(run(module, "sum", {100}).value, Scalar(-5050.5));
}

TEST(Builder, MakesDataAggregatesAndCalls) {
    ModuleBuilder module("calls");
    Type pair = module.structure({{Type::SignedByte}, {module.union_of({{{Type::Long}}, {{Type::Single, 2}}})}});
    module.data("a \"format\"").bytes("%d %ld %g\n").zeros(1);
    module.data("pair").add(Type::SignedByte, Value::of_word(-3)).zeros(7).add(Value::of_long(1LL << 40));

    FunctionBuilder echo = module.function("echo", pair);
    echo.ret(echo.parameter(pair));

    FunctionBuilder half = module.function("half", Type::Double);
    half.make_variadic();
    Value list = half.slot(32);
    half.start_arguments(list);
    half.ret(half.binary(Binary::Divide, half.next_argument(Type::Double, list), Value::of_double(2)));

    FunctionBuilder f = module.function("show", Type::Void);
    Value copy = f.slot(16);
    f.blit(f.call(pair, Value::global("echo"), {{pair, Value::global("pair")}}), copy, 16);
    Value second = f.load(Type::Long, f.binary(Binary::Add, copy, Value::of_long(8)));
    Value halved = f.call_variadic(Type::Double, Value::global("half"), {}, {Value::of_double(5)});
    f.call_variadic(Type::Word, Value::global("printf"), {Value::global("a \"format\"")},
                    {f.load(Type::SignedByte, copy), second, halved});
    f.ret();
    EXPECT_EQ(run(module, "show", {}).output, "-3 1099511627776 2.5\n");
}

TEST(Builder, CastsKeepTheBits) {
    ModuleBuilder module("bits");
    FunctionBuilder f = module.function("bits", Type::Word);
    f.ret(f.cast(Value::of_single(1.5F)));
    EXPECT_EQ(run(module, "bits", {}).value, Scalar(0x3fc00000));
}

TEST(Builder, ReportsMisuse) {
    ModuleBuilder other_module("other");
    FunctionBuilder other = other_module.function("other", Type::Void);
    auto expect = [](std::string_view message, auto misuse) {
        ModuleBuilder module("m");
        FunctionBuilder f = module.function("f", Type::Void);
        misuse(module, f);
        f.ret();
        BuiltModule built = module.finish();
        EXPECT_FALSE(built.result) << message;
        EXPECT_EQ(built.source.text, "");
        EXPECT_TRUE(has(format_text(built.result.diagnostics), message)) << format_text(built.result.diagnostics);
    };
    Value one = Value::of_word(1);
    expect("another function", [&](auto&, auto& f) { f.negate(other.parameter(Type::Word)); });
    expect("not a value", [&](auto&, auto& f) { f.binary(Binary::Add, one, Value()); });
    expect("not one of this function's", [&](auto&, auto& f) { f.move_to(other.entry()); });
    expect("not one of this module's", [&](auto&, auto& f) { f.parameter(other_module.opaque(8, 8)); });
    expect("after its jump", [&](auto&, auto& f) { f.halt(); });
    expect("block 1 does not end", [&](auto&, auto& f) { f.add_block(); });
    expect("variables can be assigned", [&](auto&, auto& f) { f.assign(f.negate(one), one); });
    expect("phis can take", [&](auto&, auto& f) { f.add_incoming(one, f.entry(), one); });
    expect("Word constant is used as a Double",
           [&](auto&, auto& f) { f.binary(Binary::Add, Value::of_double(1), one); });
    expect("a load cannot be of type Void", [&](auto&, auto& f) { f.load(Type::Void, one); });
    expect("a long is needed", [&](auto&, auto& f) { f.load(Type::Word, f.negate(one)); });
    expect("only constants", [&](auto& module, auto& f) { module.data("d").add(f.negate(one)); });
    expect("defined twice", [&](auto& module, auto&) { module.data("f"); });
    expect("control character", [&](auto& module, auto&) { module.data("x\" = { }\ndata $\"y"); });
}

TEST(CInterface, CompilesAndRefuses) {
    qbecc_compiler* compiler = qbecc_create();
    Source source = tangled_program(5);
    EXPECT_TRUE(qbecc_add_source(compiler, source.name.c_str(), source.text.data(), source.text.size()));
    EXPECT_FALSE(qbecc_set_option(compiler, "level", "3"));
    EXPECT_STREQ(qbecc_diagnostics(compiler), "qbecc: error: invalid value '3' for 'level'\n");
    EXPECT_FALSE(qbecc_set_option(compiler, "target", "vax") || qbecc_set_option(compiler, nullptr, nullptr));
    EXPECT_TRUE(qbecc_set_option(compiler, "linking", "shared") && qbecc_compile(compiler));
    Options options;
    options.linking = Linking::SharedLibrary;
    size_t size = 0;
    const char* output = qbecc_output(compiler, &size);
    EXPECT_EQ(std::string(output, size), assembly_of(source, options));
    EXPECT_TRUE(qbecc_emit_il(compiler) && has(qbecc_output(compiler, nullptr), "function w $f0"));

    qbecc_clear_sources(compiler);
    EXPECT_TRUE(qbecc_add_source(compiler, "bad.ssa", "oops", 4));
    EXPECT_FALSE(qbecc_check(compiler) || qbecc_compile(compiler));
    EXPECT_STREQ(qbecc_output(compiler, nullptr), "");
    EXPECT_TRUE(has(qbecc_diagnostics_json(compiler), "\"file\":\"bad.ssa\",\"line\":1,\"column\":1"));
    qbecc_destroy(compiler);
    EXPECT_FALSE(qbecc_compile(nullptr));
}

} // namespace
} // namespace qbecc::il
