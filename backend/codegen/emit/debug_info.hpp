// The DWARF that leads a debugger to the line table, which the assembler makes from `.loc` directives.
//
// A module is one compilation unit, with an entry for each function: its name, its code, the type of its result and the
// calls that were inlined into it. Each function adds to the sections as it is written.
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
    void describe(const MachineFunction& function, Type result, std::span<const InlinedCall> runs);
    void finish(const Pool<Symbol, uint8_t>& is_written);

    enum class Bound : char { Start = 'b', End = 'e' };
    /// Defines the label at one end of a function's code.
    void write_bound(Symbol function, Bound bound);
    /// Defines the label at which the code passes into or out of an inlined call.
    void write_start_of_run(Symbol function, size_t run) { label(function, "r", run) << ":\n"; }

private:
    /// The code of one inlined call, as numbers of runs.
    struct Scope {
        std::vector<Extent> extents;
        std::vector<InlinedCall> children;
    };
    using Scopes = Pool<InlinedCall, Scope>;

    bool is_wanted() const { return native_.options.debug_lines; }
    void enter(std::string_view section);
    Text& label(std::string_view name);
    Text& label(Symbol function, Bound bound);
    Text& label(Symbol function, std::string_view kind, size_t number);
    void write_start_of(std::string_view section);
    void write_name_and_place(Symbol symbol, Location location);
    void write_place(Location location);
    void write_bounds(Symbol function);
    void write_ranges(Symbol function, const Scopes& scopes, size_t run_count);
    void write_origins(const MachineFunction& function, const Scopes& scopes);
    void write_call(const MachineFunction& function, const Scopes& scopes, InlinedCall call);
    template <class WriteLabel> void write_offset_of_ranges(WriteLabel write_label);
    void write_length(std::string_view section);
    void write_text(std::string_view text);

    const NativeModule& native_;
    Text& out_;
};

} // namespace qbecc
