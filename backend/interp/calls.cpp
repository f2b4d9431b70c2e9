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

/// For two ends of one shape.
bool is_plain(const Interface& call, const Interface& callee) {
    const Passing& wanted = call.result.passing;
    bool is_whole = wanted == callee.result.passing && !wanted.is_aggregate && wanted.width == Width::Full;
    return (is_whole || wanted.type == Type::None) &&
           std::ranges::none_of(call.arguments, [](const Argument& one) { return one.passing.is_aggregate; });
}

} // namespace

void Machine::push_frame(const Routine& routine, const Step* call) {
    uint64_t room = stack_.room();
    uint64_t size = routine.register_count * sizeof(uint64_t);
    auto* registers = reinterpret_cast<uint64_t*>(stack_.allocate(size));
    if (!registers) fail_stack(size);
    std::ranges::copy(routine.initial_registers, registers);
    // Field by field: copying a frame that was just built would stall on the stores that built it.
    Frame& frame = frames_.emplace_back();
    frame.routine = &routine;
    frame.call = call;
    frame.registers = registers;
    frame.stack_room = room;
    frame.slot_count = slots_.size();
    registers_ = registers;
}

void Machine::pop_frame(Location where) {
    const Frame& frame = frames_.back();
    for (; slots_.size() > frame.slot_count; slots_.pop_back()) objects_.end(slots_.back(), where);
    stack_.release(reinterpret_cast<std::byte*>(frame.registers), frame.stack_room);
    frames_.pop_back();
}

[[gnu::flatten]] uint64_t Machine::allocate_slot(uint64_t size, uint32_t alignment, Location location,
                                                 ObjectKind kind) {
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

// Until the callee's first step, `step_` is the call, and a fault is reported there.
[[gnu::flatten]] const Step* Machine::call(const Step* step, uint64_t* registers, Machine& machine) {
    machine.reach(step);
    const CallSite& call = machine.frames_.back().routine->calls[step->number];
    const Routine* callee = call.plain_callee;
    if (callee == nullptr || call.plain_address != registers[step->first]) {
        const Step* next = machine.call_in_general(call);
        return machine.transfer(next, machine.registers_);
    }
    machine.push_frame(*callee, step);
    machine.frames_.back().plain_result = registers + call.result.where;
    uint64_t* parameters = machine.registers_;
    const Argument* argument = call.arguments.data();
    for (const Argument& parameter : callee->interface.arguments)
        parameters[parameter.where] = registers[argument++->where];
    if (!callee->slots.empty()) machine.open_slots(*callee);
    return machine.transfer(callee->steps.data(), parameters);
}

[[gnu::noinline]] const Step* Machine::call_in_general(const CallSite& call) {
    const uint64_t* from = registers_;
    const Step* step = step_;
    const Routine& callee = callee_at(from[step->first]);
    if (callee.service != Service::None) {
        serve(callee, call);
        return step + 1;
    }
    push_frame(callee, step);
    open_slots(callee);
    if (call.shape != callee.interface.shape || call.shape == Interface::irregular) {
        pass_by_class(call, from, callee);
        return callee.steps.data();
    }
    pass_directly(call, from, callee.interface);
    if (is_plain(call, callee.interface)) {
        call.plain_address = from[step->first];
        call.plain_callee = &callee;
    }
    return callee.steps.data();
}

[[gnu::noinline]] void Machine::open_slots(const Routine& callee) {
    uint64_t shared = callee.shared_size == 0 ? 0 : allocate_slot(callee.shared_size, 16, none<Location>);
    frames_.back().shared_slots = shared;
    for (const auto& [address, offset, slot] : callee.slots)
        registers_[address] =
            offset != unshared ? shared + offset : allocate_slot(slot.size, slot.alignment, slot.location);
}

/// Where the callee's own copy of an aggregate goes.
uint64_t Machine::place_parameter(const Argument& parameter) {
    if (parameter.shared_offset != unshared) return frames_.back().shared_slots + parameter.shared_offset;
    return allocate_slot(parameter.passing.size, 16, parameter.location);
}

void Machine::pass_directly(const Interface& call, const uint64_t* from, const Interface& callee) {
    const Argument* argument = call.arguments.data();
    for (const Argument& parameter : callee.arguments) {
        uint64_t value = from[argument++->where];
        if (parameter.passing.is_aggregate) {
            uint64_t own_copy = place_parameter(parameter);
            copy(own_copy, value, parameter.passing.size);
            value = own_copy;
        }
        registers_[parameter.where] = value;
    }
}

void Machine::pass_by_class(const Interface& call, const uint64_t* from, const Routine& callee) {
    clear_transit();
    for (const Argument& argument : call.arguments) send(argument.passing, from[argument.where]);
    for (const Argument& parameter : callee.interface.arguments)
        registers_[parameter.where] =
            receive(parameter.passing, parameter.passing.is_aggregate ? place_parameter(parameter) : 0);
    if (callee.is_variadic) keep_variadic_arguments();
}

[[gnu::flatten]] const Step* Machine::leave(const Step* step, uint64_t* registers, Machine& machine) {
    const Frame& frame = machine.frames_.back();
    if (frame.plain_result != nullptr)
        *frame.plain_result = step->first == discard_register ? 0 : registers[step->first];
    else
        machine.return_in_general(step);
    const Step* next = frame.call + 1;
    machine.pop_frame(step->location);
    machine.registers_ = machine.frames_.back().registers;
    return machine.transfer(next, machine.registers_);
}

[[gnu::noinline]] void Machine::return_in_general(const Step* step) {
    reach(step);
    const Frame& frame = frames_.back();
    const Frame& caller = frames_[frames_.size() - 2];
    const Passing& given = frame.routine->interface.result.passing;
    const Argument& result = caller.routine->calls[frame.call->number].result;
    const Passing& wanted = result.passing;
    uint64_t value = registers_[step->first];
    bool has_value = step->first != discard_register;

    if (has_value && given == wanted) {
        if (given.is_aggregate)
            copy(caller.registers[result.where], value, given.size);
        else
            caller.registers[result.where] = given.width == Width::Full ? value : fitted(given, value);
    } else if (wanted.type != Type::None) {
        clear_transit();
        if (has_value) send(given, value);
        caller.registers[result.where] = receive(wanted, caller.registers[result.where]);
    }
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
        if (transit_.longs[0].size() * 8 + bytes.size() > stack_.room()) fail_stack(bytes.size());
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
