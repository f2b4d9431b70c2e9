// The operations of the IR, each described once.
//
// The IR is stricter than IL. Operands have exactly the type that the operation takes, so a long used as a word goes
// through `Truncate`, and a comparison gives a word. IL's families of mnemonics are one operation with a detail:
// a `Condition` or a `Width`.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace qbecc {

enum class Type : uint8_t { None, Word, Long, Single, Double, Vector };

/// A vector counts as a float, whose registers it shares.
constexpr bool is_float(Type type) { return type >= Type::Single; }
constexpr bool is_integer(Type type) { return type == Type::Word || type == Type::Long; }
constexpr bool is_wide(Type type) { return type == Type::Long || type == Type::Double; }
constexpr std::array<uint8_t, 6> type_sizes{4, 4, 8, 4, 8, 16};
constexpr unsigned size_of(Type type) { return type_sizes[static_cast<int>(type)]; }
constexpr unsigned bit_count(Type type) { return 8 * size_of(type); }
constexpr char letter_of(Type type) { return "-wlsdv"[static_cast<int>(type)]; }

/// How much of a value a load, store or extension touches. Stores use the unsigned ones. The 32-bit ones go with
/// `Long` and `Vector` only, as all of a word is `Full`; the 64-bit one with `Vector`.
enum class Width : uint8_t { Full, Signed8, Unsigned8, Signed16, Unsigned16, Signed32, Unsigned32, Unsigned64 = 8 };

constexpr bool is_signed(Width width) { return static_cast<int>(width) % 2 == 1; }
constexpr unsigned size_of(Width width, Type type) {
    return width == Width::Full ? size_of(type) : 1U << (static_cast<int>(width) - 1) / 2;
}
/// The width that reads or writes `size` bytes of an integer or vector of the given type.
constexpr Width width_for(unsigned size, Type type, bool sign = false) {
    return size == size_of(type) ? Width::Full : static_cast<Width>(2 * std::bit_width(size) - sign);
}

// clang-format off
enum class Condition : uint8_t {
    Equal, NotEqual, Less, GreaterEqual, Greater, LessEqual, Below, AboveEqual, Above, BelowEqual,
    FloatEqual, FloatNotEqual, Ordered, Unordered, FloatLess, FloatGreater, FloatLessEqual, FloatGreaterEqual,
};
// clang-format on

constexpr bool is_float(Condition condition) { return condition >= Condition::FloatEqual; }
constexpr bool is_equality(Condition condition) { return condition <= Condition::NotEqual; }
constexpr bool is_unsigned(Condition condition) { return condition >= Condition::Below && !is_float(condition); }
/// False for the float orderings: with a NaN, neither `a < b` nor `a >= b` holds.
constexpr bool has_opposite(Condition condition) { return condition < Condition::FloatLess; }
constexpr Condition opposite(Condition condition) { return static_cast<Condition>(static_cast<int>(condition) ^ 1); }
/// The signed or unsigned form of an ordering of integers.
constexpr Condition with_signedness(Condition ordering, bool is_signed) {
    constexpr int distance = static_cast<int>(Condition::Below) - static_cast<int>(Condition::Less);
    return static_cast<Condition>(static_cast<int>(ordering) +
                                  (int{!is_signed} - int{is_unsigned(ordering)}) * distance);
}
/// The condition that gives the same answer with the operands exchanged.
constexpr Condition mirrored(Condition condition) {
    using enum Condition;
    constexpr std::array mirrors{
        Equal,        NotEqual,  Greater,           LessEqual,     Less,          GreaterEqual, Above,
        BelowEqual,   Below,     AboveEqual,        FloatEqual,    FloatNotEqual, Ordered,      Unordered,
        FloatGreater, FloatLess, FloatGreaterEqual, FloatLessEqual};
    return mirrors[static_cast<int>(condition)];
}

// clang-format off
enum class Op : uint8_t {
    Removed,
    // Floating values: in no block, available everywhere, and one value for each meaning.
    Constant, Undefined, SymbolAddress, SlotAddress,
    Parameter,  ///< at the head of the entry block; `number()` says which. An aggregate one is its copy's address
    Phi,        ///< at the head of its block; operand i arrives from predecessor i
    Copy,
    Add, Subtract, Multiply, Divide, DivideUnsigned, Remainder, RemainderUnsigned, Negate, And, Or, Xor,
    ShiftLeft, ShiftRight, ShiftRightSigned, ///< the count is a word, taken modulo the width
    RotateRight, ByteSwap, MultiplyHigh, MultiplyHighUnsigned, ///< made only where `TargetTraits` allows
    Compare,
    Select,     ///< (word, if nonzero, if zero)
    Extend,     ///< word to word or long, by `width()`
    Truncate,   ///< long to word
    Cast,
    Absolute,   ///< of a float
    SquareRoot, ///< `number()` is the symbol of the C function that it stands for
    FloatExtend, FloatTruncate, FloatToSigned, FloatToUnsigned, SignedToFloat, UnsignedToFloat,
    Load,       ///< (address) at `offset()`, by `width()`
    Store,      ///< (address, value) at `offset()`, by `width()`; its type is the value's
    Blit,       ///< (destination, source), `number()` bytes; the two are the same or do not overlap
    Allocate,   ///< (size): fresh stack memory each time, aligned to 16
    Lanewise,   ///< a `VectorForm`: see vector.hpp. It stays where it was made
    VaStart,    ///< (list)
    VaArg,      ///< (list)
    Call,       ///< (callee, arguments..., buffer if the result is an aggregate), with a `Signature`
    CallResult, ///< only once calls are lowered: register `number()` of the result of the call just before it
    Jump,
    Branch,     ///< (word): to successor 0 if nonzero, else to successor 1
    Switch,     ///< (long): an index, known to be in range, into a table of successor numbers
    Return,     ///< () or (value), where an aggregate is its address; once calls are lowered, one for each register
    Halt,
};
// clang-format on

