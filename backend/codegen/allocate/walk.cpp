// The walk through one block's instructions.
#include <algorithm>

#include "codegen/allocate/walker.hpp"

namespace qbecc {
namespace {

/// How far the walk looks for clobbers and planned values, in positions.
constexpr Position horizon = 256;

} // namespace

Walker::Walker(MachineFunction& function, const Liveness& liveness, const Webs& webs, Plan& plan, RegisterFile& file,
               std::vector<MachineInst>& output, Arena& scratch)
    : function_(function), liveness_(liveness), webs_(webs), plan_(plan), file_(file), output_(output),
      scratch_(scratch), tracked_(scratch, function.registers.size()), states_(scratch, function.blocks.size()),
      snapshot_values_(scratch, 8 * function.blocks.size()), stored_values_(scratch), open_loops_(scratch),
      moves_(function, scratch) {
    for (Register value : Indices<Register>{tracked_.size()}) tracked_[value].use = liveness.lifetimes[value].first_use;
}

void Walker::run() {
    output_.clear();
    Indices<MachineBlock> selected_blocks = function_.blocks.indices();
    for (MachineBlock block : selected_blocks) walk_block(block);
    for (auto count = static_cast<uint32_t>(function_.edges.size()), edge = 0U; edge < count; ++edge)
        if (is_join(function_.edges[edge].to)) connect(edge);
    function_.frame.saved = written_ & file_.callee_saved;
    finish_code();
    for (MachineBlock block : selected_blocks) hoist_edge_moves(block);
}

void Walker::define(Register value, Register physical) {
    bind(value, physical, false);
    tracked_[value].defined_into = physical;
    tracked_[value].defined_at = static_cast<uint32_t>(output_.size());
}

// What dies at a terminator is dropped by each successor.
bool Walker::outlives_instruction(Register value) {
    if (position_ + 2 == block_end_) return true;
    if (function_.has_recipe(value))
        return home_of(value) != no_register || next_use(value, position_ + 2) < block_end_;
    return segment_at(value, position_)->end > position_ + 2;
}

RegisterSet Walker::undisturbed(RegisterSet candidates, Position until) const {
    Position end = std::min({until, position_ + horizon, static_cast<Position>(2 * function_.code.size())});
    return candidates & ~plan_.occupancy.during(position_ + 1, std::max(end, position_ + 1));
}

void Walker::emit_move(Register to, Register from) {
    output_.push_back(move_instruction(to, from, function_.has_recipe(from), location_));
}

// The store is marked as tentative by naming its value.
void Walker::store(Register physical) {
    if (is_clean(physical)) return;
    Register value = holder(physical);
    emit_move(web_of(value), physical);
    output_.back().immediate = raw(value);
    if (tracked_[value].store_cost == 0) stored_values_.push(value);
    tracked_[value].store_cost += cost_at(frequency_);
    clean_ |= set_of(physical);
}

/// Empties a register. Its value goes home, or to a register where it can wait for its next use, or to memory.
void Walker::displace(Register physical, RegisterSet avoided) {
    Register value = holder(physical);
    RegisterSet free = function_.has_recipe(value) ? 0 : free_for(value) & ~avoided;
    Register refuge = home_of(value);
    if (!contains(free, refuge)) {
        if ((free &= file_.paid_for) != 0) free = undisturbed(free, next_use(value, position_));
        refuge = free != 0 ? file_.best(free) : no_register;
    }
    if (refuge == no_register) store(physical);
    bool clean = is_clean(physical);
    release(physical);
    if (refuge == no_register) return;
    emit_move(refuge, physical);
    bind(value, refuge, clean);
}

/// The value that is cheapest to lose: the one needed last, with an eye to what a store or a lost home would cost.
Register Walker::pick_victim(RegisterSet candidates) {
    Register victim = no_register;
    float best = -1;
    for (Register physical : Members{candidates}) {
        Register value = holder(physical);
        Position next = std::min(next_use(value, position_), position_ + (1U << 20));
        // A value at home in a loop is wanted back by the next turn, even with no use ahead.
        if (home_of(value) == physical && !open_loops_.empty())
            next = std::min(next, end_of(function_, open_loops_.back()));
        auto score = static_cast<float>(next - position_);
        if (is_clean(physical) || tracked_[value].store_cost != 0) score *= 2;
        if (function_.has_recipe(value)) score *= 2;
        if (home_of(value) != physical) score *= 1.5F;
        if (score > best) best = score, victim = physical;
    }
    if (victim == no_register) internal_error("an instruction needs more registers than there are");
    return victim;
}

/// A free register for a value without a usable home: one that nothing else wants for as long as possible.
Register Walker::pick_free(Register value, RegisterSet free, Register hint) {
    if ((free & file_.paid_for) != 0) free &= file_.paid_for;
    Position next = next_use(value, position_ + 2);
    const Segment* segment = segment_at(value, position_);
    Position end = segment != nullptr                                 ? segment->end
                   : function_.has_recipe(value) && next < block_end_ ? next
                                                                      : position_ + 2;
    RegisterSet quiet = undisturbed(free, end);
    if (quiet == 0 && next < end) quiet = undisturbed(free, next);
    if (quiet == 0) quiet = free;
    if (contains(quiet, hint)) return hint;
    Register wanted = liveness_.lifetimes[value].hint;
    return contains(quiet, wanted) ? wanted : file_.best(quiet);
}

/// Finds a register for the value and empties it. The current instruction reads the registers `in_use`, so nothing may
/// be moved into them.
Register Walker::choose(Register value, RegisterSet forbidden, RegisterSet in_use, Register hint) {
    RegisterSet free = free_for(value) & ~forbidden;
    Register home = home_of(value);
    if (contains(free, home)) return home;
    if (home != no_register && !contains(forbidden, home) && home_of(holder(home)) != home) {
        // Another value squats there. A passing value can just as well go elsewhere.
        const Segment* life =
            webs_[web_of(value)].segment_count == 0 ? nullptr : &webs_[web_of(value)].segments().back();
        bool is_passing = life != nullptr && life->end < block_end_;
        if (is_passing && undisturbed(free & file_.paid_for, life->end) != 0) return pick_free(value, free, hint);
        displace(home, forbidden | in_use);
        return home;
    }
    if (free != 0) return pick_free(value, free, hint);
    Register victim = pick_victim(function_.kind_of(value) & occupied_ & ~forbidden);
    store(victim);
    release(victim);
    return victim;
}

/// Whether an input that is in no register is better read from where it is.
bool Walker::stays_in_memory(const MachineInst& inst, unsigned input) {
    constexpr uint8_t permissions[] = {MachineInst::FirstMayBeMemory, MachineInst::SecondMayBeMemory, 0};
    Register value = inst.inputs[input];
    if (!inst.has(permissions[input]) || std::ranges::count(inst.inputs, value) != 1) return false;
    if (function_.has_recipe(value) && function_.recipe_of(value).address.kind != Address::Kind::Literal) return false;
    if (!outlives_instruction(value)) return true;
    if (home_of(value) != no_register) return false;
    Position next = next_use(value, position_ + 2);
    return next >= block_end_ || undisturbed(free_for(value) & file_.paid_for, next) == 0;
}

/// Brings the ordinary inputs into registers. Returns `in_use` with those added.
RegisterSet Walker::fetch_inputs(MachineInst& inst, RegisterSet forbidden, RegisterSet in_use) {
    bool any_missing = false;
    for (Register input : inst.inputs) {
        if (!is_virtual(input)) continue;
        if (Register physical = tracked_[input].physical; physical != no_register)
            in_use |= set_of(physical);
        else
            any_missing = true;
    }
    if (!any_missing) return in_use;
    bool has_memory_operand = false;
    for (unsigned i = inst.inputs.size(); i-- > 0;) {
        Register value = inst.inputs[i];
        if (!is_virtual(value) || tracked_[value].physical != no_register) continue;
        if (!has_memory_operand && stays_in_memory(inst, i)) {
            has_memory_operand = true;
            continue;
        }
        bool becomes_result = is_virtual(inst.result) && !inst.reads_late(i) && !outlives_instruction(value);
        Register physical = becomes_result ? home_of(inst.result) : no_register;
        if (!contains(free_for(value) & ~forbidden & ~in_use, physical))
            physical = choose(value, forbidden | in_use, in_use, no_register);
        emit_move(physical, web_of(value));
        bind(value, physical, true);
        in_use |= set_of(physical);
    }
    return in_use;
}

/// Rewrites the inputs, frees those that die, and emits the instruction with a register for its result.
void Walker::place_result(MachineInst& inst, RegisterSet forbidden, RegisterSet in_use) {
    const std::array<Register, 3> values = inst.inputs;
    for (unsigned i = 0; i < values.size(); ++i) {
        if (!is_virtual(values[i])) continue;
        Register physical = tracked_[values[i]].physical;
        inst.inputs[i] = physical != no_register ? physical : web_of(values[i]);
        if (physical != no_register && inst.reads_late(i)) forbidden |= set_of(physical);
    }
    Register hint = no_register;
    for (unsigned i = values.size(); i-- > 0;) {
        if (!is_virtual(values[i]) || tracked_[values[i]].physical == no_register || outlives_instruction(values[i]))
            continue;
        release(inst.inputs[i]);
        if (!inst.reads_late(i)) hint = inst.inputs[i];
    }
    Register value = inst.result;
    if (is_virtual(value)) inst.result = choose(value, forbidden, in_use, hint);
    output_.push_back(inst);
    if (!is_virtual(value)) return;
    define(value, inst.result);
    if (liveness_.lifetimes[value].first_use == none<UseIndex>) release(inst.result);
}

void Walker::walk_constrained(const MachineInst& original) {
    MachineInst inst = original;
    std::span<const FixedOperand> inputs = function_.fixed_inputs(inst);
    RegisterSet clobbers = function_.clobbers(inst);
    RegisterSet reserved = clobbers;
    RegisterSet sources = 0;
    RegisterSet overwritten = clobbers;
    for (FixedOperand operand : inputs) {
        Register physical = tracked_[operand.value].physical;
        reserved |= set_of(operand.physical);
        if (physical != operand.physical) overwritten |= set_of(operand.physical);
        if (physical != no_register) sources |= set_of(physical);
        moves_.add(operand.physical, physical != no_register ? physical : web_of(operand.value));
    }
    bool ends_function = inst.opcode == Common::Return || inst.opcode == Common::TailCall;

    // A displaced value is still in its old register for the moves to read, as nothing moves into `sources`.
    for (Register physical : Members{ends_function ? 0 : occupied_ & reserved}) {
        Register value = holder(physical);
        bool is_ordinary_input = std::ranges::count(inst.inputs, value) != 0;
        if (is_ordinary_input || (contains(overwritten, physical) && outlives_instruction(value)))
            displace(physical, reserved | sources);
        else if (contains(overwritten, physical))
            release(physical);
    }
    RegisterSet in_use = fetch_inputs(inst, reserved | sources, 0);
    moves_.emit(file_.allocatable & ~file_.callee_saved & ~occupied_, 0, location_, output_);
    for (FixedOperand operand : inputs) {
        Register physical = tracked_[operand.value].physical;
        if (physical != no_register && !contains(in_use, physical) && !outlives_instruction(operand.value))
            release(physical);
    }
    place_result(inst, reserved, in_use);
    if (inst.opcode == Common::Entry) output_.pop_back();

    std::span<const FixedOperand> results = function_.fixed_results(original);
    for (FixedOperand operand : results) define(operand.value, operand.physical);
    // Parameters go home only when they must, which keeps callee-saved registers out of early exits.
    if (inst.opcode == Common::Entry) return;
    for (FixedOperand operand : results)
        if (contains(free_for(operand.value), home_of(operand.value))) displace(operand.physical, 0);
}

void Walker::walk_block(MachineBlock block) {
    const MachineBlockInfo& info = function_.blocks[block];
    auto start = static_cast<uint32_t>(output_.size());
    position_ = start_of(info);
    block_end_ = end_of(info);
    frequency_ = info.frequency;
    enter(block);
    for (const MachineInst& original : function_.code_of(block)) {
        location_ = original.location;
        if (MachineFunction::is_constrained(original)) {
            walk_constrained(original);
        } else if (original.opcode != Common::Jump) {
            MachineInst inst = original;
            place_result(inst, 0, fetch_inputs(inst, 0, 0));
        }
        position_ += 2;
    }
    states_[block].exit = take_snapshot();
    states_[block].output = {start, static_cast<uint32_t>(output_.size()) - start};
}

} // namespace qbecc
