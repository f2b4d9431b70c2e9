// The IR as text, for dumps. It looks like IL but shows the IR as it is; `emit/` writes IL that can be read back.
#pragma once

#include "ir/function.hpp"
#include "ir/module.hpp"
#include "support/text.hpp"

namespace qbecc {

/// Values and blocks are named by their numbers. The function need not be valid.
void print_function(const Function& function, const Module& module, Text& out);

/// One instruction, with no indentation and no newline.
void print_instruction(Value value, const Function& function, const Module& module, Text& out);

} // namespace qbecc
