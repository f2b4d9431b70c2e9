// Selection of comparisons and branches. Each reader of the flags gets its own comparison just before it, so the flags
// are never live for long; the emitter drops a comparison whose answer is still there.
#include "target/arm64/selector.hpp"

namespace qbecc::arm64 {
namespace {

/// How many `and`s and `or`s of comparisons become one run of conditional comparisons.
constexpr unsigned longest_chain = 4;
constexpr int64_t largest_chained_immediate = 31;

/// Comparing with a NaN sets only the carry and overflow flags, so the float orderings take codes that exclude that.
Code code_of(Condition condition) {
    using enum Code;
    constexpr Code codes[] = {
        Equal,      NotEqual, Less,     GreaterEqual, Greater,  LessEqual, Below,   AboveEqual, Above,
        BelowEqual, Equal,    NotEqual, NoOverflow,   Overflow, Minus,     Greater, BelowEqual, GreaterEqual,
    };
    return codes[raw(condition)];
}

/// Flags under which the code holds, as N, Z, C and V.
uint8_t flags_for(Code code) {
    constexpr uint8_t flags[] = {4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4};
    return flags[raw(code)];
}

} // namespace

/// Whether the word joins a comparison to another, or to a shorter chain.
bool Arm64Selector::is_chain(Value test, unsigned depth) const {
    const Inst& inst = at(test);
    if ((inst.op != Op::And && inst.op != Op::Or) || depth == longest_chain) return false;
    bool is_last_first = !absorbs(inst.args[1], Op::Compare);
    Value rest = inst.args[is_last_first ? 1 : 0];
    if (is_last_first && !absorbs(inst.args[0], Op::Compare)) return false;
    return absorbs(rest, Op::Compare) || (is_chain(rest, depth + 1) && absorbs(rest, at(rest).op));
}

/// Returns the code under which the word is nonzero.
Code Arm64Selector::set_flags(Value test) {
    const Inst& inst = at(test);
    if (inst.op == Op::Compare && is_in_this_loop(test)) return compare(inst);
    if (is_chain(test) && absorbs(test, inst.op)) return compare_chain(inst);
    test_for_zero(test);
    return Code::NotEqual;
}

void Arm64Selector::test_for_zero(Value value) {
    if (absorbs(value, Op::And)) return emit_logical(Test, no_register, at(value));
    emit(Compare, size_of(at(value).type), no_register, (*this)(value));
}

Code Arm64Selector::compare(const Inst& inst) {
    Condition condition = inst.condition();
    Value left = inst.args[0];
    Value right = inst.args[1];
    unsigned size = size_of(at(left).type);
    if (is_float(condition)) {
        Register first = (*this)(left);
        emit(FloatCompare, size, no_register, first, equals(right, 0) ? no_register : (*this)(right));
    } else if (is_equality(condition) && equals(right, 0)) {
        test_for_zero(left);
    } else if (is_constant(right) && is_arithmetic_immediate(at(right).integer())) {
        int64_t number = at(right).integer();
        emit(number < 0 ? CompareNegated : Compare, size, no_register, (*this)(left)).immediate = std::abs(number);
    } else {
        Source source = match_source(right, Takes::Extensions);
        if (Source other = match_source(left, Takes::Extensions); other.is_modified() && !source.is_modified()) {
            left = right;
            source = other;
            condition = mirrored(condition);
        }
        set_source(emit(Compare, size, no_register, (*this)(left)), source);
    }
    return code_of(condition);
}

// The last comparison runs only if the rest leave the answer open. Otherwise the flags are set to give that answer.
Code Arm64Selector::compare_chain(const Inst& inst) {
    bool is_last_first = !absorbs(inst.args[1], Op::Compare);
    Code before = set_flags(inst.args[is_last_first ? 1 : 0]);
    const Inst& last = at(inst.args[is_last_first ? 0 : 1]);
    Code code = code_of(last.condition());
    const Inst& right = at(last.args[1]);
    MachineInst& made = emit(is_float(right.type) ? FloatCompareIf : CompareIf, size_of(right.type), no_register,
                             (*this)(last.args[0]));
    if (right.op == Op::Constant && !is_float(right.type) && right.integer() >= -largest_chained_immediate &&
        right.integer() <= largest_chained_immediate) {
        if (right.integer() < 0) made.opcode = CompareNegatedIf;
        made.immediate = std::abs(right.integer());
    } else {
        made.inputs[1] = (*this)(last.args[1]);
    }
    made.detail = inst.op == Op::And ? raw(before) | flags_for(opposite(code)) << 4
                                     : raw(opposite(before)) | flags_for(code) << 4;
    return code;
}

void Arm64Selector::select_condition(Value value) {
    Code code = at(value).op == Op::Compare ? compare(at(value)) : compare_chain(at(value));
    define(SetIf, value).detail = raw(code);
}

// counter + (a < b)
bool Arm64Selector::select_count(Value value, Value counter, Value test) {
    if (absorbs(test, Op::Extend)) test = at(test).args[0];
    if (!absorbs(test, Op::Compare)) return false;
    Code code = set_flags(test);
    Register name = (*this)(counter);
    define(ChooseIncremented, value, name, name).detail = raw(opposite(code));
    return true;
}

// The second operand may be incremented, inverted or negated on the way, which also makes 1 and -1 out of zero.
void Arm64Selector::select_choice(Value value) {
    const Inst& inst = at(value);
    Code code = set_flags(inst.args[0]);
    Value first = inst.args[1];
    Value second = inst.args[2];
    if (is_float(inst.type)) {
        Register chosen = (*this)(first);
        define(FloatChoose, value, chosen, (*this)(second)).detail = raw(code);
        return;
    }
    auto opcode_for = [&](Value operand) {
        if (equals(operand, 1) || (absorbs(operand, Op::Add) && equals(at(operand).args[1], 1)))
            return ChooseIncremented;
        if (equals(operand, -1) || is_inversion(operand)) return ChooseInverted;
        return absorbs(operand, Op::Negate) ? ChooseNegated : Choose;
    };
    if (opcode_for(second) == Choose && opcode_for(first) != Choose) {
        std::swap(first, second);
        code = opposite(code);
    }
    Opcode opcode = opcode_for(second);
    Register otherwise = opcode == Choose      ? register_or_zero(second)
                         : is_constant(second) ? zero_register
                                               : (*this)(at(second).args[0]);
    define(opcode, value, register_or_zero(first), otherwise).detail = raw(code);
}

// a & bit, and (a >> n) & bit.
bool Arm64Selector::select_bit_branch(Value value, Code code) {
    const Inst& inst = at(value);
    if (!absorbs(value, Op::And) || !is_constant(inst.args[1]) || !std::has_single_bit(at(inst.args[1]).bits()))
        return false;
    Value tested = inst.args[0];
    auto bit = static_cast<unsigned>(std::countr_zero(at(inst.args[1]).bits()));
    for (Op op : {Op::ShiftRight, Op::ShiftRightSigned}) {
        std::optional<unsigned> count = absorbed_shift(tested, op);
        if (!count || bit + *count >= bit_count(inst.type)) continue;
        bit += *count;
        tested = at(tested).args[0];
    }
    MachineInst& made = emit(JumpOnBit, bit < 32 ? 4 : 8, no_register, (*this)(tested));
    made.detail = raw(code);
    made.immediate = bit;
    return true;
}

void Arm64Selector::select_branch(Value test) {
    const Inst& inst = at(test);
    auto jump_on_zero = [&](Value value, Code code) {
        if (select_bit_branch(value, code)) return;
        if (absorbs(value, Op::And) || (is_chain(value) && absorbs(value, Op::Or))) {
            Code nonzero = set_flags(value);
            emit(JumpIf, 0, no_register).detail = raw(code == Code::NotEqual ? nonzero : opposite(nonzero));
        } else {
            emit(JumpOnZero, size_of(at(value).type), no_register, (*this)(value)).detail = raw(code);
        }
    };
    if (inst.op != Op::Compare || !is_in_this_loop(test)) return jump_on_zero(test, Code::NotEqual);
    Condition condition = inst.condition();
    Value left = inst.args[0];
    if (is_equality(condition) && equals(inst.args[1], 0)) return jump_on_zero(left, code_of(condition));

    auto is = [&](Condition wanted, int64_t number) { return condition == wanted && equals(inst.args[1], number); };
    bool if_negative = is(Condition::Less, 0) || is(Condition::LessEqual, -1);
    if (if_negative || is(Condition::GreaterEqual, 0) || is(Condition::Greater, -1)) {
        MachineInst& made = emit(JumpOnBit, size_of(at(left).type), no_register, (*this)(left));
        made.detail = raw(if_negative ? Code::NotEqual : Code::Equal);
        made.immediate = bit_count(at(left).type) - 1;
        return;
    }
    Code code = compare(inst);
    emit(JumpIf, 0, no_register).detail = raw(code);
}

} // namespace qbecc::arm64
