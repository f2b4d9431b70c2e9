// Typed 32-bit indices. Each kind of index is an empty enum, so one kind cannot be used for another.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

namespace qbecc {

template <class T>
concept Index = std::is_enum_v<T>;

template <Index I> constexpr uint32_t raw(I index) { return static_cast<uint32_t>(index); }

/// The index that names nothing.
template <Index I> inline constexpr I none = static_cast<I>(static_cast<std::underlying_type_t<I>>(-1));

/// The indices from zero up to a count, for a range-based `for`.
template <Index I> struct Indices {
    struct Iterator {
        uint32_t position;
        I operator*() const { return static_cast<I>(position); }
        void operator++() { ++position; }
        bool operator==(const Iterator&) const = default;
    };
    uint32_t count;
    Iterator begin() const { return {0}; }
    Iterator end() const { return {count}; }
};

/// A run of elements in some pool.
struct Extent {
    uint32_t start = 0;
    uint32_t count = 0;
};

/// An owning array that hands out typed indices.
template <Index I, class T> class Pool {
public:
    I add(const T& element) {
        elements_.push_back(element);
        return static_cast<I>(elements_.size() - 1);
    }
    /// A new last element, to be written in place.
    T& emplace() { return elements_.emplace_back(); }
    T& operator[](I index) { return elements_[raw(index)]; }
    const T& operator[](I index) const { return elements_[raw(index)]; }
    uint32_t size() const { return static_cast<uint32_t>(elements_.size()); }
    bool empty() const { return elements_.empty(); }
    Indices<I> indices() const { return {size()}; }
    void clear() { elements_.clear(); }
    void reserve(size_t count) { elements_.reserve(count); }
    void assign(uint32_t count, const T& fill) { elements_.assign(count, fill); }
    auto begin() { return elements_.begin(); }
    auto end() { return elements_.end(); }
    auto begin() const { return elements_.begin(); }
    auto end() const { return elements_.end(); }

private:
    std::vector<T> elements_;
};

} // namespace qbecc
