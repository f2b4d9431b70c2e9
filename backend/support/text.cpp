#include "support/text.hpp"

#include <algorithm>

namespace qbecc {

void Text::grow(size_t bytes) {
    constexpr size_t smallest_buffer = 1024;
    size_t capacity = std::max({size_ + bytes + 1, 2 * capacity_, smallest_buffer});
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    std::copy_n(buffer_.get(), size_, larger.get());
    buffer_ = std::move(larger);
    capacity_ = capacity;
}

} // namespace qbecc
