// What the optimiser may know about a target.
#pragma once

#include "ir/vector.hpp"

namespace qbecc {

struct TargetTraits {
    uint8_t integer_registers = 0; ///< that the allocator may use
    uint8_t float_registers = 0;
    /// Instructions that a `Select` costs. Every target compiles both kinds.
    uint8_t integer_select_cost = 1;
    uint8_t float_select_cost = 1;
    bool has_rotate = false;
    bool has_byte_swap = false;
    bool has_multiply_high = false; ///< on longs; words multiply as longs instead
    bool has_scaled_index = false;  ///< an address may be base + index * size at no cost
    bool has_tail_calls = false;
    /// An engine optimises a function once it has run for a while, and only later calls gain from that.
    bool warms_up_by_calls = false;
    /// Its debug information can say which inlined call an instruction belongs to.
    bool describes_inlining = true;
    /// The instructions that a form takes, or zero if the target lacks it. Null if it has no vectors at all.
    unsigned (*vector_cost)(VectorForm) = nullptr;
};

} // namespace qbecc
