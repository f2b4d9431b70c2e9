// The last rewriting of IR for WebAssembly, and what it takes from the lowering of calls.
#pragma once

#include "codegen/lower/lower.hpp"

namespace qbecc::wasm {

/// Values cross calls on the operand stack, so the "register" of a lowered place only records the type.
constexpr Register register_for(Type type) { return static_cast<Register>(raw(type)); }
constexpr Type type_at(const ArgumentPlace& place) { return static_cast<Type>(raw(place.physical)); }
inline constexpr Register environment_register = register_for(Type::None);

/// Expands what has no instruction, gives a variadic function its last parameter, and turns each long whose high half
/// nothing needs into a word. An operand may then be a word where only the low half of a long is read.
void legalise(Function& function, LoweredCalls& calls, Arena& scratch);

} // namespace qbecc::wasm
