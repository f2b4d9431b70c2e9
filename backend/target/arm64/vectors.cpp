// Vectors, in the Advanced SIMD that every AArch64 has. Each form is one instruction.
#include "target/arm64/emitter.hpp"
#include "target/arm64/selector.hpp"

namespace qbecc::arm64 {
namespace {

// The minimum and maximum of floats treat NaNs and zeros otherwise than a comparison does, so they are left out.
// clang-format off
constexpr VectorMnemonics mnemonics{{
    // Byte  Half    Word    Long    Single    Double
    {"add",  "add",  "add",  "add",  "fadd",   "fadd"},  // Add
    {"sub",  "sub",  "sub",  "sub",  "fsub",   "fsub"},  // Subtract
    {"mul",  "mul",  "mul",  "",     "fmul",   "fmul"},  // Multiply
    {"",     "",     "",     "",     "fdiv",   "fdiv"},  // Divide
    {"and",  "and",  "and",  "and",  "and",    "and"},   // And
    {"orr",  "orr",  "orr",  "orr",  "orr",    "orr"},   // Or
    {"eor",  "eor",  "eor",  "eor",  "eor",    "eor"},   // Xor
    {"",     "",     "",     "",     "",       ""},      // MultiplyShort
    {"smin", "smin", "smin", "",     "",       ""},      // Minimum
    {"smax", "smax", "smax", "",     "",       ""},      // Maximum
    {"umin", "umin", "umin", "",     "",       ""},      // MinimumUnsigned
    {"umax", "umax", "umax", "",     "",       ""},      // MaximumUnsigned
    {"cmeq", "cmeq", "cmeq", "cmeq", "fcmeq",  "fcmeq"}, // Equal
    {"cmgt", "cmgt", "cmgt", "cmgt", "fcmgt",  "fcmgt"}, // Greater
    {"",     "",     "",     "",     "fcmge",  "fcmge"}, // GreaterEqual
    {"cmhi", "cmhi", "cmhi", "cmhi", "",       ""},      // Above
    {"zip1", "zip1", "zip1", "zip1", "",       ""},      // Interleave
    {"shl",  "shl",  "shl",  "shl",  "",       ""},      // ShiftLeft
    {"ushr", "ushr", "ushr", "ushr", "",       ""},      // ShiftRight
    {"sshr", "sshr", "sshr", "sshr", "",       ""},      // ShiftRightSigned
    {"",     "",     "",     "",     "scvtf",  "scvtf"}, // ToFloat
    {"",     "",     "",     "",     "fcvtzs", ""},      // ToSigned
    {"",     "xtn",  "xtn",  "xtn",  "",       ""},      // Narrow
    {"",     "",     "",     "dup",  "",       ""},      // UpperHalf
    {"",     "",     "dup",  "dup",  "dup",    "dup"},   // Repeat
    {"",     "",     "fmov", "fmov", "",       ""},      // First
}};
// clang-format on

/// By the logarithm of a lane's size: all the lanes, those of the lower half, and one.
constexpr std::string_view whole_names[] = {".16b", ".8h", ".4s", ".2d"};
constexpr std::string_view half_names[] = {".8b", ".4h", ".2s"};
constexpr std::string_view lane_names[] = {".b", ".h", ".s", ".d"};

std::string_view mnemonic_of(VectorForm form) { return mnemonics[raw(form.op)][raw(form.lane)]; }

} // namespace

unsigned vector_cost(VectorForm form) { return mnemonic_of(form).empty() ? 0 : 1; }

void Arm64Selector::select_vector(Value value) {
    const Inst& inst = at(value);
    auto form = VectorForm::unpacked(inst.detail);
    if (form.op == VectorOp::Repeat && equals(inst.args[0], 0)) {
        define(Constant, value);
        return;
    }
    Register first = (*this)(inst.args[0]);
    if (form.op == VectorOp::First) {
        define(Cast, value, first).detail = size_of(inst.type);
        return;
    }
    MachineInst& made = define(Packed, value, first, takes_two_vectors(form.op) ? (*this)(inst.args[1]) : no_register);
    made.detail = form.packed();
    if (is_shift(form.op)) made.immediate = at(inst.args[1]).integer();
}

void Arm64Emitter::write_packed(const MachineInst& inst) {
    auto form = VectorForm::unpacked(inst.detail);
    bool is_bitwise = form.op >= VectorOp::And && form.op <= VectorOp::Xor;
    int scale = is_bitwise ? 0 : std::countr_zero(size_of(form.lane));
    text() << '\t' << mnemonic_of(form) << ' ' << register_name(inst.result)
           << (form.op == VectorOp::Narrow ? half_names[scale - 1] : whole_names[scale]) << ',';
    if (!is_float(inst.inputs[0]))
        operand(inst.inputs[0], size_of(form.lane));
    else if (form.op == VectorOp::Repeat || form.op == VectorOp::UpperHalf)
        text() << register_name(inst.inputs[0]) << lane_names[scale] << (form.op == VectorOp::Repeat ? "[0]" : "[1]");
    else
        text() << register_name(inst.inputs[0]) << whole_names[scale];
    if (inst.inputs[1] != no_register) text() << ',' << register_name(inst.inputs[1]) << whole_names[scale];
    if (is_shift(form.op)) text() << ",#" << inst.immediate;
    text() << '\n';
}

} // namespace qbecc::arm64
