// The steps from optimised IR to IR that a selector can take. They rewrite IR as IR, so all native targets share them.
#pragma once

#include "codegen/machine.hpp"

namespace qbecc {

/// Where a lowered operand or parameter goes.
struct LoweredPlace : ArgumentPlace {
    bool is_copy = false; ///< the value is the address of an aggregate, and the place is that of its bytes
};

/// What lowering leaves beside the function: a place for each scalar that crosses a call. Extents are in `places`.
struct LoweredCalls {
    struct Site {
        Extent arguments; ///< operand 1 onwards
        Extent results;   ///< the call's own value if it has one, else its `CallResult`s
    };
    std::vector<LoweredPlace> places;
    Pool<Value, uint32_t> site_numbers;
    std::vector<Site> sites;
    Extent parameters;
    Extent results; ///< the operands of each `Return`
    uint64_t outgoing_size = 0;

    /// The layout of the function's own parameters, which `vastart` continues.
    CallLayout own_layout;
    CallLayout scratch_layout;

    std::span<const LoweredPlace> at(Extent extent) const { return {places.data() + extent.start, extent.count}; }
    const Site& site_of(Value call) const { return sites[site_numbers[call]]; }
};

/// Puts instructions one after another, in front of a fixed one.
class Inserter {
public:
    Inserter(Function& function, Value position) : function_(function), position_(position) {}

    Value add(Inst inst) { return function_.insert_before(position_, inst); }
    Value apply(Op op, Value left, Value right) { return add(Inst::make(op, function_.type_of(left), left, right)); }
    Value convert(Op op, Type type, Value value) { return add(Inst::make(op, type, value)); }
    Value select(Value test, Value yes, Value no) {
        return add(Inst::make(Op::Select, function_.type_of(yes), test, yes, no));
    }
    Value word(int64_t number) { return function_.constant(Type::Word, number); }
    Value plus(Value value, int64_t number) {
        return number == 0 ? value : apply(Op::Add, value, function_.constant(function_.type_of(value), number));
    }
    Value load(Type type, Value address, int32_t offset) { return add(Inst::load(type, Width::Full, address, offset)); }
    void store(Value value, Value address, int32_t offset) {
        add(Inst::store(function_.type_of(value), Width::Full, address, value, offset));
    }

private:
    Function& function_;
    Value position_;
};

struct CallRules {
    const Module& module;
    const Convention& convention;
    const AggregateShapes& shapes;
};

/// Makes every parameter, argument and result a scalar with a place. Returns whether it opened any aggregate, which
/// leaves work for the optimiser.
bool lower_calls(Function& function, const CallRules& rules, LoweredCalls& calls, Arena& scratch);

/// A new slot at a fixed place among the stack arguments.
Value pinned_slot(Function& function, Frame& frame, FrameObject::Area area, int64_t offset);

/// Expands `vastart` and `vaarg`.
class VariadicLowering {
public:
    VariadicLowering(Function& function, const Convention& convention, LoweredCalls& calls, Frame& frame)
        : function_(function), convention_(convention), list_(convention.variadic), calls_(calls), frame_(frame) {}
    void lower_start(Value start);
    void lower_argument(Value argument);

private:
    void save_registers();
    void save(Register physical, int32_t offset);

    Function& function_;
    const Convention& convention_;
    const VariadicList& list_;
    LoweredCalls& calls_;
    Frame& frame_;
    Value saved_registers_ = none<Value>;
};

/// Expands what no selector handles: stack arguments, variadic lists, long copies, over-aligned slots and conversions
/// that the machine lacks. Each use of a thread-local address gets its own `Copy` of it, for the selector to compute.
void legalise(Function& function, const NativeModule& native, LoweredCalls& calls, Frame& frame);

/// Reshapes blocks for the allocator's sake: see `prepare.cpp`.
void prepare_for_selection(Function& function, PassContext& context);
bool sink_instructions(Function& function, PassContext& context);

} // namespace qbecc
