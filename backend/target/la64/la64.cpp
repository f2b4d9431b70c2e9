// LoongArch: the 64-bit base instructions and doubles, with the LP64D convention and the normal code model.
#include "codegen/emit/llvm_labels.hpp"
#include "target/risc/risc.hpp"

namespace qbecc::risc {
namespace {

constexpr Register r(unsigned number) { return integer_register(number); }
constexpr Register f(unsigned number) { return float_register(number); }

// The float flag is $fcc0. Conversions happen within float registers, for which $ft15 is kept free.
// clang-format off
constexpr Processor processor{
    .spellings = by_opcode({
        {Common::Move, "move R,A"},
        {Common::Jump, "b L"},
        {Common::Call, "bl S"},
        {Common::TailCall, "b S"},
        {Common::Halt, "break 0"},

        {Add, "add.d R,A,B", "add.w R,A,B"},
        {Subtract, "sub.d R,A,B", "sub.w R,A,B"},
        {Multiply, "mul.d R,A,B", "mul.w R,A,B"},
        {MultiplyHigh, "mulh.d R,A,B"},
        {MultiplyHighUnsigned, "mulh.du R,A,B"},
        {Divide, "div.d R,A,B", "div.w R,A,B"},
        {DivideUnsigned, "div.du R,A,B", "div.wu R,A,B"},
        {Remainder, "mod.d R,A,B", "mod.w R,A,B"},
        {RemainderUnsigned, "mod.du R,A,B", "mod.wu R,A,B"},
        {ShiftLeft, "sll.d R,A,B", "sll.w R,A,B"},
        {ShiftRight, "srl.d R,A,B", "srl.w R,A,B"},
        {ShiftRightSigned, "sra.d R,A,B", "sra.w R,A,B"},
        {AddImmediate, "addi.d R,A,I", "addi.w R,A,I"},
        {ShiftLeftImmediate, "slli.d R,A,I", "slli.w R,A,I"},
        {ShiftRightImmediate, "srli.d R,A,I", "srli.w R,A,I"},
        {ShiftRightSignedImmediate, "srai.d R,A,I", "srai.w R,A,I"},
        {SetBelowImmediate, "sltui R,A,I"},
        {ExtendByte, "ext.w.b R,A"},
        {ExtendHalf, "ext.w.h R,A"},
        {ExtendWord, "addi.w R,A,0"},
        {RotateRight, "rotr.d R,A,B", "rotr.w R,A,B"},
        {RotateRightImmediate, "rotri.d R,A,I", "rotri.w R,A,I"},
        {ByteSwap, "revb.d R,A", "revb.2h R,A;rotri.w R,R,16"},
        {AndNot, "andn R,A,B"},
        {OrNot, "orn R,A,B"},
        {Nor, "nor R,A,B"},
        {ShiftAdd, "alsl.d R,A,B,I", "alsl.w R,A,B,I"},
        {ExtractBits, "bstrpick.d R,A,I,J"},
        {InsertBits, "bstrins.d R,B,I,J", "bstrins.w R,B,I,J"},
        {MultiplyWordsUnsigned, "mulw.d.wu R,A,B"},
        {KeepIfNonzero, "maskeqz R,A,B"},
        {KeepIfZero, "masknez R,A,B"},
        {Constant, "li.d R,I", "li.w R,I"},
        {FloatConstant, "li.d $t0,I;movgr2fr.d R,$t0", "li.w $t0,I;movgr2fr.w R,$t0"},

        {FloatMove, "fmov.d R,A"},
        {BitsToFloat, "movgr2fr.d R,A", "movgr2fr.w R,A"},
        {FloatToBits, "movfr2gr.d R,A", "movfr2gr.s R,A"},
        {FloatToWord, "ftintrz.w.d $ft15,A;movfr2gr.s R,$ft15", "ftintrz.w.s $ft15,A;movfr2gr.s R,$ft15"},
        {FloatToLong, "ftintrz.l.d $ft15,A;movfr2gr.d R,$ft15", "ftintrz.l.s $ft15,A;movfr2gr.d R,$ft15"},
        {WordToFloat, "movgr2fr.w R,A;ffint.d.w R,R", "movgr2fr.w R,A;ffint.s.w R,R"},
        {LongToFloat, "movgr2fr.d R,A;ffint.d.l R,R", "movgr2fr.d R,A;ffint.s.l R,R"},
        {FloatEqual, "fcmp.ceq.d $fcc0,A,B", "fcmp.ceq.s $fcc0,A,B"},
        {FloatLess, "fcmp.clt.d $fcc0,A,B", "fcmp.clt.s $fcc0,A,B"},
        {FloatLessEqual, "fcmp.cle.d $fcc0,A,B", "fcmp.cle.s $fcc0,A,B"},
        {FloatOrdered, "fcmp.cor.d $fcc0,A,B", "fcmp.cor.s $fcc0,A,B"},
        {ReadFlag, "movcf2gr R,$fcc0"},
        {WriteFlag, "movgr2cf $fcc0,A"},
        {FloatSelect, "fsel R,A,B,$fcc0"},

        {BranchFlagSet, "bcnez $fcc0,L"},
        {BranchFlagClear, "bceqz $fcc0,L"},
        {FarJump, "pcaddu18i $t0,%call36(L);jr $t0"},
        {CallIndirect, "jirl $ra,A,0"},

        {Access, "M R,B,I"},
        {AccessIndexed, "M R,B,C"},
        {AccessAnchored, "pcalau12i B,%pc_hi20(S);M R,B,%pc_lo12(S)"},
        // llvm-mc 19 takes no relocation in a float access.
        {FloatAccessAnchored, "pcalau12i B,%pc_hi20(S);addi.d B,B,%pc_lo12(S);M R,B,0"},
        {LoadAddress, "pcalau12i R,%pc_hi20(S);addi.d R,R,%pc_lo12(S)"},
        {LoadFromOffsetTable, "pcalau12i R,%got_pc_hi20(S);ld.d R,R,%got_pc_lo12(S)"},
        {ThreadLocalExec, "lu12i.w R,%le_hi20(S);ori R,R,%le_lo12(S);add.d R,R,$tp"},
        {ThreadInitialExec, "pcalau12i R,%ie_pc_hi20(S);ld.d R,R,%ie_pc_lo12(S);add.d R,R,$tp"},
        {ThreadGeneralDynamic, "pcalau12i $a0,%gd_pc_hi20(S);addi.d $a0,$a0,%got_pc_lo12(S);bl __tls_get_addr"},
    }),
    .accesses = {{
        {"ld.b", "ldx.b"}, {"ld.bu", "ldx.bu"}, {"ld.h", "ldx.h"}, {"ld.hu", "ldx.hu"},
        {"ld.w", "ldx.w", "ldptr.w"}, {"ld.wu", "ldx.wu"}, {"ld.d", "ldx.d", "ldptr.d"},
        {"fld.s", "fldx.s"}, {"fld.d", "fldx.d"},
        {"st.b", "stx.b"}, {"st.h", "stx.h"}, {"st.w", "stx.w", "stptr.w"}, {"st.d", "stx.d", "stptr.d"},
        {"fst.s", "fstx.s"}, {"fst.d", "fstx.d"},
    }},
    .register_names = {
        "$zero", "$ra", "$tp", "$sp", "$a0", "$a1", "$a2", "$a3", "$a4", "$a5", "$a6", "$a7", "$t0", "$t1", "$t2", "$t3",
        "$t4", "$t5", "$t6", "$t7", "$t8", "$r21", "$fp", "$s0", "$s1", "$s2", "$s3", "$s4", "$s5", "$s6", "$s7", "$s8",
        "$fa0", "$fa1", "$fa2", "$fa3", "$fa4", "$fa5", "$fa6", "$fa7",
        "$ft0", "$ft1", "$ft2", "$ft3", "$ft4", "$ft5", "$ft6", "$ft7",
        "$ft8", "$ft9", "$ft10", "$ft11", "$ft12", "$ft13", "$ft14", "$ft15",
        "$fs0", "$fs1", "$fs2", "$fs3", "$fs4", "$fs5", "$fs6", "$fs7",
    },
    .stack_pointer = r(3),
    .scratch = r(12),
    .environment = r(20),
    .integer_arguments = eight_from(r(4)),
    .float_arguments = eight_from(f(0)),
    .branch_reach = 1 << 17,
    .jump_reach = 1 << 27,
    .has_signed_logical_immediates = false,
    .divides_extended_words = true,
};

// Temporaries go where arguments are least likely to be.
constexpr Register allocation_order[] = {
    r(13), r(14), r(15), r(16), r(17), r(18), r(19), r(20), r(11), r(10), r(9), r(8), r(7), r(6), r(5), r(4),
    r(23), r(24), r(25), r(26), r(27), r(28), r(29), r(30), r(31), r(22),
    f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15), f(16), f(17), f(18), f(19), f(20), f(21), f(22),
    f(7), f(6), f(5), f(4), f(3), f(2), f(1), f(0),
    f(24), f(25), f(26), f(27), f(28), f(29), f(30), f(31),
};
// clang-format on

using Shared = Bound<processor>;

constexpr Machine machine{
    .format = elf_format,
    .convention = Shared::convention,
    .allocation_order = allocation_order,
    .callee_saved = low_mask(10) << raw(r(22)) | low_mask(8) << raw(f(24)),
    .frame_pointer = r(22),
    .call_target = r(13),
    .has_unsigned_conversions = false,
    .function_alignment = ".p2align 4\n",
    .opcode_name = Shared::name_opcode,
    .register_name = Shared::name_register,
    .prepare = Shared::prepare,
    .make_selector = Shared::selector,
    .make_emitter = Shared::emitter,
};

constexpr TargetTraits traits{
    .integer_registers = 26,
    .float_registers = 31,
    .integer_select_cost = 3,
    .float_select_cost = 1,
    .has_rotate = true,
    .has_byte_swap = true,
    .has_multiply_high = true,
    .has_tail_calls = true,
};

std::unique_ptr<ModuleGenerator> make_generator(const Module& module, const Options& options, const DebugLines* lines) {
    refuse_public_labels(module, elf_format.private_prefix);
    return native_generator<machine>(module, options, lines);
}

} // namespace

constinit const Target la64_target{"loongarch64-linux-gnu", "la64", traits, make_generator};

} // namespace qbecc::risc
