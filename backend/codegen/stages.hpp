// The stages that work on machine code, apart from selection, allocation and emission, which have headers of their own.
#pragma once

#include "codegen/machine.hpp"

namespace qbecc {

struct Liveness;

/// Stops with an internal error unless every input of `after` reads the value that it named in `before`.
void check_allocation(const MachineFunction& before, const MachineFunction& after, Arena& scratch);

/// Gives each slot that the code names its offset, above the spills.
void lay_out_frame(MachineFunction& function, const Pool<Slot, SlotInfo>& slots, Arena& scratch);

/// Moves the prologue off the paths that need no frame.
void delay_prologue(MachineFunction& function, const Machine& machine, Arena& scratch);

/// Reorders `layout`, so that it ends with the one block that opens the frame and then the others that have it.
void gather_framed_blocks(MachineFunction& function);

/// Fills in `layout`. When optimising, the hottest edges fall through, cold blocks go last and returns share epilogues.
void lay_out_blocks(MachineFunction& function, bool optimise, Arena& scratch);
/// Ends each case of a switch in a loop with its own copy of the jump through the table. Extends `layout`.
void thread_dispatch(MachineFunction& function);

void print_machine_code(const MachineFunction& function, const NativeModule& native, Text& out);
void print_liveness(const MachineFunction& function, const Liveness& liveness, const NativeModule& native, Text& out);
void print_spills(const MachineFunction& function, const NativeModule& native, Text& out);

} // namespace qbecc
