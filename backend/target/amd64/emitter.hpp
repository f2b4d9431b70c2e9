// Assembly for x86-64, in AT&T syntax. `emit.cpp` has the instructions, `vectors.cpp` those on vectors, and `frame.cpp`
// prologues, calls and whatever else differs between systems. `windows.cpp` overrides most of the latter.
#pragma once

#include "codegen/emit/emitter.hpp"
#include "target/amd64/amd64.hpp"

namespace qbecc::amd64 {

class Amd64Emitter : public Emitter {
public:
    using Emitter::Emitter;

protected:
    void begin_function() override;
    void open_frame() override;
    void close_frame() override;
    void write(const MachineInst& inst) override;
    void write_branch(const MachineInst& inst, bool inverted, MachineBlock target) override;
    void write_jump(MachineBlock target) override;
    uint32_t estimate_size(const MachineInst& inst) const override;
    void end_unwinding() override;
    void note_label() override {
        flags_source_.opcode = no_opcode;
        is_scratch_zero_ = false;
    }

    // Operands.
    void mnemonic(std::string_view name, unsigned size);
    void float_mnemonic(std::string_view name, unsigned size);
    void operand(Register place, unsigned size);
    void memory(const MachineInst& inst);
    /// The name of the cell that holds a symbol's address.
    virtual void write_address_cell(const Address& address);
    /// A symbol, and then text that starts with a relocation's `@`.
    void write_modified(Symbol symbol, std::string_view modifier);
    void write_alias(size_t number);
    void define_aliases();
    void source(const MachineInst& inst, unsigned size);
    void frame_place(FrameObject object, int64_t offset);
    /// Ends an instruction with its destination.
    void finish(Register place, unsigned size);

    // Instructions.
    void write_move(Register to, Register from);
    void write_constant(const MachineInst& inst);
    bool write_as_lea(const MachineInst& inst);
    void write_tied(MachineInst inst);
    void write_conditional_move(const MachineInst& inst);
    void write_compare(const MachineInst& inst);
    void write_set(const MachineInst& inst);
    void write_unrelaxed_load(const MachineInst& inst);
    void write_extension(const MachineInst& inst);
    void write_conversion(const MachineInst& inst);
    void write_packed(MachineInst inst);
    void write_to_memory(const MachineInst& inst, std::string_view name);
    virtual void write_call(const MachineInst& inst);
    virtual void write_allocate(const MachineInst& inst);
    virtual void write_thread_address(const MachineInst& inst);
    bool flags_already_answer(const MachineInst& compare) const;
    void track_flags(const MachineInst& inst);

    static constexpr uint8_t no_opcode = UINT8_MAX;
    MachineInst flags_source_{.opcode = no_opcode}; ///< what last set the flags, while its registers stand
    bool are_flags_awaited_ = false;
    bool is_scratch_zero_ = false;

    Register vector_scratch_ = xmm(15); ///< never allocated
    std::vector<Symbol> aliased_;       ///< by the number of the alias
    RegisterSet pushed_ = 0;
    int64_t locals_size_ = 0; ///< with padding
    int64_t frame_size_ = 0;  ///< from the bottom of the locals to the first stack argument
    bool uses_red_zone_ = false;
};

} // namespace qbecc::amd64
