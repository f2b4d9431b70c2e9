// What the registers hold where paths meet. A loop starts as the plan says; any other join follows its hottest
// predecessor. Once every block is done, each edge into a join gets the moves that it needs, in a block of its own.
#include <algorithm>
#include <utility>

#include "codegen/allocate/walker.hpp"

namespace qbecc {

void Walker::release_all() {
    for (Register physical : Members{occupied_}) tracked_[holder(physical)].physical = no_register;
    occupied_ = clean_ = 0;
}

Walker::Snapshot Walker::take_snapshot() {
    Snapshot snapshot{occupied_, clean_, snapshot_values_.size()};
    for (Register physical : Members{occupied_}) snapshot_values_.push(holder(physical));
    return snapshot;
}

void Walker::restore(const Snapshot& snapshot) {
    release_all();
    uint32_t next = snapshot.values;
    for (Register physical : Members{snapshot.occupied}) {
        holders_[raw(physical)] = snapshot_values_[next++];
        tracked_[holder(physical)].physical = physical;
    }
    occupied_ = snapshot.occupied;
    clean_ = snapshot.clean;
}

Register Walker::register_in(const Snapshot& snapshot, Register value) const {
    uint32_t next = snapshot.values;
    for (Register physical : Members{snapshot.occupied})
        if (snapshot_values_[next++] == value) return physical;
    return no_register;
}

bool Walker::is_join(MachineBlock block) const {
    return function_.predecessors(block).size() > 1 || !function_.phis(block).empty();
}

/// Exchanges the homes that hold within a loop for those outside it, on the way in and again on the way out.
void Walker::follow_loops(MachineBlock block) {
    auto exchange_homes = [&](MachineLoop loop) {
        for (Plan::Note note = plan_.loops[loop].first_guest; note != none<Plan::Note>; note = plan_.notes[note].next)
            std::swap(plan_.homes[plan_.notes[note].name], plan_.notes[note].home);
    };
    while (!open_loops_.empty() && function_.loops[open_loops_.back()].end == block) exchange_homes(open_loops_.pop());
    MachineLoop loop = function_.blocks[block].loop;
    if (loop == none<MachineLoop> || function_.loops[loop].header != block) return;
    open_loops_.push(loop);
    exchange_homes(loop);
}

void Walker::drop_dead(MachineBlock block) {
    for (Register physical : Members{occupied_}) {
        Register value = holder(physical);
        if (function_.has_recipe(value)) {
            if (home_of(value) != physical) release(physical);
            continue;
        }
        const Segment* segment = segment_at(value, position_);
        if (segment == nullptr || segment->start > position_ || liveness_.lifetimes[value].defined_in == block)
            release(physical);
    }
}

void Walker::enter(MachineBlock block) {
    follow_loops(block);
    const MachineEdge* hottest = nullptr;
    for (uint32_t number : function_.predecessors(block)) {
        const MachineEdge& edge = function_.edges[number];
        if (edge.from < block && (hottest == nullptr || edge.frequency >= hottest->frequency)) hottest = &edge;
    }
    if (hottest == nullptr) return;
    if (raw(hottest->from) + 1 != raw(block)) restore(states_[hottest->from].exit);
    drop_dead(block);
    if (!is_join(block)) return;
    if (!open_loops_.empty() && function_.loops[open_loops_.back()].header == block)
        enter_loop(block, *hottest);
    else
        enter_merge(block, *hottest);
    states_[block].entry = take_snapshot();
    for (Register phi : function_.phis(block))
        if (liveness_.lifetimes[phi].first_use == none<UseIndex> && tracked_[phi].physical != no_register)
            release(tracked_[phi].physical);
}

/// A phi goes home, or else where its operand on the hottest edge is. One that gets no register starts in memory.
void Walker::place_phis(MachineBlock block, const MachineEdge& hottest, bool is_header, bool only_at_home) {
    const Register* next_argument = function_.arguments(hottest).data();
    for (Register phi : function_.phis(block)) {
        Register argument = *next_argument++;
        RegisterSet free = free_for(phi);
        if (tracked_[phi].physical != no_register || free == 0) continue;
        Register source = register_in(states_[hottest.from].exit, argument);
        if (!is_header && source == no_register && web_of(argument) == web_of(phi)) continue;
        Register physical = home_of(phi);
        if (!contains(free, physical)) {
            if (only_at_home || (is_header && physical == no_register)) continue;
            if (!contains(free, source) && (free & file_.paid_for) == 0) continue;
            physical = contains(free, source) ? source : pick_free(phi, free, no_register);
        }
        define(phi, physical);
    }
}

void Walker::enter_loop(MachineBlock block, const MachineEdge& hottest) {
    MachineLoop loop = open_loops_.back();
    const Plan::LoopPlan& planned = plan_.loops[loop];
    const Snapshot& before = states_[hottest.from].exit;
    release_all();
    place_phis(block, hottest, true, true);
    for (Plan::Note note = planned.first_arrival; note != none<Plan::Note>; note = plan_.notes[note].next) {
        Register value = plan_.notes[note].name;
        Register home = home_of(value);
        if (liveness_.lifetimes[value].defined_in == block || tracked_[value].physical != no_register) continue;
        if (!contains(free_for(value), home)) continue;
        Register source = register_in(before, value);
        bool is_used = next_use(value, position_) <= end_of(function_, loop);
        if (is_used || (source != no_register && !contains(planned.contested, home)))
            bind(value, home, source == no_register || contains(before.clean, source));
    }
    place_phis(block, hottest, true, false);
}

void Walker::enter_merge(MachineBlock block, const MachineEdge& hottest) {
    // How the other edges differ from the hottest: the registers that hold something else, and how often.
    std::array<float, physical_count> disagreement;
    RegisterSet disputed = 0;
    RegisterSet clean = clean_;
    for (uint32_t number : function_.predecessors(block)) {
        const MachineEdge& edge = function_.edges[number];
        if (&edge == &hottest || edge.from >= block) continue;
        const Snapshot& other = states_[edge.from].exit;
        RegisterSet same = 0;
        uint32_t next = other.values;
        for (Register physical : Members{other.occupied})
            if (snapshot_values_[next++] == holder(physical)) same |= set_of(physical);
        clean &= other.clean | ~same;
        for (Register physical : Members{occupied_ & ~same}) {
            disagreement[raw(physical)] =
                (contains(disputed, physical) ? disagreement[raw(physical)] : 0) + cost_at(edge.frequency);
            disputed |= set_of(physical);
        }
    }
    clean_ = clean;

    // Values that are away from home give way to the phis, and then look for a place again.
    struct Stray {
        Register value;
        Register physical;
        bool is_clean;
    };
    std::array<Stray, physical_count> strays;
    unsigned stray_count = 0;
    for (Register physical : Members{occupied_}) {
        Register value = holder(physical);
        if (home_of(value) == physical) continue;
        constexpr float tolerated = 0.3F; // of the hottest edge's cost
        bool is_doubtful =
            contains(disputed, physical) && disagreement[raw(physical)] > tolerated * cost_at(hottest.frequency);
        strays[stray_count++] = {value, is_doubtful ? no_register : physical, is_clean(physical)};
        release(physical);
    }
    place_phis(block, hottest, false, true);
    for (const Stray& stray : std::span(strays.data(), stray_count)) {
        RegisterSet free = free_for(stray.value);
        Register physical = contains(free, stray.physical) ? stray.physical : home_of(stray.value);
        if (contains(free, physical)) bind(stray.value, physical, stray.is_clean);
    }
    place_phis(block, hottest, false, false);
}

void Walker::connect(uint32_t edge_number) {
    const MachineEdge edge = function_.edges[edge_number];
    const Snapshot& wanted = states_[edge.to].entry;
    auto start = static_cast<uint32_t>(output_.size());
    const MachineBlockInfo& source = function_.blocks[edge.from];
    location_ = function_.code[source.code.start + source.code.count - 1].location;
    frequency_ = edge.frequency;
    restore(states_[edge.from].exit);
    auto place_of = [&](Register value) {
        return tracked_[value].physical != no_register ? tracked_[value].physical : web_of(value);
    };

    RegisterSet carried = 0;
    uint32_t next = wanted.values;
    for (Register physical : Members{wanted.occupied}) {
        Register value = snapshot_values_[next++];
        if (liveness_.lifetimes[value].defined_in == edge.to) continue;
        Register from = place_of(value);
        moves_.add(physical, from);
        if (!is_physical(from)) continue;
        carried |= set_of(from);
        if (contains(wanted.clean, physical)) store(from);
    }
    for (Register physical : Members{occupied_ & ~clean_ & ~carried})
        if (liveness_.enters(holder(physical), edge.to, function_)) store(physical);

    const Register* next_argument = function_.arguments(edge).data();
    for (Register phi : function_.phis(edge.to)) {
        Register argument = *next_argument++;
        Register from = place_of(argument);
        if (Register physical = tracked_[phi].defined_into; physical != no_register)
            moves_.add(physical, from);
        else if (web_of(argument) != web_of(phi))
            moves_.add(web_of(phi), from);
        else if (is_physical(from))
            store(from);
    }
    RegisterSet scratch = file_.allocatable & ~file_.callee_saved;
    moves_.emit(scratch, scratch, location_, output_);
    if (output_.size() == start) return;

    MachineBlockInfo inserted{.code = {},
                              .phis = {},
                              .successors = {static_cast<uint32_t>(function_.edges.size()), 1},
                              .predecessors = {},
                              .table = {},
                              .frequency = edge.frequency};
    MachineBlock block = function_.blocks.add(inserted);
    states_.add({{}, {}, {start, static_cast<uint32_t>(output_.size()) - start}});
    function_.edges[edge_number].to = block;
    function_.edges.push_back({block, edge.to, edge.frequency, edge.arguments});
}

/// A branch to a move or two, and from there to a join, does better to make the moves first if they harm nothing.
void Walker::hoist_edge_moves(MachineBlock block) {
    constexpr uint32_t most_moves = 2;
    constexpr float least_share = 0.2F; // of the block's frequency, for each move
    MachineBlockInfo& info = function_.blocks[block];
    if (info.successors.count != 2 || info.table.count != 0) return;
    std::vector<MachineInst>& code = function_.code;

    // The moves go before the branch, and before a comparison that sets its flags.
    Extent own = info.code;
    uint32_t split = own.start + own.count - 1;
    RegisterSet busy = states_[block].exit.occupied | (info.loop == none<MachineLoop> ? file_.callee_saved : 0);
    if (split > own.start && code[split - 1].result == no_register && !MachineFunction::is_constrained(code[split - 1]))
        for (Register input : code[--split].inputs) busy |= is_physical(input) ? set_of(input) : 0;

    auto is_harmless = [&](const MachineInst& move) {
        return is_physical(move.result) && !contains(busy, move.result);
    };
    for (const MachineEdge& edge : function_.successors(block)) {
        MachineBlockInfo& target = function_.blocks[edge.to];
        Extent moves = target.code;
        bool was_added_for_edge = target.predecessors.count == 0;
        if (!was_added_for_edge || moves.count > most_moves ||
            !std::ranges::all_of(function_.code_of(edge.to), is_harmless))
            continue;
        if (edge.frequency < least_share * static_cast<float>(moves.count) * info.frequency) continue;
        info.code = {static_cast<uint32_t>(code.size()), own.count + moves.count};
        for (Extent part : {Extent{own.start, split - own.start}, moves, Extent{split, own.start + own.count - split}})
            for (uint32_t i = 0; i < part.count; ++i) code.push_back(code[part.start + i]);
        // The other edge often wants the same moves.
        for (const MachineEdge& other : function_.successors(block)) {
            auto are_alike = [](const MachineInst& left, const MachineInst& right) {
                return left.result == right.result && left.inputs == right.inputs;
            };
            bool is_done = function_.blocks[other.to].predecessors.count == 0 &&
                           std::ranges::equal(function_.code_of(other.to),
                                              std::span(code).subspan(moves.start, moves.count), are_alike);
            if (is_done) function_.blocks[other.to].code.count = 0;
        }
        return;
    }
}

} // namespace qbecc
