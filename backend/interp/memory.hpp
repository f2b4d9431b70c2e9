// The interpreted program's memory: separate objects, each with a range of 2^32 addresses to itself.
//
// The upper half of an address is the object's serial number, which only counts up: odd for stack objects, even for
// the rest. Live objects sit in a table at their serial number modulo its size, and a number whose place is taken is
// passed over, so checking an access is one look-up and two comparisons. An object starts at a scattered offset at
// least 2^30 into its range, so an overrun as long as a whole range still misses the neighbour.
#pragma once

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "ir/instruction.hpp"
#include "support/error.hpp"

namespace qbecc::interp {

enum class ObjectKind : uint8_t {
    None,
    Function, ///< defined or not: a symbol that has no bytes
    Data,
    Heap,
    Slot,
    Arguments, ///< what a variadic call passed for `vaarg`
};

constexpr bool is_on_stack(ObjectKind kind) { return kind >= ObjectKind::Slot; }

/// What a report says about an object.
struct Origin {
    ObjectKind kind = ObjectKind::None;
    Symbol symbol = none<Symbol>; ///< its own, or that of the function that made it
    Location location = none<Location>;
};

struct Object {
    uint64_t address = 0;
    std::byte* bytes = nullptr;
    uint32_t size = 0;
    uint32_t writable_size = 0;
    Origin origin;
};

/// An object that has ended.
struct Remains {
    uint64_t address = 0;
    uint32_t size = 0;
    Origin origin;
    Location end{};
};

class Objects {
public:
    static constexpr uint64_t largest_size = uint64_t{1} << 31;
    static constexpr uint64_t overhead = 96; ///< host bytes that a limit charges for each object

    Objects();
    Objects(const Objects&) = delete;
    Objects& operator=(const Objects&) = delete;
    ~Objects();

    /// Returns its address. Data and heap blocks own their bytes, which come from `calloc`.
    uint64_t create(std::byte* bytes, uint32_t size, uint32_t alignment, Origin origin);
    void end(uint64_t address, Location where);
    void make_constant(uint64_t address) { place_of(address).writable_size = 0; }

    /// Null unless one object holds all `size` bytes.
    template <bool Writes> std::byte* find(uint64_t address, uint64_t size) const {
        const Object& object = place_of(address);
        uint64_t offset = address - object.address;
        uint64_t limit = Writes ? object.writable_size : object.size;
        return offset < limit && size <= limit - offset ? object.bytes + offset : nullptr;
    }
    /// The live object in whose range the address lies, or null.
    const Object* around(uint64_t address) const {
        const Object& object = place_of(address);
        return object.origin.kind != ObjectKind::None && is_same_range(object.address, address) ? &object : nullptr;
    }
    /// The ended object in whose range the address lies. Of one that ended long ago only the kind is known.
    std::optional<Remains> remains_around(uint64_t address) const;

private:
    static constexpr unsigned range_bits = 32;
    static constexpr size_t remembered_count = size_t{1} << 20; ///< for the stack, and again for the heap

    /// The stack's serial numbers, or the others'.
    struct Series {
        uint64_t next = 0;
        uint64_t live_count = 0;
        std::vector<Remains> ended{};
    };

    static bool is_same_range(uint64_t one, uint64_t other) { return (one ^ other) >> range_bits == 0; }
    static size_t history_position(uint64_t address) { return (address >> (range_bits + 1)) % remembered_count; }
    Object& place_of(uint64_t address) const { return table_[(address >> range_bits) & mask_]; }
    void grow_table();

    std::unique_ptr<Object[]> table_;
    uint64_t mask_;
    std::array<Series, 2> series_;
};

/// Host memory for frames and slots, taken and given back in stack order. It never moves.
class Stack {
public:
    struct Mark {
        size_t segment_count = 0;
        std::byte* cursor = nullptr;
        std::byte* end = nullptr;
        uint64_t room = 0;
    };

    explicit Stack(uint64_t limit) { top_.room = limit; }

    /// Null past the limit.
    std::byte* allocate(uint64_t size) {
        if (size > Objects::largest_size || size + Objects::overhead > top_.room) return nullptr;
        top_.room -= size + Objects::overhead;
        size = (size + 8) & ~uint64_t{7};
        if (size > static_cast<uint64_t>(top_.end - top_.cursor) && !open_segment(size)) return nullptr;
        top_.cursor += size;
        return top_.cursor - size;
    }
    const Mark& mark() const { return top_; }
    void release(const Mark& mark) { top_ = mark; }

private:
    struct Free {
        void operator()(std::byte* bytes) const { std::free(bytes); }
    };
    struct Segment {
        std::unique_ptr<std::byte, Free> bytes;
        uint64_t size;
    };
    bool open_segment(uint64_t size);

    std::vector<Segment> segments_;
    Mark top_;
};

} // namespace qbecc::interp
