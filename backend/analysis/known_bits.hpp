// What an integer can be, judged from the instructions that compute it. Each question searches a few operands deep and
// keeps nothing, so the answers are never stale.
#pragma once

#include <optional>

#include "ir/evaluate.hpp"
#include "ir/function.hpp"

namespace qbecc {

/// The bits that may be set. Those above a word are clear.
uint64_t possible_bits(const Function& function, Value value);

/// Inclusive bounds on a value read as signed. With `low >= 0` they hold for the unsigned reading too.
struct Range {
    int64_t low;
    int64_t high;

    static constexpr Range of_signed(unsigned bits) {
        return {sign_extend(uint64_t{1} << (bits - 1), bits), static_cast<int64_t>(low_mask(bits - 1))};
    }
    static constexpr Range of(Type type) { return of_signed(bit_count(type)); }
    /// What a load or extension of this width can give.
    static constexpr Range of(Width width, Type type) {
        unsigned bits = 8 * size_of(width, type);
        if (width == Width::Full || is_signed(width)) return of_signed(bits);
        return {0, static_cast<int64_t>(low_mask(bits))};
    }
    bool is_within(Range outer) const { return low >= outer.low && high <= outer.high; }
    bool is_empty() const { return low > high; }
    Range intersected(Range other) const {
        return {low > other.low ? low : other.low, high < other.high ? high : other.high};
    }
    Range joined(Range other) const {
        return {low < other.low ? low : other.low, high > other.high ? high : other.high};
    }
};

Range range_of(const Function& function, Value value);

/// The range of a sum, difference or product as if it did not wrap: that of a long, if it could overflow one.
Range combined(Op op, Range left, Range right);

/// Whether the instruction may trap. A division cannot if it is of floats, or by most constants.
bool may_fault(const Function& function, const Inst& inst);

/// The outcome of an integer comparison, if it is the same for all operands in these ranges.
std::optional<bool> decide(Condition condition, Range left, Range right);

/// What is left of `left` once the integer comparison is known to hold.
Range narrowed(Range left, Condition condition, Range right);

} // namespace qbecc
