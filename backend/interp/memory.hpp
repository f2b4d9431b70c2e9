// The interpreted program's memory: separate objects, each with a range of 2^32 addresses to itself.
//
// The upper half of an address is the object's serial number, which only counts up: odd for stack objects, even for
// the rest. Live objects sit in a table at their serial number modulo its size, and a number whose place is taken is
// passed over, so checking an access is one look-up and two comparisons. An object starts at a scattered offset at
// least 2^30 into its range, so an overrun as long as a whole range still misses the neighbour.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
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
    uint64_t create(std::byte* bytes, uint32_t size, uint32_t alignment, const Origin& origin);
    void end(uint64_t address, Location where);
    void make_constant(uint64_t address) { place_of(address).writable_size = 0; }

    /// Whether one object holds all `size` bytes.
    template <bool Writes> bool holds(uint64_t address, uint64_t size) const {
        const Object& object = place_of(address);
        uint64_t offset = address - object.address;
        uint64_t limit = Writes ? object.writable_size : object.size;
        return offset < limit && size <= limit - offset;
    }
    /// For an address that an object holds.
    std::byte* bytes_at(uint64_t address) const {
        return place_of(address).bytes + (address - place_of(address).address);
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
    static constexpr uint64_t first_serial = 16; // so that no small integer, nor null plus an offset, is near an object

    /// The stack's serial numbers, or the others'.
    struct Series {
        uint64_t next = 0;
        uint64_t history_size = 0; ///< how many of the last are remembered: a power of two
        uint64_t live_count = 0;
        std::vector<Remains> ended{};

        size_t history_position(uint64_t address) const { return address >> (range_bits + 1) & (history_size - 1); }
    };

    static bool owns_bytes(const Object& object) { return !is_on_stack(object.origin.kind); }

    /// From 2^30 to 2^30 + 2^29, which leaves room for the largest object.
    static uint64_t scattered_offset(uint64_t serial, uint64_t alignment) {
        uint64_t scatter = serial * 0x9e3779b97f4a7c15 >> 35;
        return (uint64_t{1} << 30 | scatter) & -std::max<uint64_t>(alignment, 16);
    }

    static bool is_same_range(uint64_t one, uint64_t other) { return (one ^ other) >> range_bits == 0; }
    Object& place_of(uint64_t address) const { return table_[(address >> range_bits) & mask_]; }
    void grow_table();

    std::unique_ptr<Object[]> table_;
    uint64_t mask_;
    std::array<Series, 2> series_;
};

inline uint64_t Objects::create(std::byte* bytes, uint32_t size, uint32_t alignment, const Origin& origin) {
    Series& series = series_[is_on_stack(origin.kind)];
    // Each series has half of the places, and keeps half of those free.
    if (4 * ++series.live_count > mask_) grow_table();
    uint64_t serial = series.next;
    while (table_[serial & mask_].origin.kind != ObjectKind::None || static_cast<uint32_t>(serial) < first_serial)
        serial += 2;
    series.next = serial + 2;
    uint64_t address = serial << range_bits | scattered_offset(serial, alignment);
    table_[serial & mask_] = {address, bytes, size, size, origin};
    return address;
}

inline void Objects::end(uint64_t address, Location where) {
    Object& object = place_of(address);
    Series& series = series_[is_on_stack(object.origin.kind)];
    --series.live_count;
    size_t position = series.history_position(address);
    if (position >= series.ended.size()) series.ended.resize(std::bit_ceil(position + 1));
    series.ended[position] = {object.address, object.size, object.origin, where};
    if (owns_bytes(object)) std::free(object.bytes);
    object = {};
}

/// Host memory for frames and slots, taken and given back in stack order. It never moves.
class Stack {
public:
    explicit Stack(uint64_t limit) : room_(limit) {}

    /// Null past the limit.
    std::byte* allocate(uint64_t size) {
        if (size > Objects::largest_size || size + Objects::overhead > room_) return nullptr;
        room_ -= size + Objects::overhead;
        size = (size + 8) & ~uint64_t{7};
        if (size > static_cast<uint64_t>(end_ - cursor_) && !open_segment(size)) return nullptr;
        cursor_ += size;
        return cursor_ - size;
    }
    uint64_t room() const { return room_; }
    /// Gives back an allocation and all later ones. `room` is what there was before it.
    void release(std::byte* first, uint64_t room) {
        while (std::less()(first, start_) || !std::less()(first, end_)) enter_segment(segments_used_ - 2);
        cursor_ = first;
        room_ = room;
    }

private:
    struct Free {
        void operator()(std::byte* bytes) const { std::free(bytes); }
    };
    struct Segment {
        std::unique_ptr<std::byte, Free> bytes;
        uint64_t size;
    };
    bool open_segment(uint64_t size);
    void enter_segment(size_t number);

    std::vector<Segment> segments_;
    size_t segments_used_ = 0;
    std::byte* start_ = nullptr;
    std::byte* cursor_ = nullptr;
    std::byte* end_ = nullptr;
    uint64_t room_;
};

} // namespace qbecc::interp
