// Selection of arithmetic.
#include "target/arm64/selector.hpp"

namespace qbecc::arm64 {
namespace {

/// The most that an extended source may be shifted by.
constexpr unsigned longest_extended_shift = 4;

/// A multiplier that is 2^n + 1 or 1 - 2^n takes one addition or subtraction, with a shifted source.
bool is_one_step(uint64_t factor) { return std::has_single_bit(factor - 1) || std::has_single_bit(1 - factor); }

} // namespace

std::unique_ptr<Selector> make_selector(const NativeModule& native) { return std::make_unique<Arm64Selector>(native); }

MachineInst Arm64Selector::recipe_for(const Inst& floating) {
    if (floating.op == Op::SlotAddress) return {.opcode = LoadAddress, .address = Address::of(floating.slot())};
    if (floating.op == Op::SymbolAddress) return {.opcode = LoadAddress, .address = Address::of(floating.symbol())};
    if (floating.type == Type::Double && count_parts(floating.bits()) > 1)
        return {.opcode = Load, .address = literal(floating.bits())};
    return {.opcode = Constant,
            .size = static_cast<uint8_t>(size_of(floating.type)),
            .immediate = static_cast<int64_t>(floating.bits())};
}

bool Arm64Selector::is_free(Value conversion) {
    const Inst& inst = at(conversion);
    return inst.op == Op::Truncate || (inst.width() == Width::Unsigned32 && has_clear_upper_half(inst.args[0]));
}

void Arm64Selector::select(Value value) {
    const Inst& inst = at(value);
    bool on_floats = is_float(inst.type);
    switch (inst.op) {
    case Op::Add: return on_floats ? select_binary(value, FloatAdd) : select_sum(value, false);
    case Op::Subtract: return on_floats ? select_binary(value, FloatSubtract) : select_sum(value, true);
    case Op::Multiply: return on_floats ? select_binary(value, FloatMultiply) : select_multiply(value);
    case Op::Divide: return select_binary(value, on_floats ? FloatDivide : Divide);
    case Op::DivideUnsigned: return select_binary(value, DivideUnsigned);
    case Op::Remainder: return select_remainder(value, Divide);
    case Op::RemainderUnsigned: return select_remainder(value, DivideUnsigned);
    case Op::MultiplyHigh: return select_binary(value, MultiplyHigh);
    case Op::MultiplyHighUnsigned: return select_binary(value, MultiplyHighUnsigned);
    case Op::Negate:
        return select_unary(value, on_floats ? FloatNegate : Negate, match_source(inst.args[0], Takes::Shifts));
    case Op::And: return select_logical(value, And);
    case Op::Or: return select_logical(value, Or);
    case Op::Xor: return select_logical(value, Xor);
    case Op::ShiftLeft: return select_shift(value, ShiftLeft);
    case Op::ShiftRight: return select_shift(value, ShiftRight);
    case Op::ShiftRightSigned: return select_shift(value, ShiftRightSigned);
    case Op::RotateRight: return select_shift(value, RotateRight);
    case Op::ByteSwap: return select_unary(value, ByteSwap, {inst.args[0]});
    case Op::Compare: return select_condition(value);
    case Op::Select: return select_choice(value);
    case Op::Extend: return select_extend(value);
    case Op::Cast: return select_conversion(value, Cast);
    case Op::Absolute: return select_unary(value, FloatAbsolute, {inst.args[0]});
    case Op::SquareRoot: return select_unary(value, FloatSquareRoot, {inst.args[0]});
    case Op::FloatExtend:
    case Op::FloatTruncate: return select_conversion(value, FloatResize);
    case Op::FloatToSigned: return select_conversion(value, FloatToSigned);
    case Op::FloatToUnsigned: return select_conversion(value, FloatToUnsigned);
    case Op::SignedToFloat: return select_conversion(value, SignedToFloat);
    case Op::UnsignedToFloat: return select_conversion(value, UnsignedToFloat);
    case Op::Load: return select_load(value, value, inst.width());
    case Op::Store: return select_store(value);
    case Op::Lanewise: return select_vector(value);
    case Op::Blit: return select_blit(value);
    case Op::Allocate: define(Allocate, value, (*this)(inst.args[0])).flags = MachineInst::MovesStack; return;
    case Op::Copy: return select_thread_address(value);
    case Op::Branch: return select_branch(inst.args[0]);
    case Op::Switch: return select_switch(value);
    default: internal_error("arm64 cannot select this operation");
    }
}

// Sources.

/// An extension that costs nothing is left alone: its operand's register is its own.
Arm64Selector::Source Arm64Selector::match_extension(Value value) const {
    const Inst& inst = at(value);
    if (inst.op != Op::Extend && inst.op != Op::And) return {value};
    BitField field = low_field(value);
    if (field.width < 8 || !std::has_single_bit(field.width) || !is_in_this_loop(value)) return {value};
    if (inst.op == Op::Extend && inst.width() == Width::Unsigned32 && has_clear_upper_half(field.source))
        return {value};
    return {field.source, static_cast<Modifier>(width_for(field.width / 8, Type::Long, field.is_signed))};
}

Arm64Selector::Source Arm64Selector::match_source(Value value, Takes takes) const {
    const Inst& inst = at(value);
    if (!has_one_use(value)) return {value};
    if (inst.op < Op::ShiftLeft || inst.op > Op::RotateRight)
        return takes == Takes::Extensions ? match_extension(value) : Source{value};
    std::optional<unsigned> count = absorbed_shift(value, inst.op);
    if (!count || (inst.op == Op::RotateRight && takes != Takes::Rotation)) return {value};
    if (inst.op == Op::ShiftLeft && takes == Takes::Extensions && *count <= longest_extended_shift)
        if (Source inner = match_extension(inst.args[0]); inner.is_modified())
            return {inner.value, inner.modifier, *count};
    return {inst.args[0], static_cast<Modifier>(raw(Modifier::Left) + raw(inst.op) - raw(Op::ShiftLeft)), *count};
}

void Arm64Selector::set_source(MachineInst& inst, const Source& source) {
    inst.inputs[1] = (*this)(source.value);
    inst.detail = raw(source.modifier);
    inst.immediate = source.amount;
}

// Operations.

void Arm64Selector::select_binary(Value value, uint8_t opcode) {
    Register left = (*this)(at(value).args[0]);
    define(opcode, value, left, (*this)(at(value).args[1]));
}

void Arm64Selector::select_unary(Value value, uint8_t opcode, const Source& source) {
    set_source(define(opcode, value), source);
}

void Arm64Selector::select_sum(Value value, bool subtracts) {
    Value left = at(value).args[0];
    Value right = at(value).args[1];
    if (is_constant(right) && is_arithmetic_immediate(at(right).integer())) {
        int64_t number = at(right).integer();
        define(subtracts == (number < 0) ? Add : Subtract, value, (*this)(left)).immediate = std::abs(number);
        return;
    }
    if (!subtracts && (select_count(value, left, right) || select_count(value, right, left))) return;
    Source source = match_source(right, Takes::Extensions);
    if (!subtracts && !absorbs_product(right)) {
        Source other = match_source(left, Takes::Extensions);
        if (absorbs_product(left) || (other.is_modified() && !source.is_modified())) {
            std::swap(left, right);
            source = other;
        }
    }
    if (absorbs_product(right))
        return emit_product(value, right, subtracts ? MultiplySubtract : MultiplyAdd, (*this)(left));
    set_source(define(subtracts ? Subtract : Add, value, (*this)(left)), source);
}

bool Arm64Selector::absorbs_product(Value value) const {
    if (!absorbs(value, Op::Multiply)) return false;
    const Inst& factor = at(at(value).args[1]);
    return factor.op != Op::Constant || !is_one_step(factor.integer());
}

/// `form` is `Multiply`, `MultiplyAdd` or `MultiplySubtract`. Factors that are extended words need no extension.
void Arm64Selector::emit_product(Value value, Value product, uint8_t form, Register addend) {
    std::array<Value, 2> factors{at(product).args[0], at(product).args[1]};
    auto as_word = [&](Value factor, Width width) {
        const Inst& inst = at(factor);
        if (inst.op == Op::Extend && inst.width() == width) return inst.args[0];
        bool fits = is_signed(width) ? fits_signed(inst.integer(), 32) : fits_unsigned(inst.integer(), 32);
        return inst.op == Op::Constant && fits ? factor : none<Value>;
    };
    for (Width width : {Width::Signed32, Width::Unsigned32}) {
        std::array words{as_word(factors[0], width), as_word(factors[1], width)};
        if (at(product).type != Type::Long || words[0] == none<Value> || words[1] == none<Value>) continue;
        factors = words;
        form += (is_signed(width) ? WideMultiply : WideMultiplyUnsigned) - Multiply;
        break;
    }
    Register first = (*this)(factors[0]);
    define(form, value, first, (*this)(factors[1]), addend);
}

// x * (2^n + 1)  =>  x + (x << n),  x * (1 - 2^n)  =>  x - (x << n)
void Arm64Selector::select_multiply(Value value) {
    const Inst& inst = at(value);
    auto factor = static_cast<uint64_t>(at(inst.args[1]).integer());
    if (!is_constant(inst.args[1]) || !is_one_step(factor)) return emit_product(value, value, Multiply, no_register);
    auto count = static_cast<unsigned>(std::countr_zero(factor - 1));
    set_source(define(std::has_single_bit(factor - 1) ? Add : Subtract, value, (*this)(inst.args[0])),
               {inst.args[0], Modifier::Left, count});
}

void Arm64Selector::select_remainder(Value value, uint8_t divide) {
    const Inst& inst = at(value);
    Register dividend = (*this)(inst.args[0]);
    Register divisor = (*this)(inst.args[1]);
    Register quotient = temporary();
    emit(divide, size_of(inst.type), quotient, dividend, divisor);
    define(MultiplySubtract, value, quotient, divisor, dividend);
}

void Arm64Selector::select_conversion(Value value, uint8_t opcode) {
    Value operand = at(value).args[0];
    if (opcode == Cast && absorbs_load(operand) && at(operand).width() == Width::Full)
        return select_load(value, operand, Width::Full);
    define(opcode, value, (*this)(operand)).detail = static_cast<uint8_t>(size_of(at(operand).type));
}

} // namespace qbecc::arm64
