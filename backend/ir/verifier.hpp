// Checks every invariant of the IR: links, edges, types, and that each definition dominates its uses.
#pragma once

#include "ir/function.hpp"
#include "ir/module.hpp"

namespace qbecc {

/// Throws an `InternalError` that names `stage`, the instruction and what is wrong with it. Lowered calls pass.
void verify_function(const Function& function, const Module& module, std::string_view stage);

} // namespace qbecc
