// What RISC-V and LoongArch share: three-operand instructions with 12-bit immediates, no flags, a zero register, and
// one calling convention. The selector and the emitter are written once, and read a `Processor` for the rest.
#pragma once

#include "codegen/emit/emitter.hpp"
#include "codegen/selector.hpp"
#include "support/bits.hpp"

namespace qbecc::risc {

inline constexpr Register zero{0}, return_address{1};
inline constexpr unsigned immediate_bits = 12;

/// An instruction's size is 8, or else 4 for singles and for operations that sign-extend a word as their result.
// clang-format off
enum Opcode : uint8_t {
    Add = Common::FirstOfTarget, Subtract, Multiply, MultiplyHigh, MultiplyHighUnsigned,
    Divide, DivideUnsigned, Remainder, RemainderUnsigned, And, Or, Xor,
    ShiftLeft, ShiftRight, ShiftRightSigned, SetLess, SetBelow,
    AddImmediate, AndImmediate, OrImmediate, XorImmediate,
    ShiftLeftImmediate, ShiftRightImmediate, ShiftRightSignedImmediate, SetLessImmediate, SetBelowImmediate,
    ExtendByte, ExtendHalf, ExtendWord,

    // A processor may lack any of these.
    RotateRight, RotateRightImmediate, ByteSwap, AndNot, OrNot, Nor,
    ShiftAdd,     ///< (first << immediate) + second, for a count from 1 to 4
    ExtractBits,  ///< from bit `immediate` down to bit `detail`
    InsertBits,   ///< the low bits of the second input, into the same span of the first; tied
    MultiplyWordsUnsigned, ///< the long product of two low halves
    KeepIfNonzero, KeepIfZero,            ///< the first input or zero, by the second

    Constant,     ///< of 32 bits; also of 64, where there is a spelling for that size
    ConstantShiftedLeft, ConstantShiftedRight, ///< by `detail`; for a processor without long constants
    FloatConstant, ///< any single; also a double that is a power of two, where there is a spelling for that size

    FloatMove, FloatAdd, FloatSubtract, FloatMultiply, FloatDivide, FloatNegate, FloatAbsolute, FloatSquareRoot,
    FloatResize,  ///< to its size
    BitsToFloat, FloatToBits,
    // The size of a conversion is that of its float.
    FloatToWord, FloatToLong, FloatToUnsignedWord, FloatToUnsignedLong,
    WordToFloat, LongToFloat, UnsignedWordToFloat, UnsignedLongToFloat,

    // A float comparison sets the processor's float flag if it has one, and else its result.
    FloatEqual, FloatLess, FloatLessEqual, FloatOrdered,
    ReadFlag, WriteFlag,
    FloatSelect,  ///< the second input if the flag or the third input is set, else the first

    // Opposites are in pairs.
    BranchEqual, BranchNotEqual, BranchLess, BranchGreaterEqual, BranchBelow, BranchAboveEqual,
    BranchFlagSet, BranchFlagClear,
    FarJump, JumpIndirect, CallIndirect,
    CallQuoted, TailCallQuoted, // optional: for a name in quotes, where an assembler takes none in its usual call

    Access,       ///< the `AccessKind` in `detail`; a store's value is its first input
    AccessIndexed, AccessAnchored, FloatAccessAnchored, ///< the emitter's other spellings of it
    LoadAddress, LoadFromOffsetTable,
    ThreadLocalExec, ThreadInitialExec, ThreadGeneralDynamic,
    Allocate,
    OpcodeCount,
};

enum AccessKind : uint8_t {
    LoadByte, LoadUnsignedByte, LoadHalf, LoadUnsignedHalf, LoadWord, LoadUnsignedWord, LoadLong,
    LoadSingle, LoadDouble, StoreByte, StoreHalf, StoreWord, StoreLong, StoreSingle, StoreDouble,
    AccessKindCount,
};
// clang-format on

inline AccessKind access_kind(const Inst& inst) {
    if (is_float(inst.type))
        return static_cast<AccessKind>((inst.op == Op::Load ? LoadSingle : StoreSingle) + is_wide(inst.type));
    if (inst.op == Op::Store) return static_cast<AccessKind>(StoreByte + std::countr_zero(inst.access_size()));
    if (inst.width() == Width::Full) return is_wide(inst.type) ? LoadLong : LoadWord;
    return static_cast<AccessKind>(LoadByte + raw(inst.width()) - raw(Width::Signed8));
}

/// The text of an instruction at each size. A semicolon parts lines, and capitals stand for operands:
///
///     R  the result, or what an access loads or stores    I  the immediate    S  the symbol, with its offset
///     A, B, C  the inputs                                 J  the detail       L  the label of a branch
///                                                                             M  the mnemonic of an access
struct Spelling {
    uint8_t opcode = 0;
    std::string_view wide{};
    std::string_view narrow = wide;
};
using Spellings = std::array<Spelling, OpcodeCount>;

/// The rows that both assemblers spell alike.
inline constexpr Spelling common_spellings[] = {
    {Common::Return, "ret"},
    {And, "and R,A,B"},
    {Or, "or R,A,B"},
    {Xor, "xor R,A,B"},
    {SetLess, "slt R,A,B"},
    {SetBelow, "sltu R,A,B"},
    {AndImmediate, "andi R,A,I"},
    {OrImmediate, "ori R,A,I"},
    {XorImmediate, "xori R,A,I"},
    {SetLessImmediate, "slti R,A,I"},
    {FloatAdd, "fadd.d R,A,B", "fadd.s R,A,B"},
    {FloatSubtract, "fsub.d R,A,B", "fsub.s R,A,B"},
    {FloatMultiply, "fmul.d R,A,B", "fmul.s R,A,B"},
    {FloatDivide, "fdiv.d R,A,B", "fdiv.s R,A,B"},
    {FloatNegate, "fneg.d R,A", "fneg.s R,A"},
    {FloatAbsolute, "fabs.d R,A", "fabs.s R,A"},
    {FloatSquareRoot, "fsqrt.d R,A", "fsqrt.s R,A"},
    {FloatResize, "fcvt.d.s R,A", "fcvt.s.d R,A"},
    {BranchEqual, "beq A,B,L"},
    {BranchNotEqual, "bne A,B,L"},
    {BranchLess, "blt A,B,L"},
    {BranchGreaterEqual, "bge A,B,L"},
    {BranchBelow, "bltu A,B,L"},
    {BranchAboveEqual, "bgeu A,B,L"},
    {JumpIndirect, "jr A"},
};

constexpr Spellings by_opcode(std::initializer_list<Spelling> rows) {
    Spellings table{};
    for (const Spelling& row : common_spellings) table[row.opcode] = row;
    for (const Spelling& row : rows) table[row.opcode] = row;
    return table;
}

struct AccessMnemonics {
    std::string_view plain;
    std::string_view indexed{};
    std::string_view far{}; ///< takes an offset of 16 bits that is a multiple of four
};

struct Processor {
    Spellings spellings;
    std::array<AccessMnemonics, AccessKindCount> accesses;
    std::array<std::string_view, physical_count> register_names; ///< a register's index is also its DWARF number

