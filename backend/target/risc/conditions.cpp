// Selection of comparisons, branches and selects. A branch compares two registers itself. Anything else works from a
// `Truth`, which may come out inverted for free; only a comparison that is wanted as a number pays to put that right.
#include <utility>

#include "target/risc/selector.hpp"

namespace qbecc::risc {
namespace {

/// The machines have only "less" and "not less".
bool needs_exchange(Condition condition) {
    using enum Condition;
    return condition == Greater || condition == LessEqual || condition == Above || condition == BelowEqual;
}

} // namespace

// Comparisons.

RiscSelector::Truth RiscSelector::compare_integers(const Inst& compare) {
    auto [left, right, unused] = compare.args;
    Condition condition = compare.condition();
    std::optional<int64_t> number = number_in(right);
    bool is_small = number && fits_signed(*number, immediate_bits - 1);
    Register first = input(left);
    if (is_equality(condition)) {
        Register difference = number == 0 ? first
                              : is_small  ? compute(AddImmediate, 8, fresh, first, -*number)
                                          : compute(Xor, 8, fresh, first, input(right));
        return {difference, condition == Condition::Equal, false};
    }
    // x <= c  =>  x < c + 1
    bool is_below = is_unsigned(condition);
    bool is_at_most = condition == Condition::LessEqual || condition == Condition::BelowEqual;
    if (is_small && is_at_most && !(is_below && *number == -1))
        return {compute(is_below ? SetBelowImmediate : SetLessImmediate, 8, fresh, first, *number + 1)};
    bool is_inverted = is_at_most || condition == Condition::GreaterEqual || condition == Condition::AboveEqual;
    if (needs_exchange(condition))
        return {compute(is_below ? SetBelow : SetLess, 8, fresh, input(right), first), is_inverted};
    if (number && fits_signed(*number, immediate_bits))
        return {compute(is_below ? SetBelowImmediate : SetLessImmediate, 8, fresh, first, *number), is_inverted};
    return {compute(is_below ? SetBelow : SetLess, 8, fresh, first, input(right)), is_inverted};
}

RiscSelector::Truth RiscSelector::compare_floats(const Inst& compare) {
    Condition condition = compare.condition();
    Register left = (*this)(compare.args[0]);
    Register right = (*this)(compare.args[1]);
    auto test = [&](Opcode opcode, Register first, Register second) {
        Register result = processor_.has_float_flag() ? no_register : temporary();
        return emit(opcode, size_of(at(compare.args[0]).type), result, first, second).result;
    };
    switch (condition) {
    case Condition::FloatLess: return {test(FloatLess, left, right)};
    case Condition::FloatGreater: return {test(FloatLess, right, left)};
    case Condition::FloatLessEqual: return {test(FloatLessEqual, left, right)};
    case Condition::FloatGreaterEqual: return {test(FloatLessEqual, right, left)};
    case Condition::FloatEqual:
    case Condition::FloatNotEqual: return {test(FloatEqual, left, right), condition == Condition::FloatNotEqual};
    default: break;
    }
    bool is_inverted = condition == Condition::Unordered;
    if (processor_.has(FloatOrdered)) return {test(FloatOrdered, left, right), is_inverted};
    Register is_number = test(FloatEqual, left, left);
    return {left == right ? is_number : compute(And, 8, fresh, is_number, test(FloatEqual, right, right)), is_inverted};
}

RiscSelector::Truth RiscSelector::truth_of(Value test) {
    const Inst& inst = at(test);
    if (inst.op != Op::Compare) return {input(test), false, false};
    bool is_best_repeated = is_float(inst.condition()) && processor_.has_float_flag();
    return is_in_this_loop(test) && (has_one_use(test) || is_best_repeated) ? compare(inst) : Truth{(*this)(test)};
}

RiscSelector::Truth RiscSelector::in_register(Truth truth) {
    return truth.name != no_register ? truth : Truth{compute(ReadFlag, 8, fresh, no_register), truth.is_inverted};
}

/// Not inverted, if it takes an instruction.
RiscSelector::Truth RiscSelector::as_bit(Truth truth) {
    if (truth.is_bit) return in_register(truth);
    return {truth.is_inverted ? compute(SetBelowImmediate, 8, fresh, truth.name, 1)
                              : compute(SetBelow, 8, fresh, zero, truth.name)};
}

Register RiscSelector::exact_bit(Truth truth) {
    truth = as_bit(truth);
    return truth.is_inverted ? compute(XorImmediate, 8, fresh, truth.name, 1) : truth.name;
}

/// Gives a value the contents of a register. If the instruction just emitted made that as a temporary, it is
/// retargeted.
void RiscSelector::define_as_last(Value value, Register computed) {
    bool is_last = !out().code.empty() && out().code.back().result == computed;
    if (is_last)
        out().code.back().result = (*this)(value);
    else
        compute(AddImmediate, 8, (*this)(value), computed, 0);
}

// Branches.

void RiscSelector::branch(Truth truth) {
    if (truth.name == no_register)
        emit(truth.is_inverted ? BranchFlagClear : BranchFlagSet, 8, no_register);
    else
        emit(truth.is_inverted ? BranchEqual : BranchNotEqual, 8, no_register, truth.name, zero);
}

/// A mask that is too wide for an immediate, and is one bit or all the low ones, is tested by shifting it to the top.
bool RiscSelector::branch_on_bits(Value value, bool if_nonzero) {
    if (!absorbs(value, Op::And)) return false;
    const Inst& inst = at(value);
    std::optional<int64_t> number = number_in(inst.args[1]);
    if (!number || processor_.fits_logical(*number)) return false;
    uint64_t mask = at(inst.args[1]).bits();
    bool is_one_bit = std::has_single_bit(mask);
    if (!is_one_bit && !std::has_single_bit(mask + 1)) return false;
    Register raised = compute(ShiftLeftImmediate, 8, fresh, input(inst.args[0]), std::countl_zero(mask));
    if (is_one_bit)
        emit(if_nonzero ? BranchLess : BranchGreaterEqual, 8, no_register, raised, zero);
    else
        branch({raised, !if_nonzero});
    return true;
}

void RiscSelector::branch_on_integers(const Inst& compare) {
    using enum Condition;
    Condition condition = compare.condition();
    std::optional<int64_t> number = number_in(compare.args[1]);
    if (number == 0 && is_equality(condition) && branch_on_bits(compare.args[0], condition == NotEqual)) return;

    // x < 1  =>  x <= 0, and so on, as zero is always at hand.
    struct Rewrite {
        Condition written;
        int64_t number;
        Condition with_zero;
    };
    constexpr Rewrite rewrites[] = {{Less, 1, LessEqual},  {GreaterEqual, 1, Greater}, {Greater, -1, GreaterEqual},
                                    {LessEqual, -1, Less}, {Below, 1, Equal},          {AboveEqual, 1, NotEqual}};
    for (const Rewrite& rewrite : rewrites)
        if (number == rewrite.number && condition == rewrite.written) number = 0, condition = rewrite.with_zero;
    Register first = input(compare.args[0]);
    Register second = number == 0 ? zero : input(compare.args[1]);
    if (needs_exchange(condition)) {
        std::swap(first, second);
        condition = mirrored(condition);
    }
    uint32_t step = is_unsigned(condition) ? BranchBelow - BranchEqual + raw(condition) - raw(Below) : raw(condition);
    emit(BranchEqual + step, 8, no_register, first, second);
}

void RiscSelector::select_branch(Value test) {
    const Inst& inst = at(test);
    if (inst.op == Op::Compare && !is_float(inst.condition()) && is_in_this_loop(test)) return branch_on_integers(inst);
    if (!branch_on_bits(test, true)) branch(truth_of(test));
}

// Selects.

void RiscSelector::select_float_choice(Value value) {
    auto [test, chosen, otherwise] = at(value).args;
    Truth truth = truth_of(test);
    if (processor_.has_float_flag() && truth.name != no_register) {
        truth = as_bit(truth);
        emit(WriteFlag, 8, no_register, std::exchange(truth.name, no_register));
    }
    if (truth.is_inverted) std::swap(chosen, otherwise);
    Register first = (*this)(otherwise);
    Register second = (*this)(chosen);
    MachineInst& made = emit(FloatSelect, 8, (*this)(value), first, second, truth.name);
    if (!processor_.has_float_flag()) made.flags = MachineInst::Tied;
}

/// The register's value if the test holds, else zero.
Register RiscSelector::keep_if(Truth truth, Register kept) {
    if (processor_.has(KeepIfZero))
        return compute(truth.is_inverted ? KeepIfZero : KeepIfNonzero, 8, fresh, kept, truth.name);
    truth = as_bit(truth);
    Register mask = truth.is_inverted ? compute(AddImmediate, 8, fresh, truth.name, -1)
                                      : compute(Subtract, 8, fresh, zero, truth.name);
    return compute(And, 8, fresh, mask, kept);
}

Register RiscSelector::keep_if(Truth truth, int64_t number) {
    if (number == -1) return compute(Subtract, 8, fresh, zero, exact_bit(truth));
    if (!std::has_single_bit(static_cast<uint64_t>(number))) return keep_if(truth, input(number));
    Register bit = exact_bit(truth);
    return number == 1 ? bit
                       : compute(ShiftLeftImmediate, 8, fresh, bit, std::countr_zero(static_cast<uint64_t>(number)));
}

// c ? x + y : x  =>  x + (c ? y : 0)
bool RiscSelector::select_optional_step(Value value, Truth truth, Value stepped, Value plain) {
    constexpr std::pair<Op, Opcode> steps[] = {{Op::Add, Add}, {Op::Subtract, Subtract}, {Op::Or, Or}, {Op::Xor, Xor}};
    for (auto [op, opcode] : steps) {
        if (!absorbs(stepped, op)) continue;
        auto [left, right, unused] = at(stepped).args;
        if (right == plain && has(op, OpInfo::Commutative)) std::swap(left, right);
        if (left != plain) return false;
        std::optional<int64_t> number = number_in(right);
        Register step = number ? keep_if(truth, *number) : keep_if(truth, input(right));
        Register first = input(plain);
        compute(opcode, size_for(value), (*this)(value), first, step);
        return true;
    }
    return false;
}

// Without a branch: the optimiser makes a select where it expects one to be mispredicted.
void RiscSelector::select_choice(Value value) {
    auto [test, chosen, otherwise] = at(value).args;
    Truth truth = in_register(truth_of(test));
    std::optional<int64_t> yes = number_in(chosen);
    std::optional<int64_t> no = number_in(otherwise);
    auto difference = [](int64_t one, int64_t other) {
        return static_cast<uint64_t>(one) - static_cast<uint64_t>(other);
    };
    if (yes && no != 0 && (yes == 0 || (no && std::has_single_bit(difference(*no, *yes))))) {
        truth = !truth;
        std::swap(chosen, otherwise);
        std::swap(yes, no);
    }
    if (no == 0) return define_as_last(value, yes ? keep_if(truth, *yes) : keep_if(truth, input(chosen)));
    if (yes && no) {
        Register step = keep_if(truth, static_cast<int64_t>(difference(*yes, *no)));
        add_number(8, (*this)(value), step, *no);
        return;
    }
    if (select_optional_step(value, truth, chosen, otherwise) || select_optional_step(value, !truth, otherwise, chosen))
        return;

    Register first = input(chosen);
    Register second = input(otherwise);
    if (processor_.has(KeepIfZero)) {
        first = keep_if(truth, first);
        second = keep_if(!truth, second);
    } else {
        first = keep_if(truth, compute(Xor, 8, fresh, first, second));
    }
    compute(Xor, 8, (*this)(value), first, second);
}

} // namespace qbecc::risc
