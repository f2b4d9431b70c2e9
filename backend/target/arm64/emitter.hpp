// Assembly for AArch64. `emit.cpp` has the instructions, `vectors.cpp` those on vectors, `accesses.cpp` loads, stores
// and addresses, and `frame.cpp` prologues and epilogues.
#pragma once

#include "codegen/emit/emitter.hpp"
#include "target/arm64/arm64.hpp"
#include "target/arm64/immediates.hpp"

namespace qbecc::arm64 {

class Arm64Emitter final : public Emitter {
public:
    using Emitter::Emitter;

private:
    /// A register, or the stack pointer, plus a number.
    struct Place {
        Register base;
        int64_t offset = 0;
        bool operator==(const Place&) const = default;
    };
    /// What a load or store does with its register.
    struct Transfer {
        bool is_store;
        Register data;
        unsigned size;            ///< in memory
        unsigned signed_size = 0; ///< that a load extends its sign to, if it does
    };
    /// An access that is still the last instruction, and may yet become a pair or take in a change to its base.
    struct OpenAccess {
        Transfer transfer;
        Place place;
        size_t text_start;
        size_t text_end;
    };
    /// How an instruction names a symbol, literal or table, in the two object formats.
    enum class Part : uint8_t { Page, Low, TablePage, TableLow, ThreadPage, ThreadLow };

    void begin_function() override;
    void open_frame() override;
    void close_frame() override;
    void write(const MachineInst& inst) override;
    void write_branch(const MachineInst& inst, bool inverted, MachineBlock target) override;
    void write_jump(MachineBlock target) override;
    void note_label() override {
        last_compare_.opcode = Common::Halt;
        is_access_open_ = false;
        in_scratch_ = {no_register};
    }
    bool is_apple() const { return native_.machine.format.kind == ObjectFormat::Kind::MachO; }

    // Instructions.
    void operand(Register physical, unsigned size);
    void base(Register physical);
    void modifier(Modifier which, int64_t amount);
    void source(const MachineInst& inst);
    void write_instruction(const MachineInst& inst);
    void write_by_form(const MachineInst& inst);
    void write_move(Register to, Register from);
    void write_integer(Register result, uint64_t bits);
    void write_float(const MachineInst& inst);
    void write_extension(const MachineInst& inst);
    void write_packed(const MachineInst& inst);
    void write_call(const MachineInst& inst);
    bool repeats_compare(const MachineInst& inst);

    // Addresses and accesses.
    void part(Part which, const Address& address);
    void write_page(Register result, Part which, const Address& address);
    void write_sum(Register result, Place place);
    void write_address(const MachineInst& inst);
    void write_thread_address(const MachineInst& inst);
    void begin_access(const Transfer& transfer, Register second = no_register);
    void end_access(Place place);
    void write_access(const Transfer& transfer, Place place, bool may_combine = true);
    void write_access(const MachineInst& inst);
    template <class Writer> void rewrite_open_access(Writer writer);
    bool pair_with_open_access(const Transfer& transfer, Place place);
    bool step_open_access(const MachineInst& inst);

    // The frame.
    Place place_of(FrameObject object, int64_t offset = 0) const;
    Place place_of_spill(Register name) const {
        return place_of({FrameObject::Area::Local, function().spill_offsets[name]});
    }
    void write_allocate(const MachineInst& inst);

    /// One or two registers that the prologue saves with one instruction.
    struct Save {
        Register low;
        Register high;
        int64_t offset; ///< from the bottom of the saved registers
    };
    std::vector<Save> saves_; ///< from the top down
    int64_t saves_size_ = 0;
    int64_t locals_size_ = 0;
    bool has_record_ = false;

    MachineInst last_compare_;      ///< what the flags hold, while its inputs stand
    Place in_scratch_{no_register}; ///< what the last distant access left in the scratch register
    OpenAccess open_access_{};
    bool is_access_open_ = false;
};

} // namespace qbecc::arm64
