// Selection of comparisons. Each reader of the flags gets its own comparison just before it, so the flags are never
// live for long; the emitter drops a comparison whose answer is still there.
#include "target/amd64/selector.hpp"

namespace qbecc::amd64 {

/// Returns the condition under which the word is nonzero.
Condition Amd64Selector::set_flags(Value test) {
    const Inst& inst = at(test);
    if (inst.op != Op::Compare) return compare_with_zero(Condition::NotEqual, test, true);
    bool may_load = has_one_use(test);
    if (is_float(inst.condition())) return compare_floats(inst, may_load);
    return compare_integers(inst.condition(), inst.args[0], inst.args[1], may_load);
}

// An unordered comparison sets the flags as "below and equal", so only the two "above" conditions exclude a NaN.
Condition Amd64Selector::compare_floats(const Inst& compare, bool may_load) {
    Condition condition = compare.condition();
    Value left = compare.args[0];
    Value right = compare.args[1];
    if (condition == Condition::FloatLess || condition == Condition::FloatLessEqual) {
        std::swap(left, right);
        condition = mirrored(condition);
    }
    MachineInst& made = emit(FloatCompare, size_of(at(left).type), no_register, (*this)(left));
    if (may_load || !absorbs_load(right))
        set_source(made, right);
    else
        made.inputs[1] = (*this)(right);
    if (condition == Condition::FloatGreater) return Condition::Above;
    return condition == Condition::FloatGreaterEqual ? Condition::AboveEqual : condition;
}

/// Compares a load with a constant where it lies, at its own size.
bool Amd64Selector::compare_in_memory(Condition& condition, Value load, int64_t number) {
    const Inst& inst = at(load);
    unsigned bits = 8 * inst.access_size();
    if (inst.width() != Width::Full) {
        // A 16-bit immediate stalls the decoder.
        if (!(is_signed(inst.width()) ? fits_signed(number, bits) : fits_unsigned(number, bits))) return false;
        if (bits == 16 && !fits_signed(number, 8)) return false;
        constexpr uint32_t to_unsigned = raw(Condition::Below) - raw(Condition::Less);
        if (!is_signed(inst.width()) && !is_equality(condition) && !is_unsigned(condition))
            condition = static_cast<Condition>(raw(condition) + to_unsigned);
    }
    MachineInst& made = emit(Compare, inst.access_size(), no_register);
    made.immediate = sign_extend(number, bits);
    address_like(made, load);
    return true;
}

void Amd64Selector::test_for_zero(Value value, bool may_load) {
    const Inst& inst = at(value);
    unsigned size = size_of(inst.type);
    Condition condition = Condition::NotEqual;
    if (may_load && absorbs_load(value) && compare_in_memory(condition, value, 0)) return;
    if (may_load && absorbs(value, Op::And)) {
        std::optional<int64_t> mask = immediate(inst.args[1]);
        if (mask && *mask >= 0) size = *mask <= 0xff ? 1 : 4;
        MachineInst& made = emit(Test, size, no_register);
        if (mask && absorbs_load(inst.args[0]) && at(inst.args[0]).access_size() >= size) {
            made.immediate = *mask;
            return address_like(made, inst.args[0]);
        }
        made.inputs[0] = (*this)(inst.args[0]);
        made.flags = MachineInst::FirstMayBeMemory;
        return set_source(made, inst.args[1]);
    }
    if (absorbs(value, Op::Extend)) {
        size = size_of(inst.width(), inst.type);
        value = inst.args[0];
    }
    MachineInst& made = emit(Compare, size, no_register, (*this)(value));
    made.flags = MachineInst::FirstMayBeMemory;
    made.detail = reads_result_flags;
}

// store x = (load a) op y, a; jnz x  =>  op y, (a); jnz
bool Amd64Selector::test_by_update(Value value) {
    if (at(current_).op != Op::Branch) return false;
    Value store = function().previous(current_);
    if (store != none<Value> && at(store).op == Op::Compare && store == at(current_).args[0])
        store = function().previous(store);
    if (store == none<Value> || at(store).op != Op::Store || at(store).args[1] != value) return false;
    if (at(store).width() != Width::Full || !select_update(store, 2)) return false;
    cover(store);
    return true;
}

// (x >> n) & 1 and x & (1 << n)  =>  bt n, x
bool Amd64Selector::test_bit(Value value) {
    if (!absorbs(value, Op::And)) return false;
    auto is_one = [&](Value operand) { return immediate(operand) == 1; };
    for (unsigned side : {0, 1}) {
        Value shifted = at(value).args[side];
        Value other = at(value).args[1 - side];
        const Inst& shift = at(shifted);
        bool moves_bit_down =
            (absorbs(shifted, Op::ShiftRight) || absorbs(shifted, Op::ShiftRightSigned)) && is_one(other);
        bool moves_one_up = absorbs(shifted, Op::ShiftLeft) && is_one(shift.args[0]);
        if ((!moves_bit_down && !moves_one_up) || immediate(shift.args[1])) continue;
        Register bits = (*this)(moves_bit_down ? shift.args[0] : other);
        emit(BitTest, size_of(shift.type), no_register, bits, (*this)(shift.args[1]));
        return true;
    }
    return false;
}

/// For equality, or for the sign.
Condition Amd64Selector::compare_with_zero(Condition condition, Value value, bool may_load) {
    bool is_sign_test = !is_equality(condition);
    if (may_load && !is_sign_test && test_bit(value))
        return condition == Condition::Equal ? Condition::AboveEqual : Condition::Below;
    if (!may_load || !test_by_update(value)) {
        if (!is_sign_test)
            test_for_zero(value, may_load);
        else
            emit(Compare, size_of(at(value).type), no_register, (*this)(value)).detail = reads_result_flags;
    }
    return !is_sign_test ? condition : condition == Condition::Less ? negative : not_negative;
}

// x + (a <u b)  =>  cmp b, a; adc $0, x    and likewise for a difference, or for a >=u b.
bool Amd64Selector::select_with_carry(Value value) {
    const Inst& inst = at(value);
    for (unsigned side : {1, 0}) {
        Value test = inst.args[side];
        if (absorbs(test, Op::Extend)) test = at(test).args[0];
        if (!absorbs(test, Op::Compare) || !is_unsigned(at(test).condition()) || (side == 0 && inst.op != Op::Add))
            continue;
        Condition condition = at(test).condition();
        Value left = at(test).args[0];
        Value right = at(test).args[1];
        if (condition == Condition::Above || condition == Condition::BelowEqual) {
            std::swap(left, right);
            condition = mirrored(condition);
        }
        MachineInst& compare = emit(Compare, size_of(at(left).type), no_register, (*this)(left));
        set_source(compare, right);
        bool adds = (inst.op == Op::Add) == (condition == Condition::Below);
        Register result = (*this)(value);
        emit_tied(adds ? AddWithCarry : SubtractWithBorrow, size_of(inst.type), result, (*this)(inst.args[1 - side]))
            .immediate = condition == Condition::Below ? 0 : -1;
        return true;
    }
    return false;
}

Condition Amd64Selector::compare_integers(Condition condition, Value left, Value right, bool may_load) {
    std::optional<int64_t> number = immediate(right);
    bool is_sign_test = (condition == Condition::Less || condition == Condition::GreaterEqual) && !absorbs_load(left);
    if (number == 0 && (is_equality(condition) || is_sign_test)) return compare_with_zero(condition, left, may_load);
    if (number && may_load && absorbs_load(left) && compare_in_memory(condition, left, *number)) return condition;
    if (!number && (immediate(left) || (may_load && absorbs_whole_load(left)))) {
        std::swap(left, right);
        condition = mirrored(condition);
    }
    MachineInst& made = emit(Compare, size_of(at(left).type), no_register, (*this)(left));
    made.flags = MachineInst::FirstMayBeMemory;
    if (may_load || !absorbs_load(right))
        set_source(made, right);
    else
        made.inputs[1] = (*this)(right);
    return condition;
}

// a < b ? a : b is `minsd` exactly, NaNs and signed zeros included, and a > b ? a : b is `maxsd`.
bool Amd64Selector::select_extreme(Value value) {
    const Inst& inst = at(value);
    const Inst& test = at(inst.args[0]);
    if (test.op != Op::Compare) return false;
    Condition condition = test.condition();
    if (test.args[0] == inst.args[2] && test.args[1] == inst.args[1])
        condition = mirrored(condition);
    else if (test.args[0] != inst.args[1] || test.args[1] != inst.args[2])
        return false;
    if (condition != Condition::FloatLess && condition != Condition::FloatGreater) return false;
    Register result = (*this)(value);
    Register first = (*this)(inst.args[1]);
    emit_tied(condition == Condition::FloatLess ? FloatMinimum : FloatMaximum, size_of(inst.type), result, first,
              (*this)(inst.args[2]))
        .flags |= MachineInst::SecondMayBeMemory;
    return true;
}

// c ? a : b  =>  b ^ ((a ^ b) & mask), where floats are chosen by a comparison of their own type
bool Amd64Selector::select_by_mask(Value value) {
    const Inst& inst = at(value);
    const Inst& test = at(inst.args[0]);
    if (!is_float(inst.type) || test.op != Op::Compare || at(test.args[0]).type != inst.type) return false;
    auto& name = *this;
    bool swaps = test.condition() == Condition::FloatGreater || test.condition() == Condition::FloatGreaterEqual;
    Register mask = temporary(inst.type);
    MachineInst& made = emit_tied(FloatMask, size_of(inst.type), mask, name(test.args[swaps]), name(test.args[!swaps]));
    made.detail = raw(swaps ? mirrored(test.condition()) : test.condition());
    made.flags |= MachineInst::SecondMayBeMemory;
    auto negates = [&](Value one, Value other) { return at(one).op == Op::Negate && at(one).args[0] == other; };
    Register otherwise = name(inst.args[2]);
    Register difference = negates(inst.args[1], inst.args[2]) || negates(inst.args[2], inst.args[1])
                              ? constant(inst.type, uint64_t{1} << (bit_count(inst.type) - 1))
                              : emit_on_bits(FloatXor, temporary(inst.type), name(inst.args[1]), otherwise);
    emit_on_bits(FloatXor, name(value), emit_on_bits(FloatAnd, temporary(inst.type), mask, difference), otherwise);
    return true;
}

void Amd64Selector::select_choice(Value value) {
    if (select_extreme(value) || select_by_mask(value)) return;
    const Inst& inst = at(value);
    Condition condition = set_flags(inst.args[0]);
    Register result = (*this)(value);
    Register chosen = (*this)(inst.args[1]);
    Register otherwise = (*this)(inst.args[2]);
    // Equality of floats takes two flags, and can only be tested as "either differs".
    if (condition == Condition::FloatEqual) {
        std::swap(chosen, otherwise);
        condition = Condition::FloatNotEqual;
    }
    MachineInst& made = emit_tied(MoveIf, size_of(inst.type), result, otherwise, chosen);
    made.detail = raw(condition);
    made.flags |=
        MachineInst::SecondMayBeMemory | (condition == Condition::FloatNotEqual ? 0 : MachineInst::Commutative);
}

} // namespace qbecc::amd64
