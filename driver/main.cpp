// qbecc: command line, then plan, then run.
#include "qbecc/compiler.hpp"
#include "run.hpp"
#include "toolchain/installation.hpp"
#include "toolchain/survey.hpp"

namespace qbecc::driver {
namespace {

int answer(const std::string& text) {
    print(text);
    return 0;
}

int build(const Invocation& invocation, Report& report) {
    Plan plan = make_plan(invocation);
    if (!invocation.is_dry_run) return run_plan(plan, invocation, report);
    print_to_error(to_text(plan));
    return 0;
}

int pursue_goal(const Invocation& invocation, Report& report) {
    switch (invocation.goal) {
    case Goal::Build:
    case Goal::BuildAndRun:
    case Goal::Launch: return build(invocation, report);
    case Goal::Interpret:
    case Goal::RunFunction: return interpret(invocation, report);
    case Goal::Help: return answer(help_text(invocation.is_qbe));
    case Goal::Version: return answer("qbecc " QBECC_VERSION "\n");
    case Goal::ListTargets: return answer(survey_targets());
    case Goal::PrintTriple: return answer(choose_target(invocation) + "\n");
    case Goal::PrintTargetName: return answer(std::string(resolve_target(choose_target(invocation)).name) + "\n");
    case Goal::PrintToolchain: return answer(describe_toolchain(invocation));
    }
    return 1;
}

} // namespace
} // namespace qbecc::driver

int main(int count, char** words) {
    using namespace qbecc::driver;
    reserve_standard_descriptors();
    install_signal_handlers();

    Invocation invocation;
    Report report(invocation);
    int status = 1;
    try {
        parse_command_line(count > 0 ? Words(words, words + count) : Words{"qbecc"}, invocation);
        status = pursue_goal(invocation, report);
    } catch (...) {
        report.add({describe_current_exception()});
    }
    report.flush();
    return status;
}
