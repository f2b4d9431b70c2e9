// Selection of comparisons. Each reader of the flags gets its own comparison just before it, so the flags are never
// live for long; the emitter drops a comparison whose answer is still there.
#include "target/amd64/selector.hpp"

namespace qbecc::amd64 {

/// Returns the condition under which the word is nonzero.
Condition Amd64Selector::set_flags(Value test) {
    const Inst& inst = at(test);
    if (inst.op != Op::Compare) {
        test_for_zero(test, true);
        return Condition::NotEqual;
    }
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
    emit(Compare, size, no_register, (*this)(value)).flags = MachineInst::FirstMayBeMemory;
}

Condition Amd64Selector::compare_integers(Condition condition, Value left, Value right, bool may_load) {
    std::optional<int64_t> number = immediate(right);
    if (number == 0 && is_equality(condition)) {
        test_for_zero(left, may_load);
        return condition;
    }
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
    emit_tied(condition == Condition::FloatLess ? FloatMinimum : FloatMaximum, size_of(inst.type), result, first, (*this)(inst.args[2]))
        .flags |= MachineInst::SecondMayBeMemory;
    return true;
}

void Amd64Selector::select_choice(Value value) {
    if (select_extreme(value)) return;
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
    made.flags |= MachineInst::SecondMayBeMemory | (condition == Condition::FloatNotEqual ? 0 : MachineInst::Commutative);
}

} // namespace qbecc::amd64
