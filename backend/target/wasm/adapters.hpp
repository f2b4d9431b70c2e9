// Calls whose type is not the callee's, which WebAssembly refuses and the C ABIs allow.
//
// An adapter has the caller's type. It stores the arguments in two rows of cells on the stack, one for integers and
// one for floats, as if they were registers. The callee's parameters are then loaded from the rows, and what is left of
// the rows is its `va_list`. Results come back through the same cells.
//
// For a pointer, the two halves are separate functions, so that their number is the sum of the types and not their
// product: the first calls an entry, which the table holds at a fixed distance from the callee.
#pragma once

#include "target/wasm/code.hpp"

namespace qbecc::wasm {

/// How far past the top of the stack a call with too few arguments may read.
inline constexpr uint32_t adapter_overrun = 8 * engine_limit::parameters;

Body direct_adapter(const FunctionType& call, const FunctionType& definition, uint32_t callee);

/// Takes the addresses of the two rows.
FunctionType entry_type();
/// Calls the entry that lies `distance` beyond the table index in the global `Callee`.
Body pointer_adapter(const FunctionType& call, uint32_t distance, uint32_t entry_type_index);
/// Calls the function at the table index in the global `Callee`.
Body pointer_entry(const FunctionType& definition, uint32_t type_index);

} // namespace qbecc::wasm
