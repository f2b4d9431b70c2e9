// Vectors: sixteen bytes in a float register, cut into equal lanes. IL has none; only the vectoriser makes them.
//
// A vector is loaded, stored, merged by a phi, or used by `Op::Lanewise`, and by nothing else. A load or store with a
// width touches the lowest four or eight bytes.
#pragma once

#include "ir/instruction.hpp"

namespace qbecc {

inline constexpr unsigned vector_size = size_of(Type::Vector);

enum class Lane : uint8_t { Byte, Half, Word, Long, Single, Double };
inline constexpr unsigned lane_kinds = 6;

constexpr bool is_float(Lane lane) { return lane >= Lane::Single; }
constexpr unsigned size_of(Lane lane) { return 1U << (is_float(lane) ? raw(lane) - 2 : raw(lane)); }
constexpr Lane integer_lane(unsigned size) { return static_cast<Lane>(std::countr_zero(size)); }

// clang-format off
enum class VectorOp : uint8_t {
    // Lane by lane, with two vectors.
    Add, Subtract, Multiply, Divide, And, Or, Xor,
    MultiplyShort, ///< of words that fit signed halves, where the second is not negative
    Minimum, Maximum, MinimumUnsigned, MaximumUnsigned, ///< of floats: the first if it is less or greater, else the second
    Equal, Greater, GreaterEqual, Above, ///< all ones where the relation holds, else zero
    Interleave, ///< the lanes of the two lower halves, in turn
    // The second operand of the rest is a constant word. A shift's count is from 1 to less than the lane's bits.
    ShiftLeft, ShiftRight, ShiftRightSigned,
    ToFloat, ToSigned, ///< between words and singles
    Narrow,    ///< lanes of half the size, in the lower half. A word must fit a signed half, and a half an unsigned byte
    UpperHalf, ///< in the lower half
    Repeat,    ///< a scalar in every lane
    First,     ///< the lowest lane, as a scalar
};
// clang-format on

inline constexpr std::array<std::string_view, raw(VectorOp::First) + 1> vector_op_names{
    "add", "sub", "mul", "div",        "and", "or",  "xor", "mulshort", "min",  "max",    "umin",  "umax",   "eq",
    "gt",  "ge",  "ugt", "interleave", "shl", "shr", "sar", "sitof",    "tosi", "narrow", "upper", "repeat", "first"};

constexpr bool takes_two_vectors(VectorOp op) { return op <= VectorOp::Interleave; }
constexpr bool is_shift(VectorOp op) { return op >= VectorOp::ShiftLeft && op <= VectorOp::ShiftRightSigned; }

/// An operation on one kind of lane. It is the `detail` of an `Op::Lanewise`, and of the machine instructions for it.
struct VectorForm {
    VectorOp op;
    Lane lane;

    constexpr uint8_t packed() const { return static_cast<uint8_t>(raw(op) * lane_kinds + raw(lane)); }
    static constexpr VectorForm unpacked(uint8_t detail) {
        return {static_cast<VectorOp>(detail / lane_kinds), static_cast<Lane>(detail % lane_kinds)};
    }
};

/// A target's mnemonics, by operation and lane. Where one is empty, the target lacks the form.
using VectorMnemonics = std::array<std::array<std::string_view, lane_kinds>, vector_op_names.size()>;

} // namespace qbecc
