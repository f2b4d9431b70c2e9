// Selection of arithmetic. Every operation on words clears the upper half of its register.
#include "target/amd64/selector.hpp"

namespace qbecc::amd64 {

std::unique_ptr<Selector> make_selector(const NativeModule& native) { return std::make_unique<Amd64Selector>(native); }

MachineInst Amd64Selector::recipe_for(const Inst& floating) {
    if (floating.op == Op::SlotAddress) return {.opcode = LoadAddress, .address = Address::of(floating.slot())};
    if (floating.op == Op::SymbolAddress) {
        MachineInst recipe{.opcode = LoadAddress, .address = Address::of(floating.symbol())};
        if (!native_.assembly.is_direct(floating.symbol()))
            recipe.opcode = Load, recipe.address.mode = GlobalOffsetTable;
        return recipe;
    }
    if (is_float(floating.type) && floating.bits() != 0) return {.opcode = Load, .address = literal(floating.bits())};
    return {.opcode = Constant, .immediate = static_cast<int64_t>(floating.bits())};
}

bool Amd64Selector::is_free(Value conversion) {
    const Inst& inst = at(conversion);
    return inst.op == Op::Truncate || (inst.width() == Width::Unsigned32 && has_clear_upper_half(inst.args[0]));
}

MachineInst& Amd64Selector::emit_tied(uint8_t opcode, unsigned size, Register result, Register first, Register second) {
    MachineInst& inst = emit(opcode, size, result, first, second);
    inst.flags = MachineInst::Tied | MachineInst::FirstMayBeMemory;
    return inst;
}

void Amd64Selector::select(Value value) {
    const Inst& inst = at(value);
    bool on_floats = is_float(inst.type);
    unsigned size = size_of(inst.type);
    auto& name = *this;
    current_ = value;
    if (!on_floats && (inst.op == Op::Add || inst.op == Op::Subtract) && select_with_carry(value)) return;
    switch (inst.op) {
    case Op::Add: return on_floats ? select_binary(value, FloatAdd) : select_add(value);
    case Op::Subtract: return select_binary(value, on_floats ? FloatSubtract : Subtract);
    case Op::Multiply: return on_floats ? select_binary(value, FloatMultiply) : select_multiply(value);
    case Op::Divide: return on_floats ? select_binary(value, FloatDivide) : select_wide(value, Divide, rax);
    case Op::DivideUnsigned: return select_wide(value, DivideUnsigned, rax);
    case Op::Remainder: return select_wide(value, Divide, rdx);
    case Op::RemainderUnsigned: return select_wide(value, DivideUnsigned, rdx);
    case Op::MultiplyHigh: return select_wide(value, MultiplyWide, rdx);
    case Op::MultiplyHighUnsigned: return select_wide(value, MultiplyWideUnsigned, rdx);
    case Op::Negate: return select_negate(value);
    case Op::And: return select_and(value);
    case Op::Or: return select_binary(value, Or);
    case Op::Xor:
        if (immediate(inst.args[1]) != -1) return select_binary(value, Xor);
        emit_tied(Not, size, name(value), name(inst.args[0]));
        return;
    case Op::ShiftLeft: return select_shift(value, ShiftLeft);
    case Op::ShiftRight: return select_shift(value, ShiftRight);
    case Op::ShiftRightSigned: return select_shift(value, ShiftRightSigned);
    case Op::RotateRight: return select_shift(value, RotateRight);
    case Op::ByteSwap: emit_tied(ByteSwap, size, name(value), name(inst.args[0])); return;
    case Op::Compare: {
        Condition condition = set_flags(value);
        emit(SetIf, 4, name(value)).detail = raw(condition);
        return;
    }
    case Op::Select: return select_choice(value);
    case Op::Extend: return select_extend(value, inst.args[0], inst.width());
    case Op::Cast: return select_conversion(value, Cast);
    case Op::Absolute:
        emit_on_bits(FloatAnd, name(value), name(inst.args[0]), constant(inst.type, low_mask(8 * size - 1)));
        return;
    case Op::SquareRoot: return select_conversion(value, SquareRoot);
    case Op::FloatExtend:
    case Op::FloatTruncate: return select_conversion(value, FloatResize);
    case Op::FloatToSigned: return select_conversion(value, FloatToInteger);
    case Op::SignedToFloat: return select_conversion(value, IntegerToFloat);
    case Op::Load: {
        MachineInst& load = emit(Load, on_floats ? inst.access_size() : size, name(value));
        load.detail = on_floats ? raw(Width::Full) : inst.detail;
        return address_like(load, value);
    }
    case Op::Store: return select_store(value);
    case Op::Lanewise: return select_vector(value);
    case Op::Blit: return select_blit(value);
    case Op::Allocate: emit(Allocate, 8, name(value), name(inst.args[0])).flags = MachineInst::MovesStack; return;
    case Op::Copy: return select_thread_address(value);
    case Op::Branch: {
        Condition condition = set_flags(inst.args[0]);
        emit(JumpIf, 0, no_register).detail = raw(condition);
        return;
    }
    case Op::Switch: return select_switch(value);
    default: internal_error("amd64 cannot select this operation");
    }
}

void Amd64Selector::select_binary(Value value, uint8_t opcode) {
    const Inst& inst = at(value);
    Value left = inst.args[0];
    Value right = inst.args[1];
    bool commutes = has(inst.op, OpInfo::Commutative);
    auto is_source = [&](Value operand) { return at(operand).op == Op::Constant || absorbs_whole_load(operand); };
    if (commutes && is_source(left) && !is_source(right)) std::swap(left, right);
    Register result = (*this)(value);
    MachineInst& made = emit_tied(opcode, size_of(inst.type), result, (*this)(left));
    set_source(made, right);
    if (commutes && made.has(MachineInst::SecondMayBeMemory)) made.flags |= MachineInst::Commutative;
}

// `lea` is worth it where it does the work of two instructions. The emitter uses it for a plain sum too, to save a
// move.
void Amd64Selector::select_add(Value value) {
    Sum sum;
    Value rest = value;
    const Inst& inst = at(value);
    if (std::optional<int64_t> number = immediate(inst.args[1]); number && absorbs(inst.args[0], Op::Add)) {
        sum.address.offset = static_cast<int32_t>(*number);
        rest = inst.args[0];
        sum.absorbed = 1;
    } else if (number && absorbs(inst.args[0], Op::ShiftLeft) && is_scaled(inst.args[0])) {
        sum.address.offset = static_cast<int32_t>(*number);
        sum.index = at(inst.args[0]).args[0];
        sum.address.shift = static_cast<uint8_t>(at(at(inst.args[0]).args[1]).bits());
        return set_address(emit(LoadAddress, size_of(inst.type), (*this)(value)), sum);
    }
    const Inst& inner = at(rest);
    if (at(inner.args[1]).op == Op::Constant || absorbs_whole_load(inner.args[0]) || absorbs_whole_load(inner.args[1]))
        return select_binary(value, Add);
    split_sum(sum, rest);
    if (sum.absorbed == 0) return select_binary(value, Add);
    set_address(emit(LoadAddress, size_of(inst.type), (*this)(value)), sum);
}

void Amd64Selector::select_and(Value value) {
    const Inst& inst = at(value);
    const Inst& mask = at(inst.args[1]);
    if (mask.op == Op::Constant) {
        if (mask.bits() == 0xff) return select_extend(value, inst.args[0], Width::Unsigned8);
        if (mask.bits() == 0xffff) return select_extend(value, inst.args[0], Width::Unsigned16);
        if (mask.bits() == 0xffffffff) return select_extend(value, inst.args[0], Width::Unsigned32);
        if (mask.bits() <= 0xffffffff) {
            Register result = (*this)(value);
            emit_tied(And, 4, result, (*this)(inst.args[0])).immediate = static_cast<int32_t>(mask.bits());
            return;
        }
    }
    select_binary(value, And);
}

// Two quick instructions beat a multiplication: two `lea`s, or a shift and a sum or difference.
void Amd64Selector::select_multiply(Value value) {
    const Inst& inst = at(value);
    std::optional<int64_t> factor = immediate(inst.args[1]);
    if (!factor) return select_binary(value, Multiply);
    unsigned size = size_of(inst.type);
    Register result = (*this)(value);
    auto is_lea_factor = [](int64_t number) { return number == 3 || number == 5 || number == 9; };
    auto times = [&](Register into, Register operand, int64_t number) {
        auto shift = static_cast<uint8_t>(std::countr_zero(static_cast<uint64_t>(number - 1)));
        emit(LoadAddress, size, into, no_register, operand, operand).address = {.kind = Address::Kind::Registers,
                                                                                .shift = shift};
    };
    for (int64_t first : {9, 5, 3}) {
        if (*factor <= 0 || *factor % first != 0) continue;
        int64_t rest = *factor / first;
        if (rest != 1 && !is_lea_factor(rest)) continue;
        Register partial = rest == 1 ? result : temporary();
        times(partial, (*this)(inst.args[0]), first);
        if (rest != 1) times(result, partial, rest);
        return;
    }
    for (int64_t step : {1, -1}) {
        if (*factor <= 0 || !std::has_single_bit(static_cast<uint64_t>(*factor - step)) ||
            absorbs_whole_load(inst.args[0]))
            continue;
        Register shifted = temporary();
        emit_tied(ShiftLeft, size, shifted, (*this)(inst.args[0])).immediate =
            std::countr_zero(static_cast<uint64_t>(*factor - step));
        emit_tied(step == 1 ? Add : Subtract, size, result, shifted, (*this)(inst.args[0]));
        return;
    }
    MachineInst& made = emit(MultiplyImmediate, size, result);
    made.immediate = *factor;
    if (absorbs_whole_load(inst.args[0])) return address_like(made, inst.args[0]);
    made.inputs[1] = (*this)(inst.args[0]);
    made.flags = MachineInst::SecondMayBeMemory;
}

void Amd64Selector::select_shift(Value value, uint8_t opcode) {
    const Inst& inst = at(value);
    Register result = (*this)(value);
    MachineInst& made = emit_tied(opcode, size_of(inst.type), result, (*this)(inst.args[0]));
    if (std::optional<int64_t> count = immediate(inst.args[1]))
        made.immediate = *count & (bit_count(inst.type) - 1);
    else
        constrain(made, {{(*this)(inst.args[1]), rcx}}, {}, set_of(rcx));
}

void Amd64Selector::select_wide(Value value, uint8_t opcode, Register result) {
    const Inst& inst = at(value);
    // A constant multiplier is made in `rax`, where it costs no other register.
    bool swaps = has(inst.op, OpInfo::Commutative) && at(inst.args[1]).op == Op::Constant;
    Register in_rax = (*this)(inst.args[swaps ? 1 : 0]);
    MachineInst& made = emit(opcode, size_of(inst.type), no_register, (*this)(inst.args[swaps ? 0 : 1]));
    made.flags = MachineInst::FirstMayBeMemory;
    constrain(made, {{in_rax, rax}}, {{(*this)(value), result}}, set_of(rax, rdx));
}

void Amd64Selector::select_negate(Value value) {
    const Inst& inst = at(value);
    Register result = (*this)(value);
    Register operand = (*this)(inst.args[0]);
    if (!is_float(inst.type)) {
        emit_tied(Negate, size_of(inst.type), result, operand);
        return;
    }
    Register sign = constant(inst.type, uint64_t{1} << (bit_count(inst.type) - 1));
    emit_on_bits(FloatXor, result, operand, sign);
}

/// These read sixteen bytes, so no operand may be in memory.
Register Amd64Selector::emit_on_bits(uint8_t opcode, Register result, Register first, Register second) {
    emit(opcode, 8, result, first, second).flags = MachineInst::Tied | MachineInst::Commutative;
    return result;
}

void Amd64Selector::select_conversion(Value value, uint8_t opcode) {
    const Inst& inst = at(value);
    MachineInst& made = emit(opcode, size_of(inst.type), (*this)(value));
    made.detail = static_cast<uint8_t>(size_of(at(inst.args[0]).type));
    if (absorbs_whole_load(inst.args[0])) return address_like(made, inst.args[0]);
    made.inputs[1] = (*this)(inst.args[0]);
    made.flags = MachineInst::SecondMayBeMemory;
}

void Amd64Selector::select_extend(Value value, Value source, Width width) {
    MachineInst& made = emit(Extend, size_of(at(value).type), (*this)(value));
    made.detail = raw(width);
    if (absorbs_load(source) && at(source).access_size() >= size_of(width, Type::Long))
        return address_like(made, source);
    made.inputs[1] = (*this)(source);
    made.flags = MachineInst::SecondMayBeMemory;
}

} // namespace qbecc::amd64
