// Selection of logic, shifts and extensions, which two at a time are often one operation on a bit field.
#include "target/arm64/selector.hpp"

namespace qbecc::arm64 {

/// The value as the lowest bits of another, extended.
Arm64Selector::BitField Arm64Selector::low_field(Value value) const {
    const Inst& inst = at(value);
    if (inst.op == Op::Extend) return {inst.args[0], 8 * size_of(inst.width(), Type::Word), 0, is_signed(inst.width())};
    if (inst.op != Op::And || !is_constant(inst.args[1])) return {};
    uint64_t mask = at(inst.args[1]).bits();
    auto width = static_cast<unsigned>(std::countr_one(mask));
    return mask == low_mask(width) && width < bit_count(inst.type) ? BitField{inst.args[0], width} : BitField{};
}

/// The value as the lowest bits of another, extended and moved up: `(a & mask) << n` or `(a << n) & mask`.
Arm64Selector::BitField Arm64Selector::placed_field(Value value) const {
    const Inst& inst = at(value);
    if (std::optional<unsigned> count = shift_count(value, Op::ShiftLeft)) {
        BitField field = low_field(inst.args[0]);
        if (!field || !absorbs(inst.args[0], at(inst.args[0]).op)) return {};
        return {field.source, std::min(field.width, bit_count(inst.type) - *count), *count, field.is_signed};
    }
    if (inst.op != Op::And || !is_constant(inst.args[1])) return {};
    std::optional<unsigned> count = absorbed_shift(inst.args[0], Op::ShiftLeft);
    if (!count) return {};
    uint64_t mask = at(inst.args[1]).bits() >> *count;
    auto width = static_cast<unsigned>(std::countr_one(mask));
    return mask == low_mask(width) ? BitField{at(inst.args[0]).args[0], width, *count} : BitField{};
}

void Arm64Selector::emit_field(uint8_t opcode, unsigned size, Value value, const BitField& field) {
    MachineInst& made = define(opcode + (field.is_signed ? 1 : 0), value, no_register, (*this)(field.source));
    made.size = static_cast<uint8_t>(size);
    made.detail = static_cast<uint8_t>(field.width);
    made.immediate = field.position;
}

// (a >> n) & mask, and extend(a >> n). A word may come from a long, if that leaves its upper half clear.
bool Arm64Selector::select_extraction(Value value) {
    BitField field = low_field(value);
    if (!field) return false;
    Value shifted = absorbs(field.source, Op::Truncate) ? at(field.source).args[0] : field.source;
    std::optional<unsigned> count = absorbed_shift(shifted, Op::ShiftRight);
    if (!count) count = absorbed_shift(shifted, Op::ShiftRightSigned);
    if (!count || *count + field.width > bit_count(at(shifted).type)) return false;
    unsigned size = *count + field.width > 32 ? 8 : size_of(at(value).type);
    if (field.is_signed && size != size_of(at(value).type)) return false;
    emit_field(Extract, size, value, {at(shifted).args[0], field.width, *count, field.is_signed});
    return true;
}

bool Arm64Selector::select_placement(Value value) {
    BitField field = placed_field(value);
    if (field) emit_field(Place, size_of(at(value).type), value, field);
    return static_cast<bool>(field);
}

// a << n | b >> (width - n), and a & ~mask | a field that fills the mask.
bool Arm64Selector::select_combination(Value value, Value first, Value second) {
    unsigned bits = bit_count(at(value).type);
    std::optional<unsigned> left = absorbed_shift(first, Op::ShiftLeft);
    std::optional<unsigned> right = absorbed_shift(second, Op::ShiftRight);
    if (left && right && *left + *right == bits) {
        Register high = (*this)(at(first).args[0]);
        define(ExtractPair, value, high, (*this)(at(second).args[0])).immediate = *right;
        return true;
    }
    if (!absorbs(first, Op::And) || !is_constant(at(first).args[1])) return false;
    BitField field = placed_field(second);
    if (!field) field = low_field(second);
    if (!field || field.is_signed || !absorbs(second, at(second).op)) return false;
    if ((at(at(first).args[1]).bits() ^ low_mask(field.width) << field.position) != low_mask(bits)) return false;
    emit_field(Insert, bits / 8, value, field);
    MachineInst& made = out().code.back();
    made.inputs[0] = (*this)(at(first).args[0]);
    made.flags = MachineInst::Tied;
    return true;
}

/// `And`, `Or`, `Xor` or `Test` on the operands of `inst`.
void Arm64Selector::emit_logical(uint8_t opcode, Register result, const Inst& inst) {
    Value left = inst.args[0];
    Value right = inst.args[1];
    unsigned size = size_of(inst.type);
    if (is_constant(right)) {
        uint64_t bits = at(right).bits();
        if (opcode == And && bits <= low_mask(32) && is_logical_immediate(bits, 4)) size = 4;
        if (is_logical_immediate(bits, size)) {
            emit(opcode, size, result, (*this)(left)).immediate = static_cast<int64_t>(bits);
            return;
        }
    }
    auto inverts = [&](Value operand) { return opcode != Test && is_inversion(operand); };
    auto is_absorbed = [&](Value operand) {
        return inverts(operand) || match_source(operand, Takes::Rotation).is_modified();
    };
    if (is_absorbed(left) && !is_absorbed(right)) std::swap(left, right);
    if (inverts(right)) {
        opcode += AndNot - And;
        right = at(right).args[0];
    }
    set_source(emit(opcode, size, result, (*this)(left)), match_source(right, Takes::Rotation));
}

void Arm64Selector::select_logical(Value value, uint8_t opcode) {
    const Inst& inst = at(value);
    Value left = inst.args[0];
    Value right = inst.args[1];
    if (is_chain(value)) return select_condition(value);
    if (opcode == And && (select_extraction(value) || select_placement(value))) return;
    if (opcode == Or && (select_combination(value, left, right) || select_combination(value, right, left))) return;
    if (opcode == Xor && equals(right, -1)) return select_unary(value, Not, match_source(left, Takes::Rotation));
    emit_logical(opcode, (*this)(value), inst);
}

void Arm64Selector::select_shift(Value value, uint8_t opcode) {
    const Inst& inst = at(value);
    std::optional<unsigned> count = shift_count(value, inst.op);
    if (!count) return select_binary(value, opcode);
    if (select_placement(value)) return;
    // (a << m) >> n keeps a field of a, and moves it by the difference.
    std::optional<unsigned> up = absorbed_shift(inst.args[0], Op::ShiftLeft);
    if (up && (opcode == ShiftRight || opcode == ShiftRightSigned)) {
        auto [less, more] = std::minmax(*up, *count);
        return emit_field(
            *up > *count ? Place : Extract, size_of(inst.type), value,
            {at(inst.args[0]).args[0], bit_count(inst.type) - more, more - less, opcode == ShiftRightSigned});
    }
    define(opcode, value, (*this)(inst.args[0])).immediate = *count;
}

void Arm64Selector::select_extend(Value value) {
    const Inst& inst = at(value);
    Value operand = inst.args[0];
    if (absorbs_load(operand) && at(operand).access_size() >= inst.access_size())
        return select_load(value, operand, inst.width());
    if (!select_extraction(value)) define(Extend, value, (*this)(operand)).detail = inst.detail;
}

} // namespace qbecc::arm64
