// LLVM's assembler, the only one for some targets, keeps each name with a certain start out of the symbol table.
#pragma once

#include "ir/module.hpp"

namespace qbecc {

/// Throws if the linker must see a symbol whose name, as the module has it, starts with `start`.
void refuse_public_labels(const Module& module, std::string_view start);

} // namespace qbecc
