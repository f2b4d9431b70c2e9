// The walk that turns virtual registers into physical ones.
//
// It goes through the code in order, and knows what each register holds. A value sits in its home when it can. When it
// is pushed out it goes to memory, and comes back at its next use. Nothing is reserved for scratch.
//
// A value is *clean* while its place in memory is known to hold it too. Pushing out a dirty value emits a tentative
// store; `spills.cpp` later keeps those, or replaces them by one store at the definition where that is cheaper.
//
// `walk.cpp` handles instructions, and `joins.cpp` the places where paths meet.
#pragma once

#include "codegen/allocate/parallel_move.hpp"
#include "codegen/allocate/plan.hpp"

namespace qbecc {

class Walker {
public:
    /// `output` is a buffer that ends up exchanged with the function's code.
    Walker(MachineFunction& function, const Liveness& liveness, const Webs& webs, Plan& plan, RegisterFile& file,
           std::vector<MachineInst>& output, Arena& scratch);
    void run();

private:
    struct Tracked {
        Register physical = no_register;
        uint32_t segment = 0;          ///< the first that has not ended
        UseIndex use = none<UseIndex>; ///< the first that is not past
        float store_cost = 0;          ///< of its tentative stores
        Register defined_into = no_register;
        uint32_t defined_at = 0; ///< in the output, just after the definition
    };
    /// What the registers hold at one end of a block.
    struct Snapshot {
        RegisterSet occupied = 0;
        RegisterSet clean = 0;
        uint32_t values = 0; ///< where the holders start in `snapshot_values_`
    };
    struct BlockState {
        Snapshot entry; ///< only at a join
        Snapshot exit;
        Extent output;
    };

    // The registers.
    Register web_of(Register value) const { return webs_[value].name; }
    Register home_of(Register value) const { return plan_.homes[web_of(value)]; }
    Register holder(Register physical) const { return holders_[raw(physical)]; }
    bool is_clean(Register physical) const { return contains(clean_, physical); }
    RegisterSet free_for(Register value) const { return function_.kind_of(value) & file_.allocatable & ~occupied_; }
    void bind(Register value, Register physical, bool clean);
    void release(Register physical);
    void release_all();
    void define(Register value, Register physical);

    // Looking ahead.
    Position next_use(Register value, Position after);
    const Segment* segment_at(Register value, Position position);
    bool outlives_instruction(Register value);
    RegisterSet undisturbed(RegisterSet candidates, Position until) const;

    // Instructions.
    void emit_move(Register to, Register from);
    void store(Register physical);
    void displace(Register physical, RegisterSet avoided);
    Register pick_victim(RegisterSet candidates);
    Register pick_free(Register value, RegisterSet free, Register hint);
    Register choose(Register value, RegisterSet forbidden, RegisterSet in_use, Register hint);
    bool stays_in_memory(const MachineInst& inst, unsigned input);
    RegisterSet fetch_inputs(MachineInst& inst, RegisterSet forbidden, RegisterSet in_use);
    void place_result(MachineInst& inst, RegisterSet forbidden, RegisterSet in_use);
    void walk_constrained(const MachineInst& original);
    void walk_block(MachineBlock block);

    // Joins.
    Snapshot take_snapshot();
    void restore(const Snapshot& snapshot);
    Register register_in(const Snapshot& snapshot, Register value) const;
    bool is_join(MachineBlock block) const;
    void follow_loops(MachineBlock block);
    void enter(MachineBlock block);
    void drop_dead(MachineBlock block);
    void place_phis(MachineBlock block, const MachineEdge& hottest, bool is_header, bool only_at_home);
    void enter_loop(MachineBlock block, const MachineEdge& hottest);
    void enter_merge(MachineBlock block, const MachineEdge& hottest);
    void connect(uint32_t edge_number);
    void hoist_edge_moves(MachineBlock block);

    // Spills.
    bool is_stored_at_definition(Register value) const;
    void finish_code();
    void assign_spill_offsets(Table<Register, bool> is_spilled);

    MachineFunction& function_;
    const Liveness& liveness_;
    const Webs& webs_;
    Plan& plan_;
    RegisterFile& file_;
    std::vector<MachineInst>& output_;
    Arena& scratch_;
    Table<Register, Tracked> tracked_;
    Table<MachineBlock, BlockState> states_;
    List<Register> snapshot_values_;
    List<Register> stored_values_; ///< those with a tentative store
    List<MachineLoop> open_loops_;
    ParallelMove moves_;

    std::array<Register, physical_count> holders_{};
    RegisterSet occupied_ = 0;
    RegisterSet clean_ = 0;
    RegisterSet written_ = 0;
    Position position_ = 0;
    Position block_end_ = 0;
    float frequency_ = 1;
    Location location_{};
};

inline void Walker::bind(Register value, Register physical, bool clean) {
    holders_[raw(physical)] = value;
    tracked_[value].physical = physical;
    occupied_ |= set_of(physical);
    written_ |= set_of(physical);
    file_.paid_for |= set_of(physical);
    if (clean) clean_ |= set_of(physical);
}

inline void Walker::release(Register physical) {
    tracked_[holder(physical)].physical = no_register;
    occupied_ &= ~set_of(physical);
    clean_ &= ~set_of(physical);
}

/// The end of the first use beyond `after`, or the highest position.
inline Position Walker::next_use(Register value, Position after) {
    UseIndex& use = tracked_[value].use;
    while (use != none<UseIndex> && liveness_.uses[use].end <= after) use = liveness_.uses[use].next;
    return use == none<UseIndex> ? UINT32_MAX : liveness_.uses[use].end;
}

/// The first segment that ends after the position, which never goes back.
inline const Segment* Walker::segment_at(Register value, Position position) {
    std::span<const Segment> segments = liveness_.segments_of(value);
    uint32_t& next = tracked_[value].segment;
    while (next < segments.size() && segments[next].end <= position) ++next;
    return next < segments.size() ? &segments[next] : nullptr;
}

} // namespace qbecc
