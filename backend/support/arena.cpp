#include "support/arena.hpp"

namespace qbecc {

void Arena::reset() {
    chunks_used_ = 0;
    cursor_ = limit_ = nullptr;
}

void Arena::open_chunk(size_t bytes) {
    constexpr size_t smallest_chunk = size_t{64} << 10;
    size_t size = std::max(bytes, chunks_used_ == 0 ? smallest_chunk : 2 * chunks_[chunks_used_ - 1].size);
    if (chunks_used_ == chunks_.size()) chunks_.emplace_back();
    Chunk& chunk = chunks_[chunks_used_++];
    if (chunk.size < bytes) chunk = {std::make_unique_for_overwrite<std::byte[]>(size), size};
    cursor_ = chunk.memory.get();
    limit_ = cursor_ + chunk.size;
}

} // namespace qbecc
