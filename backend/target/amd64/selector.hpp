// Selection for x86-64. `select.cpp` has arithmetic, `memory.cpp` addresses and accesses, `vectors.cpp` vectors, and
// `conditions.cpp` all that sets or reads the flags.
#pragma once

#include <optional>

#include "codegen/emit/assembly.hpp"
#include "codegen/selector.hpp"
#include "support/bits.hpp"
#include "target/amd64/amd64.hpp"

namespace qbecc::amd64 {

class Amd64Selector final : public Selector {
public:
    using Selector::Selector;

private:
    /// base + (index << shift) + anchor + offset, before any register is asked for.
    struct Sum {
        Value base = none<Value>;
        Value index = none<Value>;
        Address address{.kind = Address::Kind::Registers};
        unsigned absorbed = 0; ///< instructions
    };

    void select(Value value) override;
    MachineInst recipe_for(const Inst& floating) override;
    bool is_free(Value conversion) override;

    Value current_{};

    /// The constant, if it fits an instruction's 32 bits.
    std::optional<int64_t> immediate(Value value) const {
        const Inst& inst = at(value);
        if (inst.op != Op::Constant || is_float(inst.type) || !fits_signed(inst.integer(), 32)) return std::nullopt;
        return inst.integer();
    }
    bool absorbs_whole_load(Value value) const { return absorbs_load(value) && at(value).width() == Width::Full; }
    MachineInst& emit_tied(uint8_t opcode, unsigned size, Register result, Register first,
                           Register second = no_register);

    Register emit_on_bits(uint8_t opcode, Register result, Register first, Register second);

    // Arithmetic.
    void select_binary(Value value, uint8_t opcode);
    void select_add(Value value);
    void select_and(Value value);
    void select_multiply(Value value);
    void select_shift(Value value, uint8_t opcode);
    void select_wide(Value value, uint8_t opcode, Register result);
    void select_negate(Value value);
    void select_conversion(Value value, uint8_t opcode);
    void select_extend(Value value, Value source, Width width);

    // Memory.
    bool add_offset(Sum& sum, int64_t offset) const;
    Value strip_offset(Sum& sum, Value value, unsigned shift) const;
    bool is_scaled(Value value) const;
    void split_sum(Sum& sum, Value value) const;
    Sum match_address(Value address, int32_t offset) const;
    void set_address(MachineInst& inst, const Sum& sum);
    void address_like(MachineInst& inst, Value access) {
        set_address(inst, match_address(at(access).args[0], at(access).offset()));
    }
    void set_source(MachineInst& inst, Value source);
    bool select_update(Value store, uint32_t uses_of_result);
    bool select_zero_pair(Value store);
    void select_store(Value store);
    void select_blit(Value blit);
    void select_thread_address(Value value);
    void select_switch(Value value);

    // Vectors.
    MachineInst& emit_packed(VectorForm form, Register result, Register first, Register second);
    Register emit_shuffle(Register result, Register source, int64_t words);
    void multiply_words(Register result, Register left, Register right);
    void select_repeat(Register result, Value scalar);
    void select_vector(Value value);

    // Flags.
    Condition set_flags(Value test);
    Condition compare_with_zero(Condition condition, Value value, bool may_load);
    Condition compare_integers(Condition condition, Value left, Value right, bool may_load);
    Condition compare_floats(const Inst& compare, bool may_load);
    bool compare_in_memory(Condition& condition, Value load, int64_t number);
    void test_for_zero(Value value, bool may_load);
    bool test_by_update(Value value);
    bool test_bit(Value value);
    bool select_with_carry(Value value);
    bool select_extreme(Value value);
    bool select_by_mask(Value value);
    void select_choice(Value value);
};

} // namespace qbecc::amd64
