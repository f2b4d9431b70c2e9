// The IL that a link needs. The tiny runtime is compiled for each program, with only what the program lacks and uses.
#pragma once

#include "plan.hpp"
#include "qbecc/runtime.hpp"

namespace qbecc::driver {

/// The part of the tiny runtime that the link's objects and archives need.
TinyRuntime tiny_runtime_for(const Link& link, std::string_view target);

/// For a target that links as IL: the IL inputs, the objects, the archive members that are needed, and the runtime.
std::vector<Source> gather_whole_program(const Link& link, std::string_view target, const Invocation& invocation);

} // namespace qbecc::driver
