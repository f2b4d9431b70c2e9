// Moves instructions down to their uses, in one backward walk.
//
// Work that only one arm of a branch needs goes into that arm. An instruction that reads at most one register goes to
// its first use in any later block, which never lengthens two lives to shorten one. Within a block only truncations and
// additions of a constant move: a counter's step then follows the last reader of its old value, and takes its register.
#include "codegen/lower/lower.hpp"

namespace qbecc {
namespace {

class Sinker {
public:
    Sinker(Function& function, PassContext& context)
        : function_(function), loops_(context.flow.loops()), facts_(context.scratch, function.value_count()) {}

    void run() {
        for (size_t position = loops_.nested_order.size(); position-- > 0;) walk(loops_.nested_order[position]);
    }

private:
    /// An instruction that stays is an anchor. Those that sink to it line up in front of it.
    struct Facts {
        Value first_user = none<Value>; ///< the earliest anchor that needs the value
        Value head = none<Value>;       ///< of an anchor: the front of its line
        uint32_t rank = 0;              ///< of an anchor: higher is earlier
        bool is_scattered = false;      ///< used in several blocks
    };

    void note_use(Value value, Value anchor) {
        Facts& facts = facts_[value];
        if (facts.first_user != none<Value>) {
            facts.is_scattered |= function_.block_of(facts.first_user) != function_.block_of(anchor);
            if (facts_[facts.first_user].rank > facts_[anchor].rank) return;
        }
        facts.first_user = anchor;
    }

    bool reads_one_register(Value value) const {
        auto is_register = [&](Value operand) { return !has(function_[operand].op, OpInfo::Floating); };
        return std::ranges::count_if(function_.operands(value), is_register) <= 1;
    }

    bool is_worth_sinking(Value value, Block from, bool is_memory_unchanged) const {
        const Inst& inst = function_[value];
        const Facts& facts = facts_[value];
        if (facts.first_user == none<Value>) return false;
        Block to = function_.block_of(facts.first_user);
        if (to == from) return inst.op == Op::Truncate || (inst.op == Op::Add && function_.is_constant(inst.args[1]));
        if (facts.is_scattered) return false;
        std::span<const Edge> arrivals = function_.predecessors(to);
        bool is_arm = arrivals.size() == 1 && arrivals[0].block == from;
        if (inst.op == Op::Load) return is_arm && is_memory_unchanged && !inst.has_effect();
        if (!has(inst.op, OpInfo::Pure)) return false;
        if (Loop loop = loops_.innermost[to]; loop != loops_.innermost[from])
            return is_arm && (loop == none<Loop> || loops_.contains(loop, from));
        return is_arm || reads_one_register(value);
    }

    void walk(Block block) {
        Value last = function_.terminator(block);
        facts_[last].rank = ++rank_;
        for (Edge edge : function_.successors(block))
            for (Value phi : function_.phis(edge.block)) note_use(function_.operands(phi)[edge.position], last);
        bool is_memory_unchanged = true;
        for (Value value = last, previous{}; value != none<Value> && function_[value].op != Op::Phi; value = previous) {
            previous = function_.previous(value);
            Value anchor = value;
            if (is_worth_sinking(value, block, is_memory_unchanged)) {
                anchor = facts_[value].first_user;
                // A load must not pass a store, so it goes to the top of the arm.
                if (function_[value].op == Op::Load || !reads_one_register(value)) anchor = top_of(anchor);
                function_.unlink(value);
                function_.insert_before(facts_[anchor].head, value);
            } else {
                facts_[value].rank = ++rank_;
                is_memory_unchanged &= value == last || !function_[value].has_effect();
            }
            facts_[anchor].head = value;
            facts_[value].first_user = anchor;
            for (Value operand : function_.operands(value)) note_use(operand, anchor);
        }
    }

    /// The first anchor in the block of another. Once walked, an instruction's `first_user` is its own anchor.
    Value top_of(Value anchor) const {
        return facts_[function_.first_after_phis(function_.block_of(anchor))].first_user;
    }

    Function& function_;
    const Loops& loops_;
    Table<Value, Facts> facts_;
    uint32_t rank_ = 0;
};

} // namespace

bool sink_instructions(Function& function, PassContext& context) {
    Sinker(function, context).run();
    return true;
}

} // namespace qbecc
