// Where each virtual register is live.
//
// Instruction i has two positions: 2i just before it, where inputs are read, and 2i + 1 during it, where clobbers
// happen. A result is live from 2i + 2. The operand of a phi is read at the very end of its predecessor.
#pragma once

#include "codegen/machine_code.hpp"
#include "support/arena.hpp"

namespace qbecc {

using Position = uint32_t;

inline Position start_of(const MachineBlockInfo& block) { return 2 * block.code.start; }
inline Position end_of(const MachineBlockInfo& block) { return 2 * (block.code.start + block.code.count); }
inline Position start_of(const MachineFunction& function, MachineLoop loop) {
    return start_of(function.blocks[function.loops[loop].header]);
}
inline Position end_of(const MachineFunction& function, MachineLoop loop) {
    return end_of(function.blocks[static_cast<MachineBlock>(raw(function.loops[loop].end) - 1)]);
}

/// What an instruction costs in a block or on an edge: its time, and a little for its bytes.
constexpr float cost_at(float frequency) { return frequency + 0.08F; }

/// The positions from `start` up to `end`.
struct Segment {
    Position start;
    Position end;
    Register value;
};

enum class UseIndex : uint32_t {};

struct Use {
    Position end; ///< the value is needed up to here
    UseIndex next;
    MachineBlock block;
    bool is_by_phi;
};

struct Lifetime {
    Extent segments; ///< in order; none for a register with a recipe
    UseIndex first_use = none<UseIndex>;
    Position last_use = 0;
    Position definition = 0;
    MachineBlock defined_in = none<MachineBlock>;
    float weight = 0;            ///< the cost of its definition and uses, apart from phis
    Register hint = no_register; ///< a physical register that it arrives in or is wanted in
};

struct Liveness {
    Table<Register, Lifetime> lifetimes;
    List<Segment> segments;
    Table<UseIndex, Use> uses;

    std::span<Segment> segments_of(Register value) const {
        return {segments.data() + lifetimes[value].segments.start, lifetimes[value].segments.count};
    }
    /// Whether the value comes into the block from its predecessors.
    bool enters(Register value, MachineBlock block, const MachineFunction& function) const;
};

/// Exact, unless that would cost more than linear time: then each value gets one segment that covers all its life.
Liveness compute_liveness(const MachineFunction& function, Arena& scratch);

} // namespace qbecc
