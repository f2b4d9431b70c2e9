// Moves that happen at once, as on an edge or before a call, put in an order that loses nothing.
#pragma once

#include "codegen/machine_code.hpp"
#include "support/arena.hpp"

namespace qbecc {

inline MachineInst move_instruction(Register to, Register from, bool has_recipe, Location where) {
    return {.opcode = has_recipe ? Common::Remake : Common::Move,
            .result = to,
            .inputs = {from, no_register, no_register},
            .location = where};
}

/// A place is a physical register, or a virtual one that stands for memory or, as a source, for its recipe.
class ParallelMove {
public:
    /// Adds two registers to the function, as places in memory for when no register is spare.
    ParallelMove(MachineFunction& function, Arena& scratch);

    /// No place is written twice.
    void add(Register to, Register from) {
        if (is_physical(to)) involved_ |= set_of(to);
        if (is_physical(from)) involved_ |= set_of(from);
        if (to != from) moves_.push({to, from});
    }
    /// Appends the moves and forgets them. `spare` registers hold nothing, unless a move names them. When there are
    /// none, one of `borrowable` is saved and restored.
    void emit(RegisterSet spare, RegisterSet borrowable, Location where, std::vector<MachineInst>& out);

private:
    struct Move {
        Register to;
        Register from;
    };
    struct Place {
        uint32_t readers = 0;
        Move* writer = nullptr; ///< that has not run yet
    };
    void run_ready();
    void transfer(Register to, Register from);

    const MachineFunction& function_;
    Register cycle_place_;
    Register borrow_place_;
    Table<Register, Place> places_;
    List<Move> moves_;
    List<Move*> ready_;
    Register carried_ = no_register; ///< what last went through a spare register, and is still there
    RegisterSet involved_ = 0;
    RegisterSet spare_ = 0;
    RegisterSet borrowable_ = 0;
    Location location_{};
    std::vector<MachineInst>* out_ = nullptr;
};

} // namespace qbecc
