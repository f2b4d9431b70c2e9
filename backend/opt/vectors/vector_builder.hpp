// Builds vector instructions out of the forms that the target has, and counts what they cost.
//
// What does not depend on the loop goes before it. Asking for something that the target cannot do makes the builder
// *fail*: it goes on giving values, so that callers need not check each one, but what it built must be thrown away.
#pragma once

#include "ir/vector.hpp"
#include "opt/context.hpp"

namespace qbecc {

/// All ones in the lanes where a condition holds, or if inverted, where it does not.
struct Mask {
    Value lanes;
    bool is_inverted = false;
};

class VectorBuilder {
public:
    /// Both blocks end in their terminators. `body` is a loop by itself, which `setup` enters.
    VectorBuilder(Function& function, const TargetTraits& target, Block setup, Block body)
        : function_(function), target_(target), setup_(setup), current_(body) {}

    Value fail();
    bool has_failed() const { return has_failed_; }
    /// In machine instructions, of all that is not in `setup`.
    unsigned cost() const { return cost_; }
    /// From now on, what depends on the loop goes in this block.
    void move_to(Block block) { current_ = block; }
    Location location{};

    bool has(VectorOp op, Lane lane) const { return target_.vector_cost({op, lane}) != 0; }
    Value make(VectorOp op, Lane lane, Value left, Value right);
    Value make(VectorOp op, Lane lane, Value operand, unsigned count = 0);
    /// Any instruction: also a load, a store, or the arithmetic of an address.
    Value place(Inst inst);

    /// The number in every lane, cut to fit.
    Value constant(Lane lane, uint64_t number);
    /// `first`, `first + step` and so on.
    Value series(Lane lane, uint64_t first, uint64_t step);
    /// A count of the lane's bits or more shifts everything out.
    Value shift(VectorOp op, Lane lane, Value operand, unsigned count);
    Value multiply(Lane lane, Value operand, uint64_t factor);
    Mask compare(Condition condition, Lane lane, Value left, Value right);
    Value blend(Mask mask, Lane lane, Value if_true, Value if_false);
    /// As `make`, except that a minimum or maximum which the target lacks becomes a comparison and a blend.
    Value combine(VectorOp op, Lane lane, Value left, Value right);

    /// Extends the low part of each lane over the rest of it.
    Value extend(Lane lane, Width width, Value operand);
    /// Spreads elements of `size` bytes, which lie side by side, over wider lanes.
    Value widen(Value packed, unsigned size, bool is_signed, Lane lane);
    /// Packs the lowest `size` bytes of each lane side by side. `is_byte` says that each is an unsigned byte already.
    Value narrow(Value operand, Lane lane, unsigned size, bool is_byte);
    /// Combines all the lanes, which are words or longs, into a scalar of their size.
    Value reduce(VectorOp op, Lane lane, Value operand);

private:
    bool is_zero(Value vector) const;

    Function& function_;
    const TargetTraits& target_;
    Block setup_;
    Block current_;
    Block body_ = current_;
    unsigned cost_ = 0;
    bool has_failed_ = false;
};

} // namespace qbecc
