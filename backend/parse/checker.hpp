// Finds what is wrong with a program's functions, one after another, so that the findings never depend on threads.
#pragma once

#include "parse/program.hpp"

namespace qbecc {

/// Parses, in source order until `problems` is full, every function but the library ones that go unused.
/// Warnings are kept only if the options ask for them.
void check_functions(const Program& program, const Options& options, Problems& problems);

} // namespace qbecc
