// A web is a set of values that are never live together, and that would save moves by sharing a register: a phi with
// its operands, or a tied result with its input. A web has one place in memory, and is named by one of its members.
#pragma once

#include "codegen/allocate/liveness.hpp"

namespace qbecc {

struct Web {
    Segment* first_segment = nullptr;
    uint32_t segment_count = 0; ///< zero once it has joined another
    uint32_t capacity = 0;
    float weight = 0;
    Register hint = no_register;
    Register name = no_register; ///< of the web that this row's register belongs to

    std::span<Segment> segments() const { return {first_segment, segment_count}; }
};

using Webs = Table<Register, Web>;

/// Without `coalesce`, each value is a web of its own.
Webs build_webs(const MachineFunction& function, const Liveness& liveness, bool coalesce, Arena& scratch);

} // namespace qbecc
