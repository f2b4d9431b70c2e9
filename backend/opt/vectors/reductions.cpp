#include "opt/vectors/reductions.hpp"

#include <algorithm>
#include <utility>

namespace qbecc {
namespace {

/// Follows each phi forwards through the *carriers*: the values that depend on it.
class Carriers {
public:
    Carriers(const Function& function, Arena& scratch) : function_(function), carriers_(scratch) {}

    void add(Value value, Reduction& owner) { carriers_.push({value, &owner}); }

    Reduction* owner_of(Value value) const {
        const Carrier* found = std::ranges::find(carriers_, value, &Carrier::value);
        return found == carriers_.end() ? nullptr : found->owner;
    }

    /// Returns false if the instruction misuses a carrier.
    bool visit(Value value) {
        Reduction* owner = nullptr;
        unsigned carried = 0; // a bit for each operand
        std::span<const Value> operands = function_.operands(value);
        for (size_t i = 0; i < operands.size(); ++i) {
            Reduction* other = owner_of(operands[i]);
            if (other == nullptr) continue;
            bool is_test = function_[operands[i]].op == Op::Compare;
            if ((owner != nullptr && other != owner) || (is_test && (function_[value].op != Op::Select || i != 0)))
                return false;
            owner = other;
            carried |= 1U << i;
        }
        if (owner == nullptr) return true;
        add(value, *owner);
        return continues(*owner, value, carried);
    }

private:
    struct Carrier {
        Value value;
        Reduction* owner;
    };

    bool continues(Reduction& reduction, Value value, unsigned carried) const {
        auto gathers_by = [&](VectorOp op) { return std::exchange(reduction.op, op).value_or(op) == op; };
        bool is_one_side = carried == 0b01 || carried == 0b10;
        switch (function_[value].op) {
        case Op::Add: return is_one_side && gathers_by(VectorOp::Add);
        case Op::Subtract: return carried == 0b01 && gathers_by(VectorOp::Add);
        case Op::And: return is_one_side && gathers_by(VectorOp::And);
        case Op::Or: return is_one_side && gathers_by(VectorOp::Or);
        case Op::Xor: return is_one_side && gathers_by(VectorOp::Xor);
        case Op::Compare: return is_one_side;
        case Op::Select: {
            if (carried == 0b110) return true; // a step that only some turns take
            std::optional<Extreme> extreme = as_extreme(function_, value);
            return extreme && gathers_by(extreme->op);
        }
        default: return false;
        }
    }

    const Function& function_;
    List<Carrier> carriers_;
};

} // namespace

std::optional<Extreme> as_extreme(const Function& function, Value select) {
    auto [test, if_true, if_false] = function[select].args;
    const Inst& compare = function[test];
    if (compare.op != Op::Compare) return std::nullopt;
    Condition condition = compare.condition();
    if (compare.args[0] == if_false && compare.args[1] == if_true)
        condition = mirrored(condition);
    else if (compare.args[0] != if_true || compare.args[1] != if_false)
        return std::nullopt;
    auto by = [&, left = if_true, right = if_false](VectorOp op) { return Extreme{op, left, right}; };
    using enum Condition;
    switch (condition) {
    case Less:
    case LessEqual:
    case FloatLess: return by(VectorOp::Minimum);
    case Greater:
    case GreaterEqual:
    case FloatGreater: return by(VectorOp::Maximum);
    case Below:
    case BelowEqual: return by(VectorOp::MinimumUnsigned);
    case Above:
    case AboveEqual: return by(VectorOp::MaximumUnsigned);
    default: return std::nullopt;
    }
}

bool classify_reductions(const Function& function, std::span<const Block> blocks, std::span<Reduction> reductions,
                         Arena& scratch) {
    if (reductions.empty()) return true;
    Carriers carriers(function, scratch);
    for (Reduction& reduction : reductions) carriers.add(reduction.phi, reduction);
    for (Block block : blocks)
        for (Value value : function.instructions(block))
            if (function[value].op != Op::Phi && !carriers.visit(value)) return false;
    return std::ranges::all_of(reductions, [&](const Reduction& reduction) {
        return reduction.op && carriers.owner_of(reduction.next) == &reduction &&
               function[reduction.next].op != Op::Compare;
    });
}

} // namespace qbecc
