// Vectors, in the SSE2 that every x86-64 has. Its memory operands must be aligned, so none is used.
#include <utility>

#include "target/amd64/emitter.hpp"
#include "target/amd64/selector.hpp"

namespace qbecc::amd64 {
namespace {

// clang-format off
constexpr VectorMnemonics mnemonics{{
    // Byte       Half         Word         Long          Single       Double
    {"paddb",     "paddw",     "paddd",     "paddq",      "addps",     "addpd"},   // Add
    {"psubb",     "psubw",     "psubd",     "psubq",      "subps",     "subpd"},   // Subtract
    {"",          "pmullw",    "pmuludq",   "",           "mulps",     "mulpd"},   // Multiply
    {"",          "",          "",          "",           "divps",     "divpd"},   // Divide
    {"pand",      "pand",      "pand",      "pand",       "andps",     "andps"},   // And
    {"por",       "por",       "por",       "por",        "orps",      "orps"},    // Or
    {"pxor",      "pxor",      "pxor",      "pxor",       "xorps",     "xorps"},   // Xor
    {"",          "",          "pmaddwd",   "",           "",          ""},        // MultiplyShort
    {"",          "pminsw",    "",          "",           "minps",     "minpd"},   // Minimum
    {"",          "pmaxsw",    "",          "",           "maxps",     "maxpd"},   // Maximum
    {"pminub",    "",          "",          "",           "",          ""},        // MinimumUnsigned
    {"pmaxub",    "",          "",          "",           "",          ""},        // MaximumUnsigned
    {"pcmpeqb",   "pcmpeqw",   "pcmpeqd",   "",           "cmpeqps",   "cmpeqpd"}, // Equal
    {"pcmpgtb",   "pcmpgtw",   "pcmpgtd",   "",           "cmpltps",   "cmpltpd"}, // Greater
    {"",          "",          "",          "",           "cmpleps",   "cmplepd"}, // GreaterEqual
    {"",          "",          "",          "",           "",          ""},        // Above
    {"punpcklbw", "punpcklwd", "punpckldq", "punpcklqdq", "",          ""},        // Interleave
    {"",          "psllw",     "pslld",     "psllq",      "",          ""},        // ShiftLeft
    {"",          "psrlw",     "psrld",     "psrlq",      "",          ""},        // ShiftRight
    {"",          "psraw",     "psrad",     "",           "",          ""},        // ShiftRightSigned
    {"",          "",          "",          "",           "cvtdq2ps",  ""},        // ToFloat
    {"",          "",          "",          "",           "cvttps2dq", ""},        // ToSigned
    {"",          "packuswb",  "packssdw",  "pshufd",     "",          ""},        // Narrow
    {"",          "",          "",          "pshufd",     "",          ""},        // UpperHalf
    {"",          "",          "pshufd",    "pshufd",     "pshufd",    "pshufd"},  // Repeat
    {"",          "",          "movd",      "movq",       "",          ""},        // First
}};
// clang-format on

std::string_view mnemonic_of(VectorForm form) { return mnemonics[raw(form.op)][raw(form.lane)]; }

/// The immediate of a `pshufd`: the word that each word of the result is taken from.
constexpr int64_t order(unsigned first, unsigned second, unsigned third, unsigned fourth) {
    return first | second << 2 | third << 4 | fourth << 6;
}

bool commutes(VectorOp op) {
    return op <= VectorOp::MultiplyShort ? op != VectorOp::Subtract && op != VectorOp::Divide : op == VectorOp::Equal;
}

} // namespace

unsigned vector_cost(VectorForm form) {
    constexpr unsigned word_product = 7;
    if (form.op == VectorOp::Multiply && form.lane == Lane::Word) return word_product;
    return mnemonic_of(form).empty() ? 0 : 1;
}

MachineInst& Amd64Selector::emit_packed(VectorForm form, Register result, Register first, Register second) {
    MachineInst& made = emit(Packed, vector_size, result, first, second);
    made.detail = form.packed();
    made.flags = MachineInst::Tied | (commutes(form.op) || first == second ? MachineInst::Commutative : 0);
    return made;
}

Register Amd64Selector::emit_shuffle(Register result, Register source, int64_t words) {
    emit(Shuffle, vector_size, result, no_register, source).immediate = words;
    return result;
}

// `pmuludq` gives long products of the even words. The odd ones take a second, and the low halves are then gathered.
void Amd64Selector::multiply_words(Register result, Register left, Register right) {
    auto fresh = [&] { return temporary(Type::Vector); };
    std::array products{fresh(), fresh()};
    Register odd_left = emit_shuffle(fresh(), left, order(1, 1, 3, 3));
    Register odd_right = emit_shuffle(fresh(), right, order(1, 1, 3, 3));
    emit_packed({VectorOp::Multiply, Lane::Word}, products[0], left, right);
    emit_packed({VectorOp::Multiply, Lane::Word}, products[1], odd_left, odd_right);
    for (Register& product : products) product = emit_shuffle(fresh(), product, order(0, 2, 0, 0));
    emit_packed({VectorOp::Interleave, Lane::Word}, result, products[0], products[1]);
}

void Amd64Selector::select_repeat(Register result, Value scalar) {
    Type type = at(scalar).type;
    if (at(scalar).op == Op::Constant && at(scalar).bits() == 0) {
        emit(Constant, vector_size, result);
        return;
    }
    Register source = (*this)(scalar);
    if (!is_float(type)) {
        Register moved = temporary(Type::Vector);
        emit(Cast, size_of(type), moved, no_register, std::exchange(source, moved)).detail = size_of(type);
    }
    emit_shuffle(result, source, is_wide(type) ? order(0, 1, 0, 1) : order(0, 0, 0, 0));
}

void Amd64Selector::select_vector(Value value) {
    const Inst& inst = at(value);
    auto form = VectorForm::unpacked(inst.detail);
    Register result = (*this)(value);
    if (form.op == VectorOp::Repeat) return select_repeat(result, inst.args[0]);
    Register first = (*this)(inst.args[0]);
    Register second = takes_two_vectors(form.op) ? (*this)(inst.args[1]) : no_register;
    switch (form.op) {
    case VectorOp::Multiply:
        if (form.lane == Lane::Word) return multiply_words(result, first, second);
        break;
    case VectorOp::Greater:
    case VectorOp::GreaterEqual:
        if (is_float(form.lane)) std::swap(first, second); // those compare for less
        break;
    case VectorOp::Narrow:
        if (form.lane == Lane::Long) return static_cast<void>(emit_shuffle(result, first, order(0, 2, 0, 0)));
        second = first;
        break;
    case VectorOp::UpperHalf: emit_shuffle(result, first, order(2, 3, 2, 3)); return;
    case VectorOp::First:
        emit(Cast, size_of(inst.type), result, no_register, first).detail = size_of(inst.type);
        return;
    case VectorOp::ToFloat:
    case VectorOp::ToSigned: emit(Packed, vector_size, result, no_register, first).detail = form.packed(); return;
    default: break;
    }
    MachineInst& made = emit_packed(form, result, first, second);
    if (is_shift(form.op)) made.immediate = at(inst.args[1]).integer();
}

void Amd64Emitter::write_packed(MachineInst inst) {
    if (inst.has(MachineInst::Commutative) && inst.result == inst.inputs[1]) std::swap(inst.inputs[0], inst.inputs[1]);
    if (inst.has(MachineInst::Tied)) write_move(inst.result, inst.inputs[0]);
    if (inst.opcode == Shuffle)
        text() << "\tpshufd $" << inst.immediate << ',';
    else
        text() << '\t' << mnemonic_of(VectorForm::unpacked(inst.detail)) << ' ';
    source(inst, vector_size);
    finish(inst.result, vector_size);
}

} // namespace qbecc::amd64
