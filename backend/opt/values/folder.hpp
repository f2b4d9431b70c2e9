// Builds instructions in their simplest, canonical form.
//
// Canonical means: constants on the right, shifts for products with a power of two, `Add` for the subtraction of a
// constant, shift counts within the width, and constant offsets in the access.
#pragma once

#include "analysis/known_bits.hpp"
#include "ir/target_traits.hpp"

namespace qbecc {

constexpr bool is_shift(Op op) { return op >= Op::ShiftLeft && op <= Op::RotateRight; }

/// The bits of another value that a shift and a mask, or two shifts, pick out.
struct BitField {
    Value whole;
    uint64_t mask;
};
std::optional<BitField> as_bit_field(const Function& function, Value value);

class Folder {
public:
    Folder(Function& function, const TargetTraits& target, Value position = none<Value>)
        : function_(function), target_(target), position_(position) {}
    virtual ~Folder() = default;

    /// New instructions go before `position`, and take its location.
    void move_before(Value position) { position_ = position; }

    /// The value of `inst`: an existing one if it folds to that, or else a new instruction. Not for listed operations.
    Value make(Inst inst);
    Value make(Op op, Value left, Value right) { return make(Inst::make(op, function_.type_of(left), left, right)); }
    /// With a constant on the right, of the type that the operation takes there.
    Value make(Op op, Value left, uint64_t right);
    Value compare(Condition condition, Value left, Value right) { return make(Inst::compare(condition, left, right)); }
    Value select(Value condition, Value if_nonzero, Value if_zero) {
        return make(Inst::make(Op::Select, function_.type_of(if_zero), condition, if_nonzero, if_zero));
    }
    /// Extends the low part of a word or a long.
    Value extend(Type type, Width width, Value value);
    /// The same bits as another type. A wider type gets zeros above them, a narrower one the low half.
    Value reinterpret(Type type, Value value);
    /// An integer that is zero exactly when `value` is, and as cheap to test as can be: a bit field stays in place.
    Value for_zero_test(Value value);

    /// Returns a value that equals `inst`, or returns `none` and leaves `inst` canonical. `inst` is a copy, outside the
    /// function, and its operands are resolved.
    Value simplify(Inst& inst);

protected:
    /// Puts an instruction that simplifies no further into the function, unless its twin stands just before.
    virtual Value place(Inst inst);
    /// What is known of an integer at the current position.
    virtual Range range_here(Value value) { return range_of(function_, value); }
    /// How many of an integer's lowest bits the branches that lead here have found clear.
    virtual unsigned low_zeros_here(Value) { return 0; }
    /// The outcome of a comparison, if the branches that lead here settle it.
    virtual std::optional<bool> outcome_here(Condition, Value, Value) { return std::nullopt; }

    Function& function_;
    const TargetTraits& target_;
    Value position_;

private:
    friend class Rules;
    unsigned depth_ = 0; ///< of rules that are waiting for `make`
};

} // namespace qbecc
