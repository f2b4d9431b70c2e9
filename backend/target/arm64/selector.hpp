// Selection for AArch64. `select.cpp` has arithmetic, `bits.cpp` logic, shifts and bit fields, `memory.cpp` addresses
// and accesses, `vectors.cpp` vectors, and `conditions.cpp` branches and all that sets or reads the flags.
//
// Every operation on words clears the upper half of its register.
#pragma once

#include <optional>

#include "codegen/emit/assembly.hpp"
#include "codegen/selector.hpp"
#include "target/arm64/arm64.hpp"
#include "target/arm64/immediates.hpp"

namespace qbecc::arm64 {

class Arm64Selector final : public Selector {
public:
    using Selector::Selector;

private:
    /// A value as an instruction's source: another value, and what the instruction does to that first.
    struct Source {
        Value value;
        Modifier modifier = Modifier::None;
        unsigned amount = 0;
        bool is_modified() const { return modifier != Modifier::None; }
    };
    /// The modifiers that an instruction takes, beyond the three shifts.
    enum class Takes : uint8_t { Shifts, Extensions, Rotation };
    /// `width` bits of `source`, on their way from or to `position`. A width of zero is no match.
    struct BitField {
        Value source = none<Value>;
        unsigned width = 0;
        unsigned position = 0;
        bool is_signed = false;
        explicit operator bool() const { return width != 0; }
    };

    void begin_function(Arena& /*scratch*/) override { anchor_count_ = 0; }
    void select(Value value) override;
    MachineInst recipe_for(const Inst& floating) override;
    bool is_free(Value conversion) override;

    bool is_constant(Value value) const { return at(value).op == Op::Constant; }
    bool equals(Value value, int64_t number) const { return is_constant(value) && at(value).integer() == number; }
    bool is_inversion(Value value) const { return absorbs(value, Op::Xor) && equals(at(value).args[1], -1); }
    /// The count, if the value is such a shift by a constant.
    std::optional<unsigned> shift_count(Value value, Op op) const {
        const Inst& inst = at(value);
        if (inst.op != op || !is_constant(inst.args[1])) return std::nullopt;
        return at(inst.args[1]).bits() & (bit_count(inst.type) - 1);
    }
    std::optional<unsigned> absorbed_shift(Value value, Op op) const {
        return absorbs(value, op) ? shift_count(value, op) : std::nullopt;
    }
    /// Only for an integer operand where the number 31 does not mean the stack pointer.
    Register register_or_zero(Value value) { return equals(value, 0) ? zero_register : (*this)(value); }
    /// An instruction that gives the value, at its size.
    MachineInst& define(uint8_t opcode, Value value, Register first = no_register, Register second = no_register,
                        Register third = no_register) {
        return emit(opcode, size_of(at(value).type), (*this)(value), first, second, third);
    }

    // Arithmetic.
    Source match_extension(Value value) const;
    Source match_source(Value value, Takes takes) const;
    void set_source(MachineInst& inst, const Source& source);
    void select_binary(Value value, uint8_t opcode);
    void select_unary(Value value, uint8_t opcode, const Source& source);
    void select_sum(Value value, bool subtracts);
    bool absorbs_product(Value value) const;
    void emit_product(Value value, Value product, uint8_t form, Register addend);
    void select_multiply(Value value);
    void select_remainder(Value value, uint8_t divide);
    void select_conversion(Value value, uint8_t opcode);
    void select_vector(Value value);

    // Logic, shifts and bit fields.
    BitField low_field(Value value) const;
    BitField placed_field(Value value) const;
    void emit_field(uint8_t opcode, unsigned size, Value value, const BitField& field);
    bool select_extraction(Value value);
    bool select_placement(Value value);
    bool select_combination(Value value, Value first, Value second);
    void emit_logical(uint8_t opcode, Register result, const Inst& inst);
    void select_logical(Value value, uint8_t opcode);
    void select_shift(Value value, uint8_t opcode);
    void select_extend(Value value);

    // Memory.
    Register anchored(uint8_t opcode, Value anchor, int64_t offset);
    bool set_paged_address(MachineInst& inst, Value symbol, int64_t offset, unsigned size);
    Source match_index(Value value, unsigned size) const;
    bool set_indexed_address(MachineInst& inst, Value sum, int64_t offset, unsigned size);
    void set_address(MachineInst& inst, Value address, int64_t offset, unsigned size);
    void address_like(MachineInst& inst, Value access, unsigned size);
    void select_load(Value value, Value load, Width width);
    void select_store(Value store);
    void select_blit(Value blit);
    void select_thread_address(Value value);
    void select_switch(Value value);

    // Flags and branches.
    bool is_chain(Value test, unsigned depth = 0) const;
    Code set_flags(Value test);
    Code compare(const Inst& inst);
    Code compare_chain(const Inst& inst);
    void test_for_zero(Value value);
    void select_condition(Value value);
    bool select_count(Value value, Value counter, Value test);
    void select_choice(Value value);
    bool select_bit_branch(Value value, Code code);
    void select_branch(Value test);

    std::array<Register, 32> anchors_{}; ///< the latest that `anchored` made, in a ring
    size_t anchor_count_ = 0;
};

} // namespace qbecc::arm64
