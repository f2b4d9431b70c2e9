// What is installed, for people and for build systems.
#pragma once

#include "command_line/invocation.hpp"

namespace qbecc::driver {

/// For `--list-targets`: what works for each target, the tools found, and what to install for the rest.
std::string survey_targets();

/// For `--print-toolchain`: `KEY=VALUE` lines. A list repeats its key.
std::string describe_toolchain(const Invocation& invocation);

} // namespace qbecc::driver
