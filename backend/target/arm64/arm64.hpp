// AArch64: its registers, and the instructions that selection makes.
#pragma once

#include "codegen/machine.hpp"

namespace qbecc::arm64 {

constexpr Register x(unsigned number) { return integer_register(number); }
constexpr Register v(unsigned number) { return float_register(number); }

// None of these is allocated, and nor is x18, which belongs to the platform.
inline constexpr Register scratch_register = x(16); ///< the emitter's, within one instruction
inline constexpr Register frame_pointer = x(29);
inline constexpr Register link_register = x(30);
inline constexpr Register zero_register = x(31);
inline constexpr Register stack_pointer = x(31); ///< what the same number means as a base
inline constexpr Register copy_registers[] = {v(30), v(31)};

/// An instruction's *source* is its second input, changed by the `Modifier` in `detail` with the immediate as the
/// amount. Without a second input, it is the immediate.
enum Opcode : uint8_t {
    // The first input with the source.
    Add = Common::FirstOfTarget,
    Subtract,
    And,
    Or,
    Xor,
    AndNot,
    OrNot,
    XorNot,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateRight,
    Divide,
    DivideUnsigned,
    MultiplyHigh,
    MultiplyHighUnsigned,
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    // The source alone.
    Negate,
    Not,
    ByteSwap,
    FloatNegate,
    FloatAbsolute,
    FloatSquareRoot,
    // A product of two inputs, and that added to or taken from a third. The wide ones multiply words into a long.
    Multiply,
    MultiplyAdd,
    MultiplySubtract,
    WideMultiply,
    WideMultiplyAdd,
    WideMultiplySubtract,
    WideMultiplyUnsigned,
    WideMultiplyAddUnsigned,
    WideMultiplySubtractUnsigned,
    // Bit fields of the second input: `detail` bits, at the position in the immediate.
    Extract,
    ExtractSigned,
    Place, ///< the lowest bits, moved up among zeros
    PlaceSigned,
    Insert,      ///< likewise, among the bits of the first input
    ExtractPair, ///< the two inputs side by side, shifted right by the immediate
    // From a first input of `detail` bytes.
    Cast,
    FloatResize,
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
    // These set the flags from the first input and the source.
    Compare,
    CompareNegated,
    Test,
    FloatCompare,
    // These do so if the `Code` in the low half of `detail` holds, and else set the flags to its high half.
    CompareIf,
    CompareNegatedIf,
    FloatCompareIf,
    // These read the flags, by the `Code` in `detail`.
    SetIf,
    Choose, ///< the first input if the code holds, else the second
    ChooseIncremented,
    ChooseInverted,
    ChooseNegated,
    FloatChoose,
    JumpIf,
    // These test the first input, or the bit of it that the immediate numbers, for `Code::Equal` or `NotEqual` to zero.
    JumpOnZero,
    JumpOnBit,

    JumpIndirect,
    Extend, ///< by the `Width` in `detail`
    Constant,
    LoadAddress,
    LoadPage, ///< the address of a symbol's page, which is the base of an access to that symbol
    Load,     ///< by the `Width` in `detail`
    Store,
    Packed, ///< by the `VectorForm` in `detail`
    Allocate,
    ThreadAddress,
    OpcodeCount,
};

/// The extensions follow the order of `Width`, and may be followed by a small shift to the left.
// clang-format off
enum class Modifier : uint8_t {
    None, Signed8, Unsigned8, Signed16, Unsigned16, Signed32, Unsigned32, Left, Right, RightSigned, Rotate,
};

/// The condition codes, as the machine numbers them.
enum class Code : uint8_t {
    Equal, NotEqual, AboveEqual, Below, Minus, Plus, Overflow, NoOverflow,
    Above, BelowEqual, GreaterEqual, Less, Greater, LessEqual,
};
// clang-format on

constexpr bool is_extension(Modifier modifier) { return modifier != Modifier::None && modifier < Modifier::Left; }
constexpr Code opposite(Code code) { return static_cast<Code>(raw(code) ^ 1); }

/// An `Address::mode` is the `Modifier` of the index. Without an index it may be this: the access must stay as it is.
inline constexpr uint8_t volatile_mode = UINT8_MAX;

std::string_view opcode_name(uint8_t opcode);
std::string_view register_name(Register physical);
unsigned vector_cost(VectorForm form);
std::unique_ptr<Selector> make_selector(const NativeModule& native);
std::unique_ptr<Emitter> make_emitter(const NativeModule& native);

/// AAPCS64, and Apple's variant of it.
extern const Convention standard_convention;
extern const Convention apple_convention;

extern const Target linux_target;
extern const Target apple_target;

} // namespace qbecc::arm64
