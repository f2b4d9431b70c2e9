// Moves what a loop does not change out of it, and keeps a memory cell that it updates in a register.
//
// A load or division moves only if it cannot fault, or if the first turn is sure to run it. Shared memory may change
// under the loop, so a load of it that feeds an exit stays, and a loop that may be waiting for a change keeps them all.
// The exception is a bound, as in `i < list->length`: the exit keeps a load of its own, and the body uses one made
// before the loop. Stores never move.
#include <utility>

#include "analysis/known_bits.hpp"
#include "opt/calls/summary.hpp"
#include "opt/loops/loop_shape.hpp"
#include "opt/memory/aliases.hpp"
#include "opt/passes.hpp"

namespace qbecc {
namespace {

constexpr uint32_t max_writers = 48; ///< in a loop whose loads may move
/// In a loop that is larger than this or calls, registers are scarce: a value is held only if it saves this much work.
constexpr uint32_t max_roomy_size = 120;
constexpr uint32_t max_twin_distance = 20; ///< from a hoisted value back to an equal one
constexpr uint8_t least_crowded_saving = 2;
constexpr uint8_t least_conditional_saving = 4;

uint8_t cost_of(const Inst& inst) {
    switch (inst.op) {
    case Op::Truncate: return 0;
    case Op::SquareRoot:
    case Op::Divide:
    case Op::DivideUnsigned:
    case Op::Remainder:
    case Op::RemainderUnsigned: return 4;
    case Op::Multiply:
    case Op::Select: return 2;
    default: return inst.op >= Op::FloatExtend && inst.op <= Op::UnsignedToFloat ? 2 : 1;
    }
}

class Hoisting {
public:
    Hoisting(Function& function, PassContext& context)
        : function_(function), context_(context), loops_(context.flow.loops()),
          marks_(context.scratch, function.value_count()), writers_(context.scratch), pending_(context.scratch),
          cells_(context.scratch), cell_stores_(context.scratch) {}

    bool run() {
        for (Loop loop : low_loops(loops_, context_.scratch)) {
            loop_.emplace(function_, loops_, loop);
            uint32_t old_cells = cells_.size();
            hoist_from_loop();
            if (!remove_settled_phis()) continue;
            cells_.resize(old_cells);
            hoist_from_loop();
        }
        function_.resolve_replacements();
        for (const Cell& cell : cells_) mirror_in_slot(cell);
        if (!cells_.empty()) promote_slots(function_, context_);
        return changed_ || !cells_.empty();
    }

private:
    /// The stamps name the loop for which a mark holds.
    struct Marks {
        uint32_t feeds_exit = 0;
        uint32_t is_movable = 0;
        uint8_t saving = 0; ///< of a movable value, with those that would move with it
    };
    /// A load whose bytes the loop changes only by whole stores to the same address.
    struct Cell {
        Value load;
        Value before; ///< the preheader's jump
        Extent stores;
    };

    void hoist_from_loop() {
        ++stamp_;
        survey();
        uint32_t reach = loops_.position[loop_->header]; // the furthest block that those so far can jump to
        bool may_have_stopped = false;
        for (Block block : loop_->blocks()) {
            uint32_t position = loops_.position[block];
            bool is_on_every_path = reach == position;
            if (loop_->owns(block)) {
                uint8_t least_saving = !is_crowded_             ? 0
                                       : runs_every_turn(block) ? least_crowded_saving
                                                                : least_conditional_saving;
                for (Value value : function_.instructions(block)) {
                    consider(value, is_on_every_path && !may_have_stopped, least_saving);
                    may_have_stopped |= is_barrier(value);
                }
            }
            for (Edge edge : function_.successors(block)) {
                bool goes_on = loop_->contains(edge.block) && loops_.position[edge.block] > position;
                reach = goes_on ? std::max(reach, loops_.position[edge.block]) : UINT32_MAX;
            }
        }
    }

    bool runs_every_turn(Block block) {
        return loop_->latch.block == none<Block> ? block == loop_->header
                                                 : context_.flow.dominators().dominates(block, loop_->latch.block);
    }

    /// Whether the instruction may end the program, or wait for another thread.
    bool is_barrier(Value value) const {
        const Inst& inst = function_[value];
        if (inst.op == Op::Call) return effects_of(function_, value, context_).is_required;
        return (inst.flags & Inst::Volatile) != 0;
    }

    void survey() {
        writers_.clear();
        is_crowded_ = may_wait_ = has_traced_exits_ = false;
        uint32_t size = 0;
        for (Block block : loop_->blocks()) {
            for (Value value : function_.instructions(block)) {
                if (function_.has_replacements) function_.resolve_operands(value);
                const Inst& inst = function_[value];
                ++size;
                if (!has(inst.op, OpInfo::Writes) && inst.flags == 0) continue;
                if (has(inst.op, OpInfo::Writes)) writers_.push(value);
                is_crowded_ |= inst.op == Op::Call && runs_every_turn(block);
                may_wait_ = may_wait_ || is_barrier(value);
            }
        }
        is_crowded_ |= size > max_roomy_size;
    }

