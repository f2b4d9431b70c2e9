// Shortens the chain of operations that each turn of a loop hands to the next:
//
//     (carried + a) + b    =>    carried + (a + b)
//
// `a + b` need not wait for the last turn. Integers wrap, so the order does not change the result.
#include "opt/loops/loop_shape.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

class Reassociation {
public:
    Reassociation(Function& function, Arena& scratch)
        : function_(function), facts_(scratch, function.value_count()), chain_(scratch) {}

    bool run(const LoopShape& loop) {
        loop_ = &loop;
        chain_.clear();
        for (Block block : loop.blocks())
            for (Value value : function_.instructions(block)) survey(value);
        bool changed = false;
        for (Value value : chain_) changed |= regroup(value);
        return changed;
    }

private:
    struct Facts {
        bool is_carried = false; ///< computed from a phi that is no counter
        uint8_t uses = 0;        ///< in the loop, up to two
    };

    bool is_carried(Value value) const {
        return facts_.covers(value) && facts_[value].is_carried && !loop_->is_invariant(value);
    }

    void survey(Value value) {
        const Inst& inst = function_[value];
        bool has_carried_operand = false;
        for (Value operand : function_.operands(value)) {
            facts_[operand].uses += facts_[operand].uses < 2;
            has_carried_operand |= is_carried(operand);
        }
        bool is_header_phi = inst.op == Op::Phi && function_.block_of(value) == loop_->header;
        facts_[value].is_carried = is_header_phi ? !loop_->counter(value) : has_carried_operand;
        if (has_carried_operand && (inst.op == Op::Add || inst.op == Op::Xor) && is_integer(inst.type))
            chain_.push(value);
    }

    /// The operands with the carried one first, or `none` if both are.
    std::pair<Value, Value> split(const Inst& inst) const {
        bool is_second = is_carried(inst.args[1]);
        if (is_second == is_carried(inst.args[0])) return {none<Value>, none<Value>};
        return {inst.args[is_second], inst.args[!is_second]};
    }

    bool regroup(Value value) {
        Inst outer = function_[value];
        auto [inner, late] = split(outer);
        if (inner == none<Value> || function_[inner].op != outer.op || facts_[inner].uses > 1) return false;
        auto [carried, early] = split(function_[inner]);
        if (carried == none<Value> || function_.block_of(inner) != function_.block_of(value)) return false;
        if (function_.is_constant(early)) std::swap(early, late);
        Value rest = function_.insert_before(value, Inst::make(outer.op, outer.type, early, late));
        function_[value].args = {carried, rest};
        return true;
    }

    Function& function_;
    const LoopShape* loop_ = nullptr;
    Table<Value, Facts> facts_;
    List<Value> chain_;
};

} // namespace

bool reassociate(Function& function, PassContext& context) {
    const Loops& loops = context.flow.loops();
    std::optional<Reassociation> reassociation;
    bool changed = false;
    for (Loop candidate : loops.loops.indices()) {
        if (!loops.loops[candidate].is_innermost) continue;
        LoopShape loop(function, loops, candidate);
        bool carries = false;
        for (Value phi : function.phis(loop.header)) carries |= is_integer(function.type_of(phi)) && !loop.counter(phi);
        if (!carries || !loop.is_simple()) continue;
        if (!reassociation) reassociation.emplace(function, context.scratch);
        changed |= reassociation->run(loop);
    }
    return changed;
}

} // namespace qbecc
