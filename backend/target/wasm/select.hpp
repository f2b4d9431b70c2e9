// Turns one legalised function into code. `select.cpp` has the frame and the control flow, and `expressions.cpp` the
// rest.
#pragma once

#include "target/wasm/code.hpp"
#include "target/wasm/legalise.hpp"
#include "target/wasm/values.hpp"

namespace qbecc::wasm {

class Selector {
public:
    Selector(const Function& function, const Module& module, const LoweredCalls& calls, const Loops& loops,
             Arena& scratch);
    Body run();

private:
    static constexpr uint32_t nothing = UINT32_MAX;
    /// Those past this live in the frame. The few that are left over serve as spares.
    static constexpr uint32_t most_value_locals = engine_limit::locals - 16;

    // The frame.
    FunctionType type_for(Extent parameters, Extent results, Location where) const;
    void assign_locals();
    void lay_out_frame();
    void open_frame();
    void close_frame();
    void allocate(Value size);
    uint32_t spare(Type type);
    void get_local(uint32_t local);
    void set_local(uint32_t local);

    // Control.
    void write_step(uint32_t number);
    void write_statement(Value value);
    void write_branch(Block block, Value condition);
    void write_switch(Block block, Value jump);
    void write_dispatch();
    void write_return(Value ret);
    template <class Index> void write_table(std::span<const uint32_t> labels, Index push_index);
    bool needs_copy(Value phi, Edge edge) const;
    bool is_bare(Edge edge) const;
    void copy_along(Edge edge);
    void follow(Edge edge, bool may_fall);
    uint32_t& scope_for(Structure::Route route) const { return scope_depths_[2 * route.step + route.is_backward]; }
    uint32_t label_for(Structure::Route route) const { return depth_ - scope_for(route); }
    void open(Opcode scope);
    void close();

    // Expressions.
    void push(Value value, Type type);
    void push_floating(const Inst& inst, Type type, int64_t distance = 0);
    void push_condition(Value value, bool is_negated);
    uint32_t push_address(Value address, int32_t offset);
    void compute(Value value);
    void compute_arithmetic(const Inst& inst);
    void compute_comparison(Condition condition, Value left, Value right);
    void compute_extension(const Inst& inst);
    void compute_conversion(const Inst& inst);
    void compute_call(Value call);
    void receive_results(Value call);

    const Function& function_;
    const Module& module_;
    const LoweredCalls& calls_;
    Arena& scratch_;
    Structure structure_;
    Values values_;
    Body body_;

    Table<Slot, uint32_t> slot_offsets_;
    uint32_t frame_size_ = 0;
    uint32_t frame_alignment_ = stack_alignment;
    uint32_t frame_local_ = nothing;
    uint32_t old_stack_local_ = nothing; ///< where the frame does not tell the stack pointer at the entry
    uint32_t entry_local_ = nothing;     ///< tells a dispatch where to go
    bool moves_stack_ = false;
    std::array<uint32_t, 5> spares_{nothing, nothing, nothing, nothing, nothing};

    uint32_t step_ = 0;
    uint32_t depth_ = 0;
    List<uint32_t> scope_depths_;
    List<Value> copied_phis_;
    List<uint32_t> written_by_edge_; ///< for each local, the latest edge to copy into it
    uint32_t edge_count_ = 0;
};

} // namespace qbecc::wasm
