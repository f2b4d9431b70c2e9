// Scratch memory. A pass takes its tables from an arena and never frees them; the arena is reset between passes and
// keeps its memory, so after the first few functions nothing calls the allocator or faults a page.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>

#include "support/index.hpp"

namespace qbecc {

class Arena {
public:
    /// Uninitialised room for `count` objects, valid until the next reset.
    template <class T> T* allocate(size_t count) {
        static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= granule);
        size_t bytes = (count * sizeof(T[1]) + granule) & ~(granule - 1);
        if (bytes > static_cast<size_t>(limit_ - cursor_)) [[unlikely]]
            open_chunk(bytes);
        auto* result = reinterpret_cast<T*>(cursor_);
        cursor_ += bytes;
        return result;
    }
    void reset();

private:
    static constexpr size_t granule = 8;
    struct Chunk {
        std::unique_ptr<std::byte[]> memory;
        size_t size;
    };
    void open_chunk(size_t bytes);

    std::vector<Chunk> chunks_;
    size_t chunks_used_ = 0;
    std::byte* cursor_ = nullptr;
    std::byte* limit_ = nullptr;
};

/// A growable array in an arena. Growing moves the elements. Copying a list copies the handle alone.
template <class T> class List {
public:
    List() = default;
    explicit List(Arena& arena, uint32_t capacity = 16)
        : arena_(&arena), elements_(arena.allocate<T>(capacity)), capacity_(capacity) {}

    void push(T element) {
        if (size_ == capacity_) [[unlikely]]
            reserve(size_ + 1);
        elements_[size_++] = element;
    }
    T pop() { return elements_[--size_]; }
    void clear() { size_ = 0; }
    void resize(uint32_t size, T fill = {}) {
        if (size > capacity_) reserve(size);
        // With the padding: an assignment leaves it out, by two moves that overlap and so stall.
        for (T *at = end(), *last = elements_ + size; at < last; ++at)
            std::memcpy(static_cast<void*>(at), &fill, sizeof(T[1]));
        size_ = size;
    }
    uint32_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T& operator[](uint32_t position) const { return elements_[position]; }
    T& back() const { return elements_[size_ - 1]; }
    T* data() const { return elements_; }
    T* begin() const { return elements_; }
    T* end() const { return elements_ + size_; }

    [[gnu::noinline]] void reserve(uint32_t capacity) {
        capacity_ = std::max(capacity, capacity_ * 2);
        T* moved = arena_->allocate<T>(capacity_);
        std::copy_n(elements_, size_, moved);
        elements_ = moved;
    }

private:
    Arena* arena_ = nullptr;
    T* elements_ = nullptr;
    uint32_t size_ = 0;
    uint32_t capacity_ = 0;
};

/// A side table: one fact for each index, in an arena.
template <Index I, class T> class Table {
public:
    Table() = default;
    Table(Arena& arena, uint32_t size, T fill = {}) : elements_(arena, size) { elements_.resize(size, fill); }

    T& operator[](I index) const { return elements_[raw(index)]; }
    /// Makes room for indices that were created after the table.
    void cover(uint32_t size, T fill = {}) {
        if (size > elements_.size()) elements_.resize(size, fill);
    }
    I add(T element) {
        elements_.push(element);
        return static_cast<I>(elements_.size() - 1);
    }
    void reserve(uint32_t capacity) { elements_.reserve(capacity); }
    bool covers(I index) const { return raw(index) < elements_.size(); }
    uint32_t size() const { return elements_.size(); }
    T* begin() const { return elements_.begin(); }
    T* end() const { return elements_.end(); }

private:
    List<T> elements_;
};

} // namespace qbecc
