// The plan gives webs their homes: the registers that they should be in. It is advice. The walk that follows makes the
// code right whatever the plan says, so a plan may promise one register to two webs where they meet only in cold code.
#pragma once

#include "codegen/allocate/webs.hpp"

namespace qbecc {

/// The registers that one function may use.
struct RegisterFile {
    std::span<const Register> order;
    RegisterSet allocatable;
    RegisterSet callee_saved;
    RegisterSet paid_for; ///< those that cost nothing more: the caller-saved ones, and those saved already

    /// The most preferred member of a set that is not empty.
    Register best(RegisterSet candidates) const {
        const Register* next = order.data();
        while ((candidates & set_of(*next)) == 0) ++next;
        return *next;
    }
};

/// The registers that are spoken for at each position, under levels of summaries that answer for a range at once.
class Occupancy {
public:
    Occupancy() = default;
    Occupancy(Arena& scratch, Position size);
    RegisterSet during(Position start, Position end) const;
    void take(RegisterSet registers, Position start, Position end);

private:
    static constexpr unsigned fan_bits = 4;
    std::array<RegisterSet*, 32 / fan_bits> levels_{};
    unsigned level_count_ = 0;
};

struct Plan {
    enum class Note : uint32_t {};
    struct NoteInfo {
        Register name;
        Register home; ///< none for an arrival
        Note next;
    };
    struct LoopPlan {
        Note first_guest = none<Note>;   ///< the webs that have a home in this loop only
        Note first_arrival = none<Note>; ///< the values that have a home, and are live at the header
        RegisterSet contested = 0;       ///< clobbered somewhere inside, or promised twice
    };

    Table<Register, Register> homes; ///< by web, for all its life
    Table<MachineLoop, LoopPlan> loops;
    Table<Note, NoteInfo> notes;
    Occupancy occupancy;
};

/// With `is_wanted` false, the plan gives no homes.
Plan make_plan(const MachineFunction& function, const Liveness& liveness, const Webs& webs, RegisterFile& file,
               bool is_wanted, Arena& scratch);

} // namespace qbecc
