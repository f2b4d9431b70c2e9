// Words in 64-bit registers. Comparisons, branches and the calling convention read a whole register, and want a word
// sign-extended; arithmetic and stores read its low half only. So a word is extended only on demand.
//
// Loads, constants and arithmetic meet the demand for free. Phis, selects and bitwise operations pass it on to their
// operands. Only a truncation, a parameter or a call's result pays an instruction: the last two because IL lets the
// other side of a call use a long.
#include "analysis/known_bits.hpp"
#include "target/risc/selector.hpp"

namespace qbecc::risc {

void RiscSelector::demand_extension(Value value, List<Value>& pending) {
    if (at(value).type != Type::Word || notes_[value].is_extended) return;
    notes_[value].is_extended = true;
    pending.push(value);
}

void RiscSelector::survey_word_uses(Value value, List<Value>& pending) {
    const Inst& inst = at(value);
    switch (inst.op) {
    case Op::Truncate: notes_[value].is_free = true; return;
    case Op::Switch:
        // Its index is known to be in range.
        if (Value index = inst.args[0];
            has_one_use(index) && at(index).op == Op::Extend && at(index).width() == Width::Unsigned32) {
            notes_[index].is_free = true;
            demand_extension(at(index).args[0], pending);
        }
        return;
    case Op::Select: return demand_extension(inst.args[0], pending);
    case Op::Extend:
        notes_[value].is_free = inst.width() == Width::Signed32 ||
                                (inst.width() == Width::Unsigned32 && range_of(function(), inst.args[0]).low >= 0);
        if (!notes_[value].is_free) return;
        break;
    case Op::Divide:
    case Op::DivideUnsigned:
    case Op::Remainder:
    case Op::RemainderUnsigned:
        if (!processor_.divides_extended_words) return;
        break;
    case Op::Call:
    case Op::Compare:
    case Op::Branch:
    case Op::Return: break;
    default: return;
    }
    for (Value operand : function().operands(value)) demand_extension(operand, pending);
}

void RiscSelector::spread_demands(List<Value>& pending) {
    while (!pending.empty()) {
        Value value = pending.pop();
        const Inst& inst = at(value);
        if (inst.op == Op::Truncate)
            notes_[value].is_free = range_of(function(), inst.args[0]).is_within(Range::of(Type::Word));
        bool is_masked = inst.op == Op::And && number_in(inst.args[1]).value_or(-1) >= 0;
        bool is_bitwise = inst.op == Op::And || inst.op == Op::Or || inst.op == Op::Xor;
        if (inst.op == Op::Phi || inst.op == Op::Select || (is_bitwise && !is_masked))
            for (Value operand : function().operands(value)) demand_extension(operand, pending);
    }
}

// A parameter is extended where it arrives, so that it needs no callee-saved register before an early exit.
Register RiscSelector::receive(Value value, Register physical) {
    Register name = (*this)(value);
    if (!notes_[value].is_extended) return name;
    if (at(value).op == Op::Parameter) {
        compute(ExtendWord, 8, physical, physical);
        return name;
    }
    Register received = temporary();
    compute(ExtendWord, 8, name, received);
    return received;
}

} // namespace qbecc::risc
