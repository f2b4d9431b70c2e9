// How the driver gives up: it throws a diagnostic, and whatever unwinds removes its files and ends its processes.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "qbecc/diagnostic.hpp"

namespace qbecc::driver {

using Words = std::vector<std::string>;

struct Failure {
    Diagnostic diagnostic;
};

/// A hint becomes a note below the error.
Diagnostic make_error(Place place, std::string message, std::string hint = {});

[[noreturn]] void fail(std::string message, std::string hint = {});
[[noreturn]] void fail_at(Place place, std::string message, std::string hint = {});
/// `cannot ACTION 'PATH': REASON`, with the reason from `errno`.
[[noreturn]] void fail_to(std::string_view action, std::string_view path);

/// In single quotes, cut short if it is very long.
std::string quote(std::string_view text);
std::string join(const Words& words, std::string_view separator);

} // namespace qbecc::driver
