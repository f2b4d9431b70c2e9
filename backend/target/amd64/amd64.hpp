// x86-64: its registers, and the instructions that selection makes.
#pragma once

#include "codegen/machine.hpp"

namespace qbecc::amd64 {

// clang-format off
inline constexpr Register rax{0}, rcx{1}, rdx{2}, rbx{3}, rsp{4}, rbp{5}, rsi{6}, rdi{7},
                          r8{8}, r9{9}, r10{10}, r11{11}, r12{12}, r13{13}, r14{14}, r15{15};
// clang-format on
constexpr Register xmm(unsigned number) { return float_register(number); }

/// An instruction's *source* is its address if it has one, else its second input, else its immediate. A `Condition` in
/// `detail` is one that the flags can answer: any up to `Unordered`, or one of the two below.
enum Opcode : uint8_t {
    // The first input with the source.
    Add = Common::FirstOfTarget,
    Subtract,
    And,
    Or,
    Xor,
    AddWithCarry,
    SubtractWithBorrow,
    Multiply,
    // The first input by the immediate, or by `cl` if constrained.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateRight,
    // The first input alone.
    Negate,
    Not,
    ByteSwap,
    // `rdx:rax` with the first input.
    Divide,
    DivideUnsigned,
    MultiplyWide,
    MultiplyWideUnsigned,
    // The first input with the source, on floats.
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    FloatMinimum,
    FloatMaximum,
    FloatMask, ///< all ones if the `Condition` in `detail` holds, which may be any but the two of "greater"
    FloatXor,
    FloatAnd,
    // These set the flags from the first input and the source, or from memory and the immediate.
    Compare,
    Test,
    BitTest,
    FloatCompare,
    // These read the flags.
    SetIf,
    MoveIf, ///< the second input if the condition holds, else the first
    JumpIf,

    MultiplyImmediate,
    Update, ///< memory with the first input or the immediate, by the opcode in `detail`
    Constant,
    LoadAddress,
    Load,   ///< by the `Width` in `detail`
    Store,  ///< the first input or the immediate
    Extend, ///< by the `Width` in `detail`
    Cast,   ///< between the kinds of register
    SquareRoot,
    FloatResize,    ///< to `size`
    FloatToInteger, ///< from a float of `detail` bytes
    IntegerToFloat, ///< from an integer of `detail` bytes
    LoadVector,     ///< sixteen bytes, into the vector scratch register
    StoreVector,
    StoreZeroVector,
    Packed,  ///< the first input with the source, by the `VectorForm` in `detail`
    Shuffle, ///< the words of the source, in the order that the immediate gives
    JumpIndirect,
    Allocate,
    ThreadAddress, ///< by the `ThreadModel` in `detail`
    OpcodeCount,
};

/// The sign flag, as two more conditions.
inline constexpr Condition negative{raw(Condition::Unordered) + 1};
inline constexpr Condition not_negative = opposite(negative);

/// The `detail` of a comparison with zero whose reader looks at the zero or sign flag alone. Any arithmetic sets those.
inline constexpr uint8_t reads_result_flags = 1;

/// For `Address::mode`.
enum AddressMode : uint8_t {
    Direct,
    GlobalOffsetTable, ///< the symbol's entry there
    ThreadOffset,      ///< the symbol, counted from the thread pointer
};

std::string_view opcode_name(uint8_t opcode);
std::string_view register_name(Register physical);
unsigned vector_cost(VectorForm form);
std::unique_ptr<Selector> make_selector(const NativeModule& native);
std::unique_ptr<Emitter> make_emitter(const NativeModule& native);
std::unique_ptr<Emitter> make_windows_emitter(const NativeModule& native);

// The calling conventions.
extern const Convention system_v;
extern const Convention microsoft;

extern const Target linux_target;
extern const Target apple_target;
extern const Target windows_target;

} // namespace qbecc::amd64
