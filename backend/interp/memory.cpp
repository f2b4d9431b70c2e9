#include "interp/memory.hpp"

#include <algorithm>
#include <bit>

namespace qbecc::interp {
namespace {

static_assert(std::endian::native == std::endian::little, "an object's bytes are read as the host's integers");

constexpr uint64_t first_table_size = 1024;
constexpr uint64_t first_serial = 16; // so that no small integer, nor null plus an offset, is near an object
constexpr uint64_t segment_size = uint64_t{1} << 18;

bool owns_bytes(const Object& object) { return !is_on_stack(object.origin.kind); }

/// From 2^30 to 2^30 + 2^29, which leaves room for the largest object.
uint64_t scattered_offset(uint64_t serial, uint64_t alignment) {
    uint64_t scatter = serial * 0x9e3779b97f4a7c15 >> 35;
    return (uint64_t{1} << 30 | scatter) & -std::max<uint64_t>(alignment, 16);
}

} // namespace

Objects::Objects()
    : table_(std::make_unique<Object[]>(first_table_size)),
      mask_(first_table_size - 1), series_{Series{first_serial}, Series{first_serial + 1}} {}

Objects::~Objects() {
    for (uint64_t position = 0; position <= mask_; ++position)
        if (owns_bytes(table_[position])) std::free(table_[position].bytes);
}

uint64_t Objects::create(std::byte* bytes, uint32_t size, uint32_t alignment, Origin origin) {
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

void Objects::end(uint64_t address, Location where) {
    Object& object = place_of(address);
    Series& series = series_[is_on_stack(object.origin.kind)];
    --series.live_count;
    size_t position = history_position(address);
    if (position >= series.ended.size()) series.ended.resize(std::bit_ceil(position + 1));
    series.ended[position] = {object.address, object.size, object.origin, where};
    if (owns_bytes(object)) std::free(object.bytes);
    object = {};
}

std::optional<Remains> Objects::remains_around(uint64_t address) const {
    uint64_t serial = address >> range_bits;
    bool was_on_stack = serial % 2 == 1;
    const Series& series = series_[was_on_stack];
    if (serial < first_serial || serial >= series.next) return std::nullopt;
    size_t position = history_position(address);
    if (position < series.ended.size() && is_same_range(series.ended[position].address, address))
        return series.ended[position];
    if (series.next < 2 * remembered_count) return std::nullopt; // nothing is forgotten yet: it was passed over
    return Remains{0, 0, {was_on_stack ? ObjectKind::Slot : ObjectKind::Heap}, none<Location>};
}

void Objects::grow_table() {
    uint64_t old_size = mask_ + 1;
    std::unique_ptr<Object[]> old = std::make_unique<Object[]>(2 * old_size);
    old.swap(table_);
    mask_ = 2 * old_size - 1;
    for (uint64_t position = 0; position < old_size; ++position)
        if (old[position].origin.kind != ObjectKind::None) place_of(old[position].address) = old[position];
}

bool Stack::open_segment(uint64_t size) {
    size_t next = top_.segment_count;
    if (next == segments_.size() || segments_[next].size < size) {
        segments_.resize(next);
        size = std::max(size, segment_size);
        Segment segment{{static_cast<std::byte*>(std::calloc(size, 1)), Free{}}, size};
        if (!segment.bytes) return false;
        segments_.push_back(std::move(segment));
    }
    top_.segment_count = next + 1;
    top_.cursor = segments_[next].bytes.get();
    top_.end = top_.cursor + segments_[next].size;
    return true;
}

} // namespace qbecc::interp
