// `--interpret` and `--run`: the interpreter, joined to the driver's own streams.
#include <cerrno>
#include <unistd.h>

#include "qbecc/interpreter.hpp"
#include "run.hpp"
#include "sources.hpp"

namespace qbecc::driver {
namespace {

RunOptions options_for_this_process() {
    RunOptions options;
    options.output = [](std::string_view text) {
        if (write_all(STDOUT_FILENO, text)) return true;
        if (errno == EPIPE) die_of(SIGPIPE); // as the compiled program would
        return false;
    };
    options.errors = [](std::string_view text) { return write_all(STDERR_FILENO, text); };
    options.input = [](std::span<char> buffer) {
        return static_cast<size_t>(std::max<ssize_t>(read(STDIN_FILENO, buffer.data(), buffer.size()), 0));
    };
    options.output_is_terminal = isatty(STDOUT_FILENO);
    for (char** entry = environ; *entry; ++entry) options.environment.emplace_back(*entry);
    return options;
}

RunResult call_function(std::span<const Source> sources, const std::string& call) {
    Words parts = split(call, ',');
    std::vector<Scalar> arguments;
    for (const std::string& part : std::span(parts).subspan(1)) {
        std::optional<Scalar> argument = parse_scalar(part);
        if (!argument)
            fail(quote(part) + " is not a number", "the arguments of '--run' are like 7, 1.5, s_1.5 or d_1.5");
        arguments.push_back(*argument);
    }
    std::string_view name = parts[0];
    return run_function(sources, name.substr(name.starts_with('$')), arguments, options_for_this_process());
}

RunResult call_main(std::span<const Source> sources, Words arguments) {
    arguments.insert(arguments.begin(), sources[0].name);
    return run_program(sources, arguments, options_for_this_process());
}

} // namespace

int interpret(const Invocation& invocation, Report& report) {
    for (const Input& input : invocation.inputs)
        if (input.is_file() && !input.is_il())
            fail("the interpreter runs only IL, which " + quote(input.text) + " is not", naming_hint);
    if (invocation.stage != Stage::Link || !invocation.output.empty()) fail("the interpreter writes no file");
    std::vector<Source> sources = read_sources(invocation);
    if (sources.empty()) fail("no input files");

    if (invocation.is_verbose || invocation.is_dry_run) {
        Words names;
        for (const Source& source : sources) names.push_back(source.name);
        print_to_error("[interpret " + join(names, " ") + "]\n");
        if (invocation.is_dry_run) return 0;
    }
    if (invocation.options.warnings) {
        Result checked = check(sources, invocation.options);
        report.add(std::move(checked.diagnostics));
        report.flush();
        if (!checked) return 1;
    }
    RunResult result = invocation.goal == Goal::RunFunction ? call_function(sources, invocation.function)
                                                            : call_main(sources, invocation.program_arguments);
    report.add(std::move(result.diagnostics));
    if (result.fault) print_to_error(format_text(*result.fault, report.uses_colour()));
    if (result.outcome != RunResult::Outcome::Returned) return result.status;
    if (result.value) print(format_scalar(*result.value) + "\n");
    return 0;
}

} // namespace qbecc::driver
