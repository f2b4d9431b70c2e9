// Explaining a fault: what happened, to which object, and how the program came there.
#include <algorithm>
#include <charconv>

#include "interp/machine.hpp"

namespace qbecc {
namespace interp {
namespace {

using Kind = Fault::Kind;

constexpr size_t longest_backtrace = 24;
constexpr uint64_t null_page_size = 65536;

std::string counted(uint64_t count, std::string_view noun) {
    return std::to_string(count) + ' ' + std::string(noun) + (count == 1 ? "" : "s");
}

/// For an address that belongs to no object.
std::string stray(uint64_t address) {
    if (address == 0) return "a null pointer";
    if (address < null_page_size) return "a null pointer plus " + std::to_string(address);
    std::array<char, 16> digits;
    return "address 0x" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), address, 16).ptr);
}

/// Such as "offset 8 of slot %x of $f (8 bytes)".
std::string position_in(const Remains& object, uint64_t address, const std::string& name) {
    if (object.address == 0 || address == object.address) return name;
    return "offset " + std::to_string(static_cast<int64_t>(address - object.address)) + " of " + name;
}

} // namespace

/// A live object has no `end`.
std::optional<Remains> Machine::identify(uint64_t address) const {
    if (const Object* live = objects_.around(address))
        return Remains{live->address, live->size, live->origin, none<Location>};
    return objects_.remains_around(address);
}

Fault Machine::describe(const Remains& object) const {
    auto [kind, symbol, location] = object.origin;
    bool is_placed = location != none<Location>;
    std::string size = " (" + counted(object.size, "byte") + ')';
    Fault fault;
    std::string_view made = "defined";
    if (kind == ObjectKind::Function) {
        fault.object = "function " + name_of(symbol);
    } else if (kind == ObjectKind::Data) {
        fault.object = (is_placed ? "data " + name_of(symbol) : "start-up data") + size;
    } else if (kind == ObjectKind::Heap) {
        fault.object = object.address != 0 ? "a heap block" + size : "a heap block that was freed long ago";
        made = "allocated";
    } else if (kind == ObjectKind::Arguments) {
        fault.object = "the variadic arguments of " + name_of(symbol);
        made = "passed";
    } else if (is_placed) {
        std::string name(reader_.token_at(location));
        fault.object = (name.starts_with('%') ? "slot " + name : "a slot") + " of " + name_of(symbol) + size;
        made = "allocated";
    } else {
        fault.object = "a slot of a call that returned long ago";
    }
    if (is_placed) fault.notes.push_back({reader_.place_of(location), std::string(made) + " here"});
    if (object.end != none<Location>)
        fault.notes.push_back(
            {reader_.place_of(object.end), is_on_stack(kind) ? "ended by this return" : "freed here"});
    return fault;
}

void Machine::fail(Kind kind, std::string message, Fault details) const {
    details.kind = kind;
    details.message = std::move(message);
    const Step* step = step_;
    // The first frame is the host's. The last is not yet running if the program is still at its call.
    for (size_t depth = frames_.size(); depth > 1; step = frames_[--depth].call) {
        const Routine& routine = *frames_[depth - 1].routine;
        if (std::less()(step, routine.steps.data()) || std::less()(&routine.steps.back(), step)) continue;
        if (details.backtrace.size() == longest_backtrace) {
            details.omitted_frames = depth - 1;
            break;
        }
        details.backtrace.push_back({name_of(routine.symbol), reader_.place_of(step->location), routine.is_built_in});
    }
    auto own = std::ranges::find(details.backtrace, false, &Fault::Frame::is_built_in);
    if (own != details.backtrace.end()) details.place = own->place;
    throw details;
}

void Machine::fail_access(const Step* step, uint64_t address, uint64_t size, bool writes) {
    reach(step);
    std::string action = (writes ? "write of " : "read of ") + counted(size, "byte") + " at ";
    std::optional<Remains> object = identify(address);
    if (!object) fail(Kind::InvalidAddress, "invalid address: " + action + stray(address));
    auto [kind, symbol, location] = object->origin;
    if (kind == ObjectKind::Function && module_.symbols[symbol].kind == SymbolKind::Undefined) fail_unknown(symbol);
    Fault details = describe(*object);
    action += position_in(*object, address, details.object);
    if (!objects_.around(address)) {
        if (is_on_stack(kind)) fail(Kind::UseAfterReturn, "use after return: " + action, details);
        fail(Kind::UseAfterFree, "use after free: " + action, details);
    }
    if (objects_.holds<false>(address, size)) fail(Kind::WriteToConstant, "read-only memory: " + action, details);
    fail(Kind::OutOfBounds, "out of bounds: " + action, details);
}

void Machine::fail_call(uint64_t address) const {
    std::optional<Remains> object = identify(address);
    Fault details = object ? describe(*object) : Fault{};
    std::string target = object ? position_in(*object, address, details.object) : stray(address);
    fail(Kind::NotAFunction, "call of a non-function: " + target, details);
}

void Machine::fail_free(uint64_t address, std::string_view action) const {
    std::string message = "bad " + std::string(action) + ": ";
    std::optional<Remains> object = identify(address);
    if (!object) fail(Kind::BadFree, message + stray(address) + " is not from malloc");
    Fault details = describe(*object);
    message += position_in(*object, address, details.object);
    if (object->origin.kind != ObjectKind::Heap)
        message += " is not from malloc";
    else if (objects_.around(address))
        message += " is not its start";
    else
        message += " is already freed (double free)";
    fail(Kind::BadFree, message, details);
}

void Machine::fail_stack(uint64_t size) const {
    constexpr size_t runaway_depth = 1000;
    std::string cause = frames_.size() > runaway_depth
                            ? "runaway recursion, " + counted(frames_.size() - 1, "call") + " deep"
                            : "no room for " + std::to_string(size) + " more bytes";
    fail(Kind::StackOverflow, "stack overflow: " + cause);
}

void Machine::fail_unknown(Symbol symbol) const {
    Fault details;
    details.object = name_of(symbol);
    std::string message = "unknown symbol " + details.object + ": neither the program nor the tiny runtime defines it";
    fail(Kind::UnknownSymbol, message, details);
}

} // namespace interp

std::string format_text(const Fault& fault, bool colour) {
    Diagnostic diagnostic{Severity::Error, fault.place, fault.message, {}, fault.notes};
    std::string text = format_text(std::span(&diagnostic, 1), colour);
    if (!fault.backtrace.empty()) text += "backtrace:\n";
    for (const auto& [function, place, is_built_in] : fault.backtrace) {
        text += "  " + function;
        text += is_built_in ? " (built in)\n" : " at " + place.file + ':' + std::to_string(place.line) + '\n';
    }
    if (fault.omitted_frames != 0) text += "  and " + interp::counted(fault.omitted_frames, "more call") + '\n';
    return text;
}

} // namespace qbecc
