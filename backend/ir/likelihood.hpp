// Branches of which the optimiser knows more than their condition shows.
#pragma once

#include "ir/instruction.hpp"

namespace qbecc {

/// The `detail` of a `Branch`.
enum class BranchHint : uint8_t {
    None,
    Likely,         ///< its condition is all but never zero
    Unusual,        ///< its condition is zero a little more often than not
    VectorLatch,    ///< it repeats a loop that the vectoriser made
    RemainderLatch, ///< it repeats a loop that as a rule has only the few turns that a vector loop left
};

inline Inst hinted_branch(Value condition, BranchHint hint) {
    return {Op::Branch, Type::None, static_cast<uint8_t>(hint), 0, {condition}};
}
inline BranchHint hint_of(const Inst& inst) {
    return inst.op == Op::Branch ? static_cast<BranchHint>(inst.detail) : BranchHint::None;
}

} // namespace qbecc
