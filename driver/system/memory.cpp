#include "system/memory.hpp"

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <sys/mman.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace qbecc::driver {

// The heap is stretched by one block, the block is marked, and all of it past a huge page's boundary is given back to
// the allocator, which is told to keep it and to serve everything from it.
void prepare_heap_for([[maybe_unused]] size_t source_bytes) {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    constexpr size_t smallest_source = 12 << 10;
    constexpr size_t huge_page = 2 << 20;
    constexpr size_t bytes_per_source_byte = 32;
    constexpr size_t largest_stretch = 512 << 20;
    constexpr int smallest_own_mapping = 8 << 20; ///< so large a block should go back to the system when it is freed
    static std::atomic<bool> is_prepared = false;
    if (source_bytes < smallest_source || is_prepared.exchange(true)) return;

    size_t size = std::min(4 * huge_page + bytes_per_source_byte * source_bytes, largest_stretch);
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_MMAP_MAX, 0);
    auto* block = static_cast<char*>(std::malloc(size));
    mallopt(M_MMAP_MAX, INT_MAX);
    mallopt(M_MMAP_THRESHOLD, smallest_own_mapping);
    if (block == nullptr) return;
    size_t gap = huge_page - reinterpret_cast<uintptr_t>(block) % huge_page;
    madvise(block + gap, size - gap, MADV_HUGEPAGE);
    [[maybe_unused]] static const void* const padding = std::realloc(block, gap);
#endif
}

} // namespace qbecc::driver