struct OpInfo {
    enum Trait : uint16_t {
        Pure = 1 << 0, ///< depends on its operands alone and cannot fault: may be merged, moved or dropped
        Commutative = 1 << 1,
        MayFault = 1 << 2, ///< may be dropped if unused, but never moved to a path that did not run it
        Reads = 1 << 3,
        Writes = 1 << 4,
        Effect = 1 << 5, ///< stays even if nothing uses it
        NoResult = 1 << 6,
        Terminator = 1 << 7,
        Floating = 1 << 8,
        Listed = 1 << 9, ///< any number of operands, kept in the function's pool
    };
    Op op;
    std::string_view name;
    uint8_t operand_count;
    uint16_t traits;
};

inline constexpr auto op_table = [] {
    using enum OpInfo::Trait;
    constexpr uint16_t writes = Writes | Effect | MayFault;
    constexpr uint16_t ends = Terminator | Effect | NoResult;
    return std::to_array<OpInfo>({
        {Op::Removed, "removed", 0, NoResult},
        {Op::Constant, "constant", 0, Pure | Floating},
        {Op::Undefined, "undefined", 0, Pure | Floating},
        {Op::SymbolAddress, "symbol", 0, Pure | Floating},
        {Op::SlotAddress, "slot", 0, Pure | Floating},
        {Op::Parameter, "parameter", 0, 0},
        {Op::Phi, "phi", 0, Listed},
        {Op::Copy, "copy", 1, Pure},
        {Op::Add, "add", 2, Pure | Commutative},
        {Op::Subtract, "sub", 2, Pure},
        {Op::Multiply, "mul", 2, Pure | Commutative},
        {Op::Divide, "div", 2, MayFault},
        {Op::DivideUnsigned, "udiv", 2, MayFault},
        {Op::Remainder, "rem", 2, MayFault},
        {Op::RemainderUnsigned, "urem", 2, MayFault},
        {Op::Negate, "neg", 1, Pure},
        {Op::And, "and", 2, Pure | Commutative},
        {Op::Or, "or", 2, Pure | Commutative},
        {Op::Xor, "xor", 2, Pure | Commutative},
        {Op::ShiftLeft, "shl", 2, Pure},
        {Op::ShiftRight, "shr", 2, Pure},
        {Op::ShiftRightSigned, "sar", 2, Pure},
        {Op::RotateRight, "rotate", 2, Pure},
        {Op::ByteSwap, "byteswap", 1, Pure},
        {Op::MultiplyHigh, "mulhigh", 2, Pure | Commutative},
        {Op::MultiplyHighUnsigned, "umulhigh", 2, Pure | Commutative},
        {Op::Compare, "compare", 2, Pure},
        {Op::Select, "select", 3, Pure},
        {Op::Extend, "ext", 1, Pure},
        {Op::Truncate, "truncate", 1, Pure},
        {Op::Cast, "cast", 1, Pure},
        {Op::Absolute, "abs", 1, Pure},
        {Op::SquareRoot, "sqrt", 1, Pure},
        {Op::FloatExtend, "exts", 1, Pure},
        {Op::FloatTruncate, "truncd", 1, Pure},
        {Op::FloatToSigned, "tosi", 1, Pure},
        {Op::FloatToUnsigned, "toui", 1, Pure},
        {Op::SignedToFloat, "sitof", 1, Pure},
        {Op::UnsignedToFloat, "uitof", 1, Pure},
        {Op::Load, "load", 1, Reads | MayFault},
        {Op::Store, "store", 2, writes | NoResult},
        {Op::Blit, "blit", 2, Reads | writes | NoResult},
        {Op::Allocate, "alloc", 1, MayFault},
        {Op::Lanewise, "vector", 2, 0},
        {Op::VaStart, "vastart", 1, writes | NoResult},
        {Op::VaArg, "vaarg", 1, Reads | writes},
        {Op::Call, "call", 0, Reads | writes | Listed},
        {Op::CallResult, "result", 0, 0},
        {Op::Jump, "jmp", 0, ends},
        {Op::Branch, "jnz", 1, ends},
        {Op::Switch, "switch", 1, ends},
        {Op::Return, "ret", 0, ends | Listed},
        {Op::Halt, "hlt", 0, ends},
    });
}();

constexpr const OpInfo& info(Op op) { return op_table[static_cast<size_t>(op)]; }
/// Whether the operation has any of the traits.
constexpr bool has(Op op, unsigned traits) { return (info(op).traits & traits) != 0; }

static_assert(
    [] {
        for (const OpInfo& row : op_table)
            if (&info(row.op) != &row) return false;
        return op_table.back().op == Op::Halt;
    }(),
    "the rows follow the order of Op");

} // namespace qbecc
