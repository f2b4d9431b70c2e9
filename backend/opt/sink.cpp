// Moves a computation down to the one side of a branch that uses it, so that the other side saves the work and the
// register. A load moves too, if nothing that may write lies on the way.
//
// Blocks and instructions are taken last to first, so a value's users have found their places before it looks for its
// own, and a whole expression moves in one walk.
#include <utility>

#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr unsigned climb_limit = 12; ///< levels of the dominator tree that one search may pass

class Sinking {
public:
    Sinking(Function& function, PassContext& context)
        : function_(function), loops_(context.flow.loops()), dominators_(context.flow.dominators()),
          users_(context.scratch, function.value_count()), writes_(context.scratch, function.block_count()),
          starts_(context.scratch, function.block_count(), none<Value>) {}

    bool run() {
        for (Block block : loops_.nested_order)
            for (Value phi : function_.phis(block))
                for (size_t i = 0; i < function_.operands(phi).size(); ++i)
                    note_use(function_.operands(phi)[i], function_.predecessors(block)[i].block);
        bool changed = false;
        for (size_t i = loops_.nested_order.size(); i-- > 0;) changed |= visit(loops_.nested_order[i]);
        return changed;
    }

private:
    struct Users {
        Block block = none<Block>; ///< dominates all those seen so far
        bool are_scattered = false;
    };

    void note_use(Value value, Block block) {
        Block home = function_.block_of(value);
        Users& users = users_[value];
        if (home == none<Block> || users.are_scattered) return;
        if (users.block == none<Block>) users.block = block;
        for (unsigned step = 0; block != home && !dominators_.dominates(users.block, block); ++step) {
            if (step == climb_limit) block = home;
            users.block = dominators_.parent(users.block);
        }
        users.are_scattered = block == home || users.block == home;
    }

    bool visit(Block block) {
        bool changed = false;
        for (Value value = function_.terminator(block), earlier; value != none<Value>; value = earlier) {
            const Inst& inst = function_[value];
            if (inst.op == Op::Phi) break;
            earlier = function_.previous(value);
            Block place = block;
            if (const Users& users = users_[value]; !users.are_scattered && users.block != none<Block>)
                place = destination(value, block, users.block);
            if (place != block) {
                function_.unlink(value);
                if (starts_[place] == none<Value>) starts_[place] = function_.first_after_phis(place);
                function_.insert_before(std::exchange(starts_[place], value), value);
                changed = true;
            }
            writes_[block] |= has(inst.op, OpInfo::Writes) || inst.flags != 0;
            for (Value operand : function_.operands(value)) note_use(operand, place);
        }
        return changed;
    }

    /// The lowest block above the users that a branch leads to, within the same turn of the same loop.
    Block destination(Value value, Block home, Block users) const {
        const Inst& inst = function_[value];
        bool is_load = inst.op == Op::Load && inst.flags == 0 && !writes_[home];
        if (!is_load && !has(inst.op, OpInfo::Pure) && (inst.op != Op::Divide || !is_float(inst.type))) return home;
        Block best = home;
        bool passes_join = false;
        unsigned step = 0;
        for (Block block = users; block != home; block = dominators_.parent(block)) {
            auto entries = function_.predecessors(block);
            if (++step > climb_limit) return home;
            if (is_load && (entries.size() != 1 || writes_[block])) best = home;
            if (best != home) {
                passes_join |= entries.size() != 1;
            } else if (entries.size() == 1 && function_.successors(entries[0].block).size() > 1 &&
                       loops_.innermost[block] == loops_.innermost[home]) {
                best = block;
                passes_join = false;
            }
        }
        // Two operands would stay alive in place of one result, across code that may call or loop.
        bool has_two_sources = function_.operands(value).size() > 1 &&
                               function_.block_of(inst.args[0]) != none<Block> &&
                               function_.block_of(inst.args[1]) != none<Block>;
        return passes_join && has_two_sources ? home : best;
    }

    Function& function_;
    const Loops& loops_;
    const Dominators& dominators_;
    Table<Value, Users> users_;
    Table<Block, bool> writes_;  ///< below the current instruction
    Table<Block, Value> starts_; ///< the first instruction after the phis, once something has moved in
};

} // namespace

bool sink_code(Function& function, PassContext& context) {
    if (function.block_count() < 3 || function.calls_returning_twice || !context.flow.loops().is_reducible)
        return false;
    return Sinking(function, context).run();
}

} // namespace qbecc
