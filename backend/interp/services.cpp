// The interpreter as the runtime's system layer, and the hook for the functions that nothing defines.
#include <algorithm>
#include <cstring>

#include "interp/machine.hpp"

namespace qbecc::interp {
namespace {

constexpr uint64_t failed = UINT64_MAX;

struct NamedService {
    std::string_view name;
    Service service;
};
constexpr NamedService services[] = {
    {"__sys_read", Service::Read},
    {"__sys_write", Service::Write},
    {"__sys_is_terminal", Service::IsTerminal},
    {"__sys_exit", Service::Exit},
    {"__sys_abort", Service::Abort},
    {"__sys_allocate", Service::Allocate},
    {"__sys_release", Service::Release},
    {"__sys_block_size", Service::BlockSize},
};

std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A fault waits here until the hook returns, so that no exception passes through the user's code.
class HookCall final : public ExternalCall {
public:
    HookCall(Machine& machine, std::string_view name) : machine_(machine), name_(name) {}

    std::string_view name() const override { return name_; }
    std::span<const Scalar> arguments() const override { return values; }
    void set_result(Scalar value) override { result = value; }

    std::optional<std::string> read(uint64_t address, uint64_t size) override {
        return guarded([&] { return std::string(as_text(machine_.readable(address, size))); });
    }
    std::optional<std::string> read_string(uint64_t address) override {
        return guarded([&] {
            std::string text;
            while (char letter = as_text(machine_.readable(address++, 1))[0]) text += letter;
            return text;
        });
    }
    bool write(uint64_t address, std::string_view bytes) override {
        auto copy = [&] {
            std::ranges::copy(std::as_bytes(std::span(bytes)), machine_.writable(address, bytes.size()).begin());
            return true;
        };
        return guarded(copy).has_value();
    }

    std::vector<Scalar> values;
    Scalar result;
    std::optional<Fault> fault;

private:
    template <class Action> auto guarded(Action action) -> std::optional<decltype(action())> {
        try {
            return action();
        } catch (const Fault& thrown) {
            if (!fault) fault = thrown;
            return std::nullopt;
        }
    }

    Machine& machine_;
    std::string_view name_;
};

} // namespace

Service Machine::service_named(std::string_view name) {
    const NamedService* found = std::ranges::find(services, name, &NamedService::name);
    return found == std::end(services) ? Service::External : found->service;
}

void Machine::serve(const Routine& callee, const Interface& call) {
    if (callee.service == Service::External) return call_external(callee.symbol, call);
    clear_transit();
    for (const Argument& argument : call.arguments) send(argument.passing, registers_[argument.where]);
    uint64_t value = perform(callee.service);
    if (!call.result.passing.is_aggregate) registers_[call.result.where] = value & mask_of(call.result.passing.type);
}

uint64_t Machine::perform(Service service) {
    uint64_t first = take(false);
    uint64_t second = take(false);
    uint64_t third = take(false);
    auto descriptor = static_cast<uint32_t>(first);
    switch (service) {
    case Service::Read: return descriptor == 0 ? read_input(writable(second, third)) : failed;
    case Service::Write: return write_output(descriptor, readable(second, third));
    case Service::IsTerminal: return descriptor == 1 && options_.output_is_terminal;
    case Service::Exit: throw Exit{static_cast<int>(first)};
    case Service::Allocate: return allocate_block(first);
    case Service::BlockSize: return heap_block(first, "realloc").size;
    case Service::Release:
        if (first == 0) return 0;
        memory_room_ += heap_block(first, "free").size + Objects::overhead;
        objects_.end(first, program_origin().location);
        return 0;
    default: fail(Fault::Kind::Abort, "abort was called");
    }
}

uint64_t Machine::read_input(std::span<std::byte> buffer) {
    std::span letters(reinterpret_cast<char*>(buffer.data()), buffer.size());
    if (letters.empty()) return 0;
    if (options_.input) return std::min(options_.input(letters), letters.size());
    size_t count = options_.input_text.copy(letters.data(), letters.size(), input_position_);
    input_position_ += count;
    return count;
}

/// Output that is kept may grow as large as the memory limit.
uint64_t Machine::write_output(uint32_t descriptor, std::span<const std::byte> bytes) {
    if (descriptor != 1 && descriptor != 2) return failed;
    if (const Sink& sink = descriptor == 1 ? options_.output : options_.errors)
        return sink(as_text(bytes)) ? bytes.size() : failed;
    std::string& kept = descriptor == 1 ? result_.output : result_.errors;
    if (kept.size() + bytes.size() > options_.memory_limit)
        fail(Fault::Kind::MemoryLimit, "out of memory: the captured output is past the limit");
    kept += as_text(bytes);
    return bytes.size();
}

uint64_t Machine::allocate_block(uint64_t size) {
    if (size > Objects::largest_size || size + Objects::overhead > memory_room_) return 0;
    auto* bytes = static_cast<std::byte*>(std::calloc(std::max<uint64_t>(size, 1), 1));
    if (!bytes) return 0;
    memory_room_ -= size + Objects::overhead;
    Origin origin = program_origin();
    origin.kind = ObjectKind::Heap;
    return objects_.create(bytes, size, 16, origin);
}

const Object& Machine::heap_block(uint64_t address, std::string_view action) const {
    const Object* block = objects_.around(address);
    if (!block || block->address != address || block->origin.kind != ObjectKind::Heap) fail_free(address, action);
    return *block;
}

Origin Machine::program_origin() const {
    const Step* step = step_;
    for (auto frame = frames_.rbegin(); frame != frames_.rend(); step = frame++->call)
        if (!frame->routine->is_built_in) return {ObjectKind::None, frame->routine->symbol, step->location};
    return {};
}

void Machine::call_external(Symbol symbol, const Interface& call) {
    HookCall hook(*this, module_.symbols[symbol].name);
    for (const auto& [passing, where, location, offset] : call.arguments)
        hook.values.push_back(scalar_from(passing.type, extend_bits(passing.type, passing.width, registers_[where])));
    const auto& [wanted, where, location, offset] = call.result;
    if (wanted.is_aggregate) hook.values.push_back(scalar_from(Type::Long, registers_[where]));
    if (!options_.external || !options_.external(hook)) fail_unknown(symbol);
    if (hook.fault) throw *hook.fault;
    if (wanted.type != Type::None && !wanted.is_aggregate)
        registers_[where] = extend_bits(wanted.type, wanted.width, bits_as(wanted.type, hook.result));
}

} // namespace qbecc::interp
