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

// The pieces that are spelt as in IL.

/// A NaN is written as its bits, which keeps its payload.
void print_constant(const Inst& constant, Text& out);
/// Of an aggregate, only the sigil.
void print_abi_type(AbiType type, Text& out);
/// What comes before a symbol's name, with the sigil.
std::string_view prefix_of(SymbolAccess access);

} // namespace qbecc