    Register stack_pointer;
    Register scratch;     ///< never allocated: the emitter builds large offsets in it
    Register environment; ///< carries `env`; no PLT entry touches it
    std::array<Register, 8> integer_arguments;
    std::array<Register, 8> float_arguments;

    /// The bytes that a conditional branch and a jump can span, in either direction.
    uint32_t branch_reach;
    uint32_t jump_reach;
    bool has_signed_logical_immediates;
    bool divides_extended_words; ///< a division of words is defined only if they are sign-extended

    constexpr bool has(Opcode opcode) const { return !spellings[opcode].wide.empty(); }
    constexpr bool has_float_flag() const { return has(ReadFlag); }
    constexpr bool fits_logical(int64_t number) const {
        return has_signed_logical_immediates ? fits_signed(number, immediate_bits)
                                             : fits_unsigned(number, immediate_bits);
    }
    /// The mnemonic that takes this offset from a base register; empty if none does.
    constexpr std::string_view mnemonic_for(AccessKind kind, int64_t offset) const {
        if (fits_signed(offset, immediate_bits)) return accesses[kind].plain;
        return offset % 4 == 0 && fits_signed(offset, 16) ? accesses[kind].far : std::string_view{};
    }
};

/// The part of an offset that an immediate can take, leaving a multiple of 4096.
constexpr int32_t low_part(int64_t offset) { return static_cast<int32_t>(sign_extend(offset, immediate_bits)); }

/// Eight registers in a row.
constexpr std::array<Register, 8> eight_from(Register first) {
    std::array<Register, 8> run{};
    for (uint32_t i = 0; i < run.size(); ++i) run[i] = static_cast<Register>(raw(first) + i);
    return run;
}

void assign_arguments(const Processor& processor, const CallTypes& call, CallLayout& layout);
void split_far_offsets(const Processor& processor, Function& function, PassContext& context);
std::unique_ptr<Selector> make_selector(const Processor& processor, const NativeModule& native);
std::unique_ptr<Emitter> make_emitter(const Processor& processor, const NativeModule& native);
std::string_view opcode_name(const Processor& processor, uint8_t opcode);

/// The shared functions, in the form that a `Machine` wants them.
template <const Processor& Described> struct Bound {
    static void assign(const CallTypes& call, CallLayout& layout) { assign_arguments(Described, call, layout); }
    static void prepare(Function& function, PassContext& context) { split_far_offsets(Described, function, context); }
    static std::unique_ptr<Selector> selector(const NativeModule& native) { return make_selector(Described, native); }
    static std::unique_ptr<Emitter> emitter(const NativeModule& native) { return make_emitter(Described, native); }
    static std::string_view name_opcode(uint8_t opcode) { return opcode_name(Described, opcode); }
    static std::string_view name_register(Register physical) { return Described.register_names[raw(physical)]; }

    static constexpr Convention convention{
        .assign = assign,
        .integer_arguments = Described.integer_arguments,
        .float_arguments = Described.float_arguments,
        .variadic = {.register_home = -64},
        .widens_stack_words = true,
    };
};

extern const Target rv64_target;
extern const Target la64_target;

} // namespace qbecc::risc
