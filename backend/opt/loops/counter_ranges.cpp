// Uses the ranges of loop counters, which the simplifier does not know: it settles checks of an index against bounds
// that the loop's own test implies, makes a division unsigned if the dividend cannot be negative, and drops the
// extension of a narrow counter that cannot wrap.
#include "analysis/ranges.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

bool is_signed_division(const Inst& inst) {
    return (inst.op == Op::Divide || inst.op == Op::Remainder) && is_integer(inst.type);
}

/// The comparisons, signed divisions and narrow extensions of values that are computed from a loop's phis.
List<Value> find_questions(const Function& function, const Loops& loops, Arena& scratch) {
    Table<Value, bool> is_counted(scratch, function.value_count());
    List<Value> questions(scratch);
    for (Block block : loops.nested_order) {
        Loop loop = loops.innermost[block];
        if (loop == none<Loop>) continue;
        bool is_header = loops.loops[loop].header == block;
        // The first test of a loop is what bounds the counter.
        Value own_test = is_header ? function[function.terminator(block)].args[0] : none<Value>;
        for (Value value : function.instructions(block)) {
            const Inst& inst = function[value];
            switch (inst.op) {
            case Op::Phi: is_counted[value] = is_header && is_integer(inst.type); break;
            case Op::Add:
            case Op::Subtract:
            case Op::Multiply: is_counted[value] = is_counted[inst.args[0]] || is_counted[inst.args[1]]; break;
            case Op::Extend:
                if (inst.type == Type::Word && is_counted[inst.args[0]]) questions.push(value);
                [[fallthrough]];
            case Op::ShiftLeft:
            case Op::Truncate: is_counted[value] = is_counted[inst.args[0]]; break;
            case Op::Compare:
                if (!is_equality(inst.condition()) && value != own_test && is_counted[inst.args[0]])
                    questions.push(value);
                break;
            default:
                if (is_signed_division(inst) && is_counted[inst.args[0]]) questions.push(value);
            }
        }
    }
    return questions;
}

std::optional<bool> outcome_of(Ranges& ranges, const Inst& test, Range left, Range right, Guard guard) {
    if (std::optional<bool> outcome = decide(test.condition(), left, right)) return outcome;
    if (!is_unsigned(test.condition()) || left.low < 0) return std::nullopt;
    // 0 <= i < n  =>  i is below n
    bool is_bounded = ranges.guards().outcome(Condition::Less, test.args[0], test.args[1], guard) == true;
    return is_bounded ? std::optional(holds(test.condition(), Type::Word, 0, 1)) : std::nullopt;
}

} // namespace

bool use_counter_ranges(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    if (loops.loops.empty()) return false;
    List<Value> questions = find_questions(function, loops, context.scratch);
    if (questions.empty()) return false;
    Ranges ranges(function, context.flow, context.scratch);
    struct Answer {
        Value question;
        Value answer;
    };
    List<Answer> answers(context.scratch);
    bool changed = false;
    for (Value value : questions) {
        Inst& inst = function[value];
        Guard guard = ranges.guards().at(function.block_of(value));
        Range left = ranges.at(inst.args[0], guard);
        if (inst.op == Op::Extend) {
            if (left.is_within(Range::of(inst.width(), inst.type))) answers.push({value, inst.args[0]});
            continue;
        }
        Range right = ranges.at(inst.args[1], guard);
        if (inst.op == Op::Compare) {
            if (std::optional<bool> outcome = outcome_of(ranges, inst, left, right, guard))
                answers.push({value, function.constant(Type::Word, *outcome)});
        } else if (left.low >= 0 && right.low >= 0) {
            inst.op = inst.op == Op::Divide ? Op::DivideUnsigned : Op::RemainderUnsigned;
            changed = true;
        }
    }
    for (auto [question, answer] : answers) function.replace(question, answer);
    return changed || !answers.empty();
}

} // namespace qbecc
