// Variadic functions. The argument registers that the named parameters left become parameters too, and are stored at
// the entry; `vaarg` then chooses between that area and the stack without a branch.
#include "codegen/lower/lower.hpp"
#include "support/bits.hpp"

namespace qbecc {

void VariadicLowering::save(Register physical, int32_t offset) {
    Type type = is_float(physical) ? Type::Double : Type::Long;
    Value parameter =
        function_.create(Inst::numbered(Op::Parameter, type, calls_.parameters.count++), function_.location);
    function_.prepend(Function::entry, parameter);
    calls_.places.push_back({{physical}});
    Inserter(function_, function_.first_after_phis(Function::entry)).store(parameter, saved_registers_, offset);
}

void VariadicLowering::save_registers() {
    // The places of the parameters move to the end, where they can grow.
    Extent named = calls_.parameters;
    calls_.parameters.start = static_cast<uint32_t>(calls_.places.size());
    for (uint32_t i = 0; i < named.count; ++i) calls_.places.push_back(calls_.places[named.start + i]);

    const CallLayout& layout = calls_.own_layout;
    std::span<const Register> integers = convention_.integer_arguments;
    if (list_.counters.empty()) {
        bool has_spare = list_.uses_registers && layout.integer_count < integers.size();
        int64_t first = has_spare ? list_.register_home + 8 * static_cast<int64_t>(layout.integer_count)
                                  : static_cast<int64_t>(align_up(layout.stack_size, 8));
        saved_registers_ = pinned_slot(function_, frame_, FrameObject::Area::Incoming, first);
        if (first < 0) frame_.incoming_extension = align_up(static_cast<uint32_t>(-first), 16);
        for (unsigned i = layout.integer_count; has_spare && i < integers.size(); ++i)
            save(integers[i], static_cast<int32_t>(8 * (i - layout.integer_count)));
        return;
    }
    const VariadicList::Counter& last = list_.counters.back();
    saved_registers_ = function_.slot_address(
        function_.slots.add({static_cast<uint32_t>(last.base + last.limit), 16, function_.location}));
    auto save_from = [&](unsigned taken, std::span<const Register> registers, const VariadicList::Counter& counter) {
        for (unsigned i = taken; i < registers.size(); ++i)
            save(registers[i], counter.base + counter.first + static_cast<int32_t>(i) * counter.stride);
    };
    save_from(layout.integer_count, integers, list_.counters[0]);
    save_from(layout.float_count, convention_.float_arguments, list_.counters[1]);
}

void VariadicLowering::lower_start(Value start) {
    if (saved_registers_ == none<Value>) save_registers();
    Value list = function_[start].args[0];
    Inserter at(function_, start);
    const CallLayout& layout = calls_.own_layout;
    if (list_.counters.empty()) {
        at.store(saved_registers_, list, list_.stack_field);
    } else {
        auto stack = static_cast<int64_t>(align_up(layout.stack_size, 8));
        at.store(pinned_slot(function_, frame_, FrameObject::Area::Incoming, stack), list, list_.stack_field);
        auto start_counter = [&](const VariadicList::Counter& counter, int64_t taken) {
            at.store(at.word(counter.first + taken * counter.stride), list, counter.counter_field);
            at.store(at.plus(saved_registers_, counter.base), list, counter.base_field);
        };
        start_counter(list_.counters[0], layout.integer_count);
        start_counter(list_.counters[1], layout.float_count);
    }
    function_.remove(start);
}

void VariadicLowering::lower_argument(Value argument) {
    Type type = function_.type_of(argument);
    Value list = function_[argument].args[0];
    Inserter at(function_, argument);
    Value address = at.load(Type::Long, list, list_.stack_field);
    Value next = at.plus(address, 8);
    if (!list_.counters.empty()) {
        const VariadicList::Counter& counter = list_.counters[is_float(type) ? 1 : 0];
        Value count = at.load(Type::Word, list, counter.counter_field);
        Value is_saved = at.add(Inst::compare(Condition::Less, count, at.word(counter.limit)));
        Value base = at.load(Type::Long, list, counter.base_field);
        Value saved = at.apply(Op::Add, base, at.add(Inst::extend(Type::Long, Width::Signed32, count)));
        at.store(at.select(is_saved, at.plus(count, counter.stride), count), list, counter.counter_field);
        next = at.select(is_saved, address, next);
        address = at.select(is_saved, saved, address);
    }
    at.store(next, list, list_.stack_field);
    function_[argument] = Inst::load(type, Width::Full, address);
}

} // namespace qbecc
