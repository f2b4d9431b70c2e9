// Allocated machine code to assembly text: what every target's emitter builds on.
//
// This class writes the labels, the jumps between blocks, line numbers, unwind state, jump tables and literals. A
// target writes single instructions, and its prologue and epilogue.
#pragma once

#include "codegen/emit/assembly.hpp"
#include "codegen/machine.hpp"

namespace qbecc {

class Emitter {
public:
    explicit Emitter(const NativeModule& native) : native_(native) {}
    virtual ~Emitter() = default;

    void run(const MachineFunction& function, Text& out, Arena& scratch);
    /// The last function's text as runs, each from one inlined call or from none. `DebugInfo` has a label for each.
    std::span<const InlinedCall> runs() const { return runs_; }

protected:
    /// The open frame as an unwinder sees it. Registers have their DWARF numbers, and offsets are from the canonical
    /// frame address: the stack pointer before the call.
    struct Unwinding {
        struct Save {
            unsigned number;
            int64_t offset;
        };
        unsigned stack_pointer = 0;
        int64_t offset_at_entry = 0;
        unsigned base = 0; ///< the stack pointer or the frame pointer
        int64_t offset = 0;
        std::vector<Save> saves;

        bool is_trivial() const { return base == stack_pointer && offset == offset_at_entry && saves.empty(); }
    };

    /// Works out the frame of a new function and fills in `unwinding_`. Writes nothing.
    virtual void begin_function() = 0;
    /// The prologue, which leaves the unwind state as `unwinding_` has it.
    virtual void open_frame() = 0;
    /// The epilogue, before a `Return` or `TailCall`. The unwind state that it changes is put back afterwards.
    virtual void close_frame() = 0;
    /// Any instruction but a two-way branch. A `Remake` arrives as its recipe, with the result filled in.
    virtual void write(const MachineInst& inst) = 0;
    /// The last instruction of a block with two successors. If `inverted`, it is taken when its condition fails.
    virtual void write_branch(const MachineInst& inst, bool inverted, MachineBlock target) = 0;
    virtual void write_jump(MachineBlock target) = 0;
    /// About how many bytes an instruction takes.
    virtual uint32_t estimate_size(const MachineInst& /*inst*/) const { return 4; }
    /// Control may arrive here from elsewhere than the instruction above.
    virtual void note_label() {}
    /// These two bracket the function's instructions. By default they bracket its DWARF unwind entry.
    virtual void begin_unwinding() { text() << ".cfi_startproc\n"; }
    virtual void end_unwinding() { text() << ".cfi_endproc\n"; }

    Text& text() const { return *out_; }
    const MachineFunction& function() const { return *function_; }
    const Frame& frame() const { return function_->frame; }
    bool uses_dwarf() const { return native_.machine.format.kind != ObjectFormat::Kind::Coff; }

    void write_label(MachineBlock block) { text() << label_start_.view() << raw(block); }
    /// The name of a symbol, literal or table, without the offset.
    void write_anchor(const Address& address);
    /// Nothing for zero, else the number with its sign.
    void write_offset(int64_t offset) {
        if (offset > 0) text() << '+';
        if (offset != 0) text() << offset;
    }
    /// An upper bound on the number of `MachineInst`s, jumps, prologues and epilogues between here and a block.
    uint32_t distance_to(MachineBlock block) const;

    void describe_base(unsigned number, int64_t offset);
    void describe_offset(int64_t offset);
    void describe_saves();
    /// The state at the function's entry, with nothing saved.
    void describe_closed_frame();

    const NativeModule& native_;
    Unwinding unwinding_;

private:
    struct BlockFacts {
        uint32_t position = 0; ///< counted as `distance_to` counts
        float repeats = 0;     ///< the frequency of the jumps back to it
        bool has_label = false;
    };
    /// How a block reaches its successors.
    struct Exit {
        MachineBlock branch_target = none<MachineBlock>;
        bool is_inverted = false;
        MachineBlock jump_target = none<MachineBlock>;
    };

    Exit exit_of(size_t layout_position) const;
    void survey(Arena& scratch);
    void align_loop(size_t layout_position);
    void write_block(size_t layout_position);
    void write_line(Location location);
    void write_instruction(const MachineInst& inst, const MachineBlockInfo& block);
    void describe_frame(bool is_open);
    void write_constants();

    const MachineFunction* function_ = nullptr;
    Text* out_ = nullptr;
    Text label_start_;
    Table<MachineBlock, BlockFacts> facts_;
    MachineBlock block_{};
    DebugPosition line_;
    std::vector<InlinedCall> runs_;
    bool is_described_open_ = false;
};

} // namespace qbecc
