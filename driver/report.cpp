#include "report.hpp"

#include <unistd.h>

#include "system/files.hpp"

namespace qbecc::driver {
namespace {

bool terminal_wants_colour() {
    const char* refusal = getenv("NO_COLOR");
    const char* terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && terminal != std::string_view("dumb") && isatty(STDERR_FILENO);
}

} // namespace

void Report::add(std::vector<Diagnostic> diagnostics) {
    for (Diagnostic& diagnostic : diagnostics) pending_.push_back(std::move(diagnostic));
}

void Report::flush() {
    if (pending_.empty()) return;
    print_to_error(invocation_.reports_json ? format_json(pending_) : format_text(pending_, uses_colour()));
    pending_.clear();
}

bool Report::uses_colour() const { return invocation_.colour.value_or(terminal_wants_colour()); }

Diagnostic describe_current_exception() {
    try {
        throw;
    } catch (const Failure& failure) {
        return failure.diagnostic;
    } catch (const std::bad_alloc&) {
        return make_error({}, "out of memory");
    } catch (const std::exception& error) {
        return make_error({}, std::string("internal error: ") + error.what(),
                          "please report this, with the input, the command line and the output of 'qbecc --version'");
    }
}

} // namespace qbecc::driver
