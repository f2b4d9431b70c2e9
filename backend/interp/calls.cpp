// Calls, returns and variadic arguments.
//
// IL never compares a call with its callee, and a program may rely on what a C ABI then does. Where the two disagree,
// values travel as on such a machine with registers to spare: in order, integers in one queue and floats in another,
// and an aggregate a long at a time. What the callee finds no value for is zero.
#include <algorithm>
#include <cstring>

#include "interp/machine.hpp"

namespace qbecc::interp {
namespace {

/// What `vastart` writes: one long, so it fits the `va_list` of every target, and may be copied.
struct ArgumentList {
    std::array<uint16_t, 2> taken;
    uint32_t serial; ///< of the object that holds the arguments: two counts, the integers, the floats
};
static_assert(sizeof(ArgumentList) == 8);
using ArgumentCounts = std::array<uint32_t, 2>;

bool is_float_at(const Passing& aggregate, uint64_t offset) {
    return offset < 16 && (aggregate.float_longs >> offset / 8 & 1) != 0;
}

uint64_t fitted(const Passing& passing, uint64_t bits) { return extend_bits(passing.type, passing.width, bits); }

} // namespace

void Machine::push_frame(const Routine& routine, const Step* call) {
    Stack::Mark mark = stack_.mark();
    uint64_t size = routine.register_count * sizeof(uint64_t);
    auto* registers = reinterpret_cast<uint64_t*>(stack_.allocate(size));
    if (!registers) fail_stack(size);
    std::ranges::copy(routine.initial_registers, registers);
    frames_.push_back({&routine, call, registers, mark, slots_.size()});
    registers_ = registers;
}

void Machine::pop_frame(Location where) {
    const Frame& frame = frames_.back();
    for (; slots_.size() > frame.slot_count; slots_.pop_back()) objects_.end(slots_.back(), where);
    stack_.release(frame.stack_mark);
    frames_.pop_back();
}

uint64_t Machine::allocate_slot(uint64_t size, uint32_t alignment, Location location, ObjectKind kind) {
    std::byte* bytes = stack_.allocate(size);
    if (!bytes) fail_stack(size);
    slots_.push_back(objects_.create(bytes, size, alignment, {kind, frames_.back().routine->symbol, location}));
    return slots_.back();
}

const Routine& Machine::callee_at(uint64_t address) {
    const Object* object = objects_.around(address);
    if (!object || object->address != address || object->origin.kind != ObjectKind::Function) fail_call(address);
    return routine_of(object->origin.symbol);
}

/// Until the callee's first step, `step_` is the call, and a fault is reported there.
const Step* Machine::call(const Step* step) {
    reach(step);
    const uint64_t* from = registers_;
    const Interface& call = frames_.back().routine->calls[step->number];
    const Routine& callee = callee_at(from[step->first]);
    if (callee.service != Service::None) {
        serve(callee, call);
        return step + 1;
    }
    push_frame(callee, step);
    if (call.shape == callee.interface.shape && call.shape != Interface::irregular)
        pass_directly(call, from, callee.interface);
    else
        pass_by_class(call, from, callee);
    for (const auto& [address, slot] : callee.slots)
        registers_[address] = allocate_slot(slot.size, slot.alignment, slot.location);
    return callee.steps.data();
}

void Machine::pass_directly(const Interface& call, const uint64_t* from, const Interface& callee) {
    const Argument* argument = call.arguments.data();
    for (const Argument& parameter : callee.arguments) {
        uint64_t value = from[argument++->where];
        if (parameter.passing.is_aggregate) {
            uint64_t own_copy = allocate_slot(parameter.passing.size, 16, parameter.location);
            copy(own_copy, value, parameter.passing.size);
            value = own_copy;
        }
        registers_[parameter.where] = value;
    }
}

void Machine::pass_by_class(const Interface& call, const uint64_t* from, const Routine& callee) {
    clear_transit();
    for (const Argument& argument : call.arguments) send(argument.passing, from[argument.where]);
    for (const auto& [passing, where, location] : callee.interface.arguments)
        registers_[where] = receive(passing, passing.is_aggregate ? allocate_slot(passing.size, 16, location) : 0);
    if (callee.is_variadic) keep_variadic_arguments();
}

const Step* Machine::leave(const Step* step) {
    reach(step);
    const Frame& frame = frames_.back();
    const Frame& caller = frames_[frames_.size() - 2];
    const Step* call = frame.call;
    const Passing& given = frame.routine->interface.result.passing;
    const auto& [wanted, where, location] = caller.routine->calls[call->number].result;
    uint64_t value = registers_[step->first];
    bool has_value = step->first != discard_register;

    if (has_value && given == wanted) {
        if (given.is_aggregate)
            copy(caller.registers[where], value, given.size);
        else
            caller.registers[where] = given.width == Width::Full ? value : fitted(given, value);
    } else if (wanted.type != Type::None) {
        clear_transit();
        if (has_value) send(given, value);
        caller.registers[where] = receive(wanted, caller.registers[where]);
    }
    registers_ = caller.registers;
    pop_frame(step->location);
    return call + 1;
}

void Machine::clear_transit() {
    for (std::vector<uint64_t>& queue : transit_.longs) queue.clear();
    transit_.taken = {};
    transit_.environment = 0;
}

void Machine::send(const Passing& passing, uint64_t value) {
    if (passing.is_environment) {
        transit_.environment = value;
    } else if (!passing.is_aggregate) {
        transit_.longs[is_float(passing.type)].push_back(fitted(passing, value));
    } else {
        std::span<const std::byte> bytes = readable(value, passing.size);
        if (transit_.longs[0].size() * 8 + bytes.size() > stack_.mark().room) fail_stack(bytes.size());
        for (size_t offset = 0; offset < bytes.size(); offset += 8) {
            uint64_t& piece = transit_.longs[is_float_at(passing, offset)].emplace_back();
            std::memcpy(&piece, &bytes[offset], std::min<size_t>(8, bytes.size() - offset));
        }
    }
}

uint64_t Machine::take(bool is_float) {
    size_t& taken = transit_.taken[is_float];
    return taken < transit_.longs[is_float].size() ? transit_.longs[is_float][taken++] : 0;
}

uint64_t Machine::receive(const Passing& passing, uint64_t address) {
    if (passing.is_environment) return transit_.environment;
    if (!passing.is_aggregate) return fitted(passing, take(is_float(passing.type)));
    std::span<std::byte> bytes = writable(address, passing.size);
    for (size_t offset = 0; offset < bytes.size(); offset += 8) {
        uint64_t piece = take(is_float_at(passing, offset));
        std::memcpy(&bytes[offset], &piece, std::min<size_t>(8, bytes.size() - offset));
    }
    return address;
}

void Machine::keep_variadic_arguments() {
    ArgumentCounts counts;
    for (size_t kind : {0, 1}) counts[kind] = transit_.longs[kind].size() - transit_.taken[kind];
    if (std::max(counts[0], counts[1]) > UINT16_MAX)
        fail(Fault::Kind::MemoryLimit, "the interpreter passes at most 65535 variadic arguments");
    uint64_t size = sizeof counts + uint64_t{8} * (counts[0] + counts[1]);
    uint64_t address = allocate_slot(size, 16, step_->location, ObjectKind::Arguments);
    std::byte* cursor = std::ranges::copy(std::as_bytes(std::span(counts)), writable(address, size).data()).out;
    for (size_t kind : {0, 1})
        cursor = std::ranges::copy(std::as_bytes(std::span(transit_.longs[kind]).last(counts[kind])), cursor).out;
    objects_.make_constant(address);
    frames_.back().variadic_arguments = address;
}

void Machine::start_arguments(uint64_t list) {
    ArgumentList start{{}, static_cast<uint32_t>(frames_.back().variadic_arguments >> 32)};
    std::memcpy(writable(list, sizeof start).data(), &start, sizeof start);
}

uint64_t Machine::next_argument(uint64_t list, bool is_float) {
    ArgumentList state;
    std::byte* stored = writable(list, sizeof state).data();
    std::memcpy(&state, stored, sizeof state);
    uint64_t range = uint64_t{state.serial} << 32;
    const Object* arguments = objects_.around(range);
    if (!arguments || arguments->origin.kind != ObjectKind::Arguments) {
        if (auto ended = identify(range); ended && ended->origin.kind == ObjectKind::Arguments)
            fail(Fault::Kind::UseAfterReturn, "use after return: vaarg on the list of a call that is over",
                 describe(*ended));
        fail(Fault::Kind::InvalidAddress, "vaarg on a list that vastart did not fill");
    }
    ArgumentCounts counts;
    std::memcpy(&counts, arguments->bytes, sizeof counts);
    uint32_t position = state.taken[is_float]++;
    if (position >= counts[is_float])
        fail(Fault::Kind::MissingArgument,
             std::string("missing argument: the call passed no further ") + (is_float ? "float" : "integer") +
                 " for vaarg",
             describe(*identify(range)));
    std::memcpy(stored, &state, sizeof state);
    uint64_t value;
    std::memcpy(&value, arguments->bytes + sizeof counts + size_t{8} * (is_float * counts[0] + position), sizeof value);
    return value;
}

} // namespace qbecc::interp
