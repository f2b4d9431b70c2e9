// RISC-V: RV64GC, with the LP64D convention. The assembler picks the compressed forms.
#include "target/risc/risc.hpp"

namespace qbecc::risc {
namespace {

constexpr Register x(unsigned number) { return integer_register(number); }
constexpr Register f(unsigned number) { return float_register(number); }

// clang-format off
constexpr Processor processor{
    .spellings = by_opcode({
        {Common::Move, "mv R,A"},
        {Common::Jump, "j L"},
        {Common::Call, "call S"},
        {Common::TailCall, "tail S"},
        {CallQuoted, "1: auipc t1,%got_pcrel_hi(S);ld t1,%pcrel_lo(1b)(t1);jalr t1"},
        {TailCallQuoted, "1: auipc t1,%got_pcrel_hi(S);ld t1,%pcrel_lo(1b)(t1);jr t1"},
        {Common::Halt, "ebreak"},

        {Add, "add R,A,B", "addw R,A,B"},
        {Subtract, "sub R,A,B", "subw R,A,B"},
        {Multiply, "mul R,A,B", "mulw R,A,B"},
        {MultiplyHigh, "mulh R,A,B"},
        {MultiplyHighUnsigned, "mulhu R,A,B"},
        {Divide, "div R,A,B", "divw R,A,B"},
        {DivideUnsigned, "divu R,A,B", "divuw R,A,B"},
        {Remainder, "rem R,A,B", "remw R,A,B"},
        {RemainderUnsigned, "remu R,A,B", "remuw R,A,B"},
        {ShiftLeft, "sll R,A,B", "sllw R,A,B"},
        {ShiftRight, "srl R,A,B", "srlw R,A,B"},
        {ShiftRightSigned, "sra R,A,B", "sraw R,A,B"},
        {AddImmediate, "addi R,A,I", "addiw R,A,I"},
        {ShiftLeftImmediate, "slli R,A,I", "slliw R,A,I"},
        {ShiftRightImmediate, "srli R,A,I", "srliw R,A,I"},
        {ShiftRightSignedImmediate, "srai R,A,I", "sraiw R,A,I"},
        {SetBelowImmediate, "sltiu R,A,I"},
        {ExtendByte, "slli R,A,56;srai R,R,56"},
        {ExtendHalf, "slli R,A,48;srai R,R,48"},
        {ExtendWord, "sext.w R,A"},
        {Constant, "", "li R,I"},
        {ConstantShiftedLeft, "li R,I;slli R,R,J"},
        {ConstantShiftedRight, "li R,I;srli R,R,J"},
        {FloatConstant, "", "li t0,I;fmv.w.x R,t0"},

        {FloatMove, "fmv.d R,A"},
        {BitsToFloat, "fmv.d.x R,A", "fmv.w.x R,A"},
        {FloatToBits, "fmv.x.d R,A", "fmv.x.w R,A"},
        {FloatToWord, "fcvt.w.d R,A,rtz", "fcvt.w.s R,A,rtz"},
        {FloatToLong, "fcvt.l.d R,A,rtz", "fcvt.l.s R,A,rtz"},
        {FloatToUnsignedWord, "fcvt.wu.d R,A,rtz", "fcvt.wu.s R,A,rtz"},
        {FloatToUnsignedLong, "fcvt.lu.d R,A,rtz", "fcvt.lu.s R,A,rtz"},
        {WordToFloat, "fcvt.d.w R,A", "fcvt.s.w R,A"},
        {LongToFloat, "fcvt.d.l R,A", "fcvt.s.l R,A"},
        {UnsignedWordToFloat, "fcvt.d.wu R,A", "fcvt.s.wu R,A"},
        {UnsignedLongToFloat, "fcvt.d.lu R,A", "fcvt.s.lu R,A"},
        {FloatEqual, "feq.d R,A,B", "feq.s R,A,B"},
        {FloatLess, "flt.d R,A,B", "flt.s R,A,B"},
        {FloatLessEqual, "fle.d R,A,B", "fle.s R,A,B"},
        {FloatSelect, "beqz C,1f;fmv.d R,B\n1:"},

        {FarJump, "jump L,t0"},
        {CallIndirect, "jalr A"},

        {Access, "M R,I(B)"},
        {AccessAnchored, "1: auipc B,%pcrel_hi(S);M R,%pcrel_lo(1b)(B)"},
        {FloatAccessAnchored, "1: auipc B,%pcrel_hi(S);M R,%pcrel_lo(1b)(B)"},
        {LoadAddress, "lla R,S"},
        {LoadFromOffsetTable, "1: auipc R,%got_pcrel_hi(S);ld R,%pcrel_lo(1b)(R)"},
        {ThreadLocalExec, "lui R,%tprel_hi(S);add R,R,tp,%tprel_add(S);addi R,R,%tprel_lo(S)"},
        {ThreadInitialExec, "la.tls.ie R,S;add R,R,tp"},
        {ThreadGeneralDynamic, "la.tls.gd a0,S;call __tls_get_addr"},
    }),
    .accesses = {{{"lb"}, {"lbu"}, {"lh"}, {"lhu"}, {"lw"}, {"lwu"}, {"ld"}, {"flw"}, {"fld"},
                  {"sb"}, {"sh"}, {"sw"}, {"sd"}, {"fsw"}, {"fsd"}}},
    .register_names = {
        "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
        "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
        "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
        "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
    },
    // A jump through t0 is predicted as a return, so it is the one to keep from the allocator.
    .stack_pointer = x(2),
    .scratch = x(5),
    .environment = x(30),
    .integer_arguments = eight_from(x(10)),
    .float_arguments = eight_from(f(10)),
    // The assembler lengthens a branch as far as a jump goes.
    .branch_reach = 1 << 20,
    .jump_reach = 1 << 20,
    .has_signed_logical_immediates = true,
    .divides_extended_words = false,
};

// Numbers 8 to 15 come first in each group: most compressed instructions can name only those.
constexpr Register allocation_order[] = {
    x(15), x(14), x(13), x(12), x(11), x(10), x(16), x(17), x(6), x(7), x(28), x(29), x(30), x(31),
    x(8), x(9), x(18), x(19), x(20), x(21), x(22), x(23), x(24), x(25), x(26), x(27),
    f(15), f(14), f(13), f(12), f(11), f(10), f(16), f(17), f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7),
    f(28), f(29), f(30), f(31),
    f(8), f(9), f(18), f(19), f(20), f(21), f(22), f(23), f(24), f(25), f(26), f(27),
};
// clang-format on

/// Numbers 8, 9 and 18 to 27, of both kinds.
constexpr RegisterSet saved_of_one_kind = low_mask(2) << 8 | low_mask(10) << 18;

using Shared = Bound<processor>;

constexpr Machine machine{
    .format = elf_format,
    .convention = Shared::convention,
    .allocation_order = allocation_order,
    .callee_saved = saved_of_one_kind | saved_of_one_kind << 32,
    .frame_pointer = x(8),
    .call_target = x(6),
    .function_alignment = ".p2align 1\n",
    .opcode_name = Shared::name_opcode,
    .register_name = Shared::name_register,
    .prepare = Shared::prepare,
    .make_selector = Shared::selector,
    .make_emitter = Shared::emitter,
};

constexpr TargetTraits traits{
    .integer_registers = 26,
    .float_registers = 32,
    .integer_select_cost = 7, // five instructions in a chain, which seldom beats a short branch
    .float_select_cost = 7,   // a branch
    .has_multiply_high = true,
    .has_tail_calls = true,
};

} // namespace

constinit const Target rv64_target{"riscv64-linux-gnu", "rv64", traits, native_generator<machine>};

} // namespace qbecc::risc