    bool is_available(Value value) const { return loop_->is_invariant(value) || marks_[value].is_movable == stamp_; }

    void consider(Value value, bool is_sure_to_run, uint8_t least_saving) {
        if (function_.has_replacements) function_.resolve_operands(value);
        const Inst inst = function_[value];
        if (inst.op < Op::Copy || inst.op > Op::Load || inst.flags != 0) return;
        unsigned saving = cost_of(inst);
        for (Value operand : function_.operands(value)) {
            if (!is_available(operand)) return;
            if (!loop_->is_invariant(operand)) saving += marks_[operand].saving;
        }
        if (inst.op == Op::Load) {
            if (!may_hoist_load(value, is_sure_to_run)) return;
        } else if (!is_sure_to_run && may_fault(function_, inst)) {
            return;
        }
        marks_[value].is_movable = stamp_;
        marks_[value].saving = saving;
        if (saving >= least_saving) hoist(value);
    }

    /// The operands that have not moved yet save too little to be many.
    void hoist(Value value) {
        if (loop_->is_invariant(value)) return;
        if (function_[value].op == Op::Load) leave_bound_to_exit(value);
        for (size_t i = 0; i < function_.operands(value).size(); ++i) hoist(function_.operands(value)[i]);
        changed_ = true;
        function_.resolve_operands(value);
        if (Value twin = twin_before_loop(value); twin != none<Value>) return function_.replace(value, twin);
        function_.unlink(value);
        function_.insert_before(function_.terminator(loop_->entry.block), value);
    }

    /// An equal value on the straight way into the loop, such as in the copy of its test.
    Value twin_before_loop(Value value) const {
        const Inst& inst = function_[value];
        Value earlier = function_.terminator(loop_->entry.block);
        for (uint32_t step = 0; step < max_twin_distance; ++step) {
            auto entries = function_.predecessors(function_.block_of(earlier));
            earlier = function_.previous(earlier);
            if (earlier == none<Value> && entries.size() != 1) break;
            if (earlier == none<Value>) earlier = function_.terminator(entries[0].block);
            if (function_[earlier] == inst) return earlier;
            bool may_write = has(function_[earlier].op, OpInfo::Writes) || function_[earlier].flags != 0;
            if (inst.op == Op::Load && may_write) break;
        }
        return none<Value>;
    }

    /// Rotation makes a phi of a value that the test and the body share. Once both sides are one value, it can go.
    bool remove_settled_phis() {
        if (!function_.has_replacements || !loop_->is_simple()) return false;
        bool found = false;
        for (Value phi : function_.phis(loop_->header)) {
            function_.resolve_operands(phi);
            if (function_.operands(phi)[0] != function_.operands(phi)[1]) continue;
            function_.replace(phi, function_.operands(phi)[0]);
            found = true;
        }
        return found;
    }

    bool may_hoist_load(Value load, bool is_sure_to_run) {
        if (writers_.size() > max_writers) return false;
        if (!aliases_) aliases_.emplace(function_, context_);
        Access access = aliases_->access_of(load);
        bool is_shared = !aliases_->is_private(access.object);
        if ((is_shared && may_wait_) || (!is_sure_to_run && !aliases_->is_within_object(access))) return false;
        Extent stores{cell_stores_.size(), 0};
        for (Value writer : writers_) {
            if (!aliases_->may_write(writer, access)) continue;
            if (!replaces_whole(writer, access)) {
                cell_stores_.resize(stores.start);
                return false;
            }
            cell_stores_.push(writer);
            ++stores.count;
        }
        if (is_shared) {
            if (!has_traced_exits_) trace_exits();
            if (may_wait_ || marks_[load].feeds_exit == stamp_) return false;
        }
        if (stores.count == 0) return true;
        if (!is_crowded_ && loop_->is_invariant(function_[load].args[0]) && bound_test_of(load) == none<Value>)
            cells_.push({load, function_.terminator(loop_->entry.block), stores});
        return false;
    }

    bool replaces_whole(Value writer, const Access& access) const {
        if (function_[writer].op != Op::Store || function_[writer].flags != 0) return false;
        Access written = aliases_->access_of(writer);
        return written.base == access.base && written.offset == access.offset && written.size == access.size;
    }

    /// The exit's comparison, if it holds this load against a counter.
    Value bound_test_of(Value load) const {
        Value test = marks_[load].feeds_exit == stamp_ ? none<Value> : bound_test_;
        if (!has_traced_exits_ || test == none<Value>) return none<Value>;
        return function_[test].args[0] == load || function_[test].args[1] == load ? test : none<Value>;
    }

