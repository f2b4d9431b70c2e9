#include "interp/memory.hpp"

#include <algorithm>
#include <bit>

namespace qbecc::interp {
namespace {

static_assert(std::endian::native == std::endian::little, "an object's bytes are read as the host's integers");

constexpr uint64_t first_table_size = 1024;
constexpr uint64_t segment_size = uint64_t{1} << 18;

} // namespace

Objects::Objects()
    : table_(std::make_unique<Object[]>(first_table_size)),
      mask_(first_table_size - 1), series_{Series{first_serial, 1 << 20}, Series{first_serial + 1, 1 << 16}} {}

Objects::~Objects() {
    for (uint64_t position = 0; position <= mask_; ++position)
        if (owns_bytes(table_[position])) std::free(table_[position].bytes);
}

std::optional<Remains> Objects::remains_around(uint64_t address) const {
    uint64_t serial = address >> range_bits;
    bool was_on_stack = serial % 2 == 1;
    const Series& series = series_[was_on_stack];
    if (serial < first_serial || serial >= series.next) return std::nullopt;
    size_t position = series.history_position(address);
    if (position < series.ended.size() && is_same_range(series.ended[position].address, address))
        return series.ended[position];
    if (series.next < 2 * series.history_size) return std::nullopt; // nothing is forgotten yet: it was passed over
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
    size_t next = segments_used_;
    if (next == segments_.size() || segments_[next].size < size) {
        segments_.resize(next);
        size = std::max(size, segment_size);
        Segment segment{{static_cast<std::byte*>(std::calloc(size, 1)), Free{}}, size};
        if (!segment.bytes) return false;
        segments_.push_back(std::move(segment));
    }
    enter_segment(next);
    return true;
}

void Stack::enter_segment(size_t number) {
    segments_used_ = number + 1;
    start_ = cursor_ = segments_[number].bytes.get();
    end_ = start_ + segments_[number].size;
}

} // namespace qbecc::interp
