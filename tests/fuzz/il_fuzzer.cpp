// A libFuzzer target: any bytes as IL. The checker may refuse them, with a place. What it accepts must compile on every
// target with every checker on, and do no harm to the interpreter. What we write as IL must be valid and, when
// pretty-printed, settled.
#include <utility>

#include "qbecc/interpreter.hpp"
#include "require.hpp"

namespace {

using namespace qbecc;

/// An internal error has no place.
void require_success_or_a_place(const Result& result, const char* claim) {
    require(result || (!result.diagnostics.empty() && result.diagnostics[0].place.line != 0), claim,
            result.diagnostics);
}

bool discard(std::string_view) { return true; }

void write_and_read_back(const Source& source, const Options& options) {
    Source written{"written.ssa", ""};
    Result result = emit_il({&source, 1}, options, append_to(written.text));
    require_success_or_a_place(result, "valid IL can be written as IL");
    if (!result) return;
    std::string again;
    Options plain;
    plain.level = Level::O0;
    result = emit_il({&written, 1}, plain, append_to(again));
    require(result.succeeded, "the IL that we write is valid", result.diagnostics);
    require(options.level != Level::O0 || again == written.text, "pretty-printing twice changes nothing");
}

void interpret(const Source& source) {
    RunOptions limits{.output = discard, .errors = discard};
    limits.step_limit = 5000;
    limits.memory_limit = limits.stack_limit = 1 << 20;
    RunResult run = run_program({&source, 1}, std::vector<std::string>{"program"}, limits);
    require(!run.fault || !format_text(*run.fault).empty(), "a fault has a message");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    Source source{"input.ssa", std::string(bytes, bytes + size)};
    Options options;
    options.warnings = true;
    Result checked = check({&source, 1}, options);
    for (const Diagnostic& diagnostic : checked.diagnostics) require_a_message(diagnostic);
    require_success_or_a_place(checked, "an error has a place");
    if (!checked) return 0;

    // The size picks the work, so that a mutation needs only one compilation.
    auto choose = [rest = size](size_t count) mutable { return std::exchange(rest, rest / count) % count; };
    std::vector<TargetName> targets = list_targets();
    size_t task = choose(targets.size() + 2);
    options.warnings = false;
    options.verify = true;
    options.level = choose(4) == 0 ? Level::O0 : Level::O2;
    options.debug_lines = choose(3) == 0;
    options.linking = choose(3) == 0 ? Linking::SharedLibrary : Linking::Executable;
    if (task < targets.size()) {
        options.target = targets[task].triple;
        require_success_or_a_place(compile({&source, 1}, options, discard),
                                   "valid IL compiles, within the target's limits");
    } else if (task == targets.size()) {
        write_and_read_back(source, options);
    } else {
        interpret(source);
    }
    return 0;
}
