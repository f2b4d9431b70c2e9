// Branches of which the optimiser knows the usual outcome.
#pragma once

#include "ir/instruction.hpp"

namespace qbecc {

/// A branch whose condition is all but never zero.
inline Inst likely_branch(Value condition) { return {Op::Branch, Type::None, 1, 0, {condition}}; }
inline bool is_likely_branch(const Inst& inst) { return inst.op == Op::Branch && inst.detail != 0; }

} // namespace qbecc
