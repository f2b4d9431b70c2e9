// The DWARF that leads a debugger to the line table, which the assembler makes from `.loc` directives.
//
// A module is one compilation unit, with an entry for each function: its name, its code and the type of its result.
// Each function adds to the sections as it is written, so nothing is kept from one to the next.
#pragma once

#include "codegen/emit/assembly.hpp"
#include "codegen/machine.hpp"

namespace qbecc {

/// Writes nothing unless the options ask for debug lines.
class DebugInfo {
public:
    DebugInfo(const NativeModule& native, Text& out) : native_(native), out_(out) {}

    void begin();
    /// Comes after the function's code, which `write_bound` has bracketed.
    void describe(const MachineFunction& function, Type result);
    void finish();

    enum class Bound : char { Start = 'b', End = 'e' };
    /// Defines the label at one end of a function's code.
    void write_bound(Symbol function, Bound bound);

private:
    bool is_wanted() const { return native_.options.debug_lines; }
    void enter(std::string_view section);
    Text& label(std::string_view name);
    Text& label(Symbol function, Bound bound);
    void write_start_of(std::string_view section);
    void write_length(std::string_view section);
    void write_text(std::string_view text);

    const NativeModule& native_;
    Text& out_;
};

} // namespace qbecc