    void leave_bound_to_exit(Value load) {
        Value test = bound_test_of(load);
        if (test == none<Value> || aliases_->is_private(aliases_->access_of(load).object)) return;
        Value reload = function_.insert_before(load, function_[load]);
        marks_.cover(function_.value_count());
        marks_[reload].feeds_exit = stamp_;
        function_[test].args[function_[test].args[1] == load] = reload;
    }

    bool is_bound_test(Value condition) const {
        const Inst& test = function_[condition];
        if (test.op != Op::Compare || is_equality(test.condition())) return false;
        int64_t offset = 0;
        for (unsigned side : {0, 1})
            if (function_[test.args[side]].op == Op::Load && loop_->counter_near(test.args[1 - side], offset))
                return true;
        return false;
    }

    /// Marks what the exits depend on. A decision inside the loop counts once it can steer them.
    void trace_exits() {
        has_traced_exits_ = true;
        bound_test_ = none<Value>;
        is_counted_ = false;
        for (Value phi : function_.phis(loop_->header)) is_counted_ |= loop_->counter(phi).has_value();
        bool has_exit = false;
        bool is_steered = false;
        for (Block block : loop_->blocks()) {
            if (!loop_->leaves(block)) continue;
            has_exit = true;
            is_steered |= !runs_every_turn(block);
            Value condition = function_[function_.terminator(block)].args[0];
            if (bound_test_ == none<Value> && is_bound_test(condition)) {
                bound_test_ = condition;
                for (Value side : function_.operands(condition))
                    pending_.push(function_[side].op == Op::Load ? function_[side].args[0] : side);
            } else {
                pending_.push(condition);
            }
        }
        may_wait_ |= !has_exit;
        if (!follow_pending() && !is_steered) return;
        for (Block block : loop_->blocks()) {
            if (function_.successors(block).size() < 2) continue;
            Value condition = function_[function_.terminator(block)].args[0];
            if (condition != bound_test_) pending_.push(condition);
        }
        follow_pending();
    }

    bool is_flag(Value load) const {
        return loop_->is_invariant(function_[load].args[0]) && !aliases_->is_private(aliases_->access_of(load).object);
    }

    /// Returns whether it met a value that the path through the loop decides.
    bool follow_pending() {
        bool is_steered = false;
        while (!pending_.empty()) {
            Value value = pending_.pop();
            if (loop_->is_invariant(value) || std::exchange(marks_[value].feeds_exit, stamp_) == stamp_) continue;
            const Inst& inst = function_[value];
            for (Value operand : function_.operands(value)) pending_.push(operand);
            is_steered |= inst.op == Op::Phi && (function_.block_of(value) != loop_->header || !loop_->is_simple());
            if (!has(inst.op, OpInfo::Reads)) continue;
            may_wait_ |= inst.op == Op::Load && !is_counted_ && is_flag(value);
            for (Value writer : writers_) {
                if (inst.op == Op::Load && !aliases_->may_write(writer, aliases_->access_of(value))) continue;
                is_steered = true;
                pending_.push(writer);
            }
        }
        return is_steered;
    }

    /// The cell's stores also go to a slot, which the load reads and promotion then dissolves.
    void mirror_in_slot(const Cell& cell) {
        Inst load = function_[cell.load];
        Value slot = function_.slot_address(function_.slots.add({load.access_size(), load.access_size()}));
        Value initial = function_.insert_before(cell.before, load);
        function_.insert_before(cell.before,
                                Inst::store(load.type, width_for(load.access_size(), load.type), slot, initial));
        for (uint32_t i = 0; i < cell.stores.count; ++i) {
            Value store = cell_stores_[cell.stores.start + i];
            const Inst& inst = function_[store];
            function_.insert_before(store, Inst::store(inst.type, inst.width(), slot, inst.args[1]));
        }
        function_[cell.load] = Inst::load(load.type, load.width(), slot);
    }

    Function& function_;
    PassContext& context_;
    const Loops& loops_;
    std::optional<Aliases> aliases_;
    Table<Value, Marks> marks_;
    List<Value> writers_;
    List<Value> pending_;
    List<Cell> cells_;
    List<Value> cell_stores_;
    bool changed_ = false;
    // The current loop.
    std::optional<LoopShape> loop_;
    uint32_t stamp_ = 0;
    Value bound_test_ = none<Value>;
    bool is_crowded_ = false;
    bool may_wait_ = false; ///< for a change to shared memory
    bool has_traced_exits_ = false;
    bool is_counted_ = false;
};

} // namespace

bool hoist_invariants(Function& function, PassContext& context) {
    if (context.flow.loops().loops.empty()) return false;
    bool has_new_blocks = add_preheaders(function, context);
    return Hoisting(function, context).run() || has_new_blocks;
}

} // namespace qbecc
