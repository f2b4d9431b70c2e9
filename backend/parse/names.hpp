// Names, and a table that interns them.
#pragma once

#include <bit>
#include <string_view>

#include "support/arena.hpp"

namespace qbecc {

/// The hash takes the text eight bytes at a time. That of a shorter name is the text itself, so two short names are
/// equal if their hashes are.
struct Name {
    static constexpr size_t longest_exact = 7;
    std::string_view text;
    uint64_t hash = 0;

    static constexpr uint64_t step(uint64_t hash, uint64_t chunk) {
        return std::rotl(hash * 0xff51afd7ed558ccd, 29) + chunk;
    }
    /// Up to eight bytes, the first one lowest.
    static constexpr uint64_t first_chunk(std::string_view text) {
        uint64_t chunk = 0;
        for (size_t i = 0; i < 8 && i < text.size(); ++i) chunk |= uint64_t{static_cast<uint8_t>(text[i])} << 8 * i;
        return chunk;
    }
    static constexpr Name of(std::string_view text) {
        Name name{text};
        for (size_t i = 0; i <= text.size(); i += 8) name.hash = step(name.hash, first_chunk(text.substr(i)));
        return name;
    }
    /// Where to start looking in a table of 2^`bits` entries.
    constexpr uint32_t home(unsigned bits) const { return hash * 0x9e3779b97f4a7c15 >> (64 - bits); }
    [[gnu::always_inline]] constexpr bool operator==(const Name& other) const {
        return hash == other.hash && text.size() == other.text.size() &&
               (text.size() <= longest_exact || text == other.text);
    }
};

/// Numbers names in the order that they are first seen, and keeps an `Info` for each.
template <Index I, class Info> class NameTable {
public:
    explicit NameTable(Arena& arena, uint32_t expected_count = 16) : arena_(&arena), entries_(arena, expected_count) {
        rebuild(std::bit_width(expected_count) + 1);
    }

    I find(const Name& name) const { return bucket_of(name); }
    [[gnu::always_inline]] I intern(const Name& name) {
        I& bucket = bucket_of(name);
        if (bucket != none<I>) return bucket;
        I index = bucket = static_cast<I>(entries_.size());
        entries_.push({{{name.text.data(), name.text.size()}, name.hash}, Info{}});
        if (entries_.size() > mask_ / 2) [[unlikely]]
            rebuild(bits_ + 2);
        return index;
    }
    Info& operator[](I index) const { return entries_[raw(index)].info; }
    std::string_view name_of(I index) const { return entries_[raw(index)].name.text; }
    Indices<I> indices() const { return {entries_.size()}; }

private:
    struct Entry {
        Name name;
        Info info;
    };
    [[gnu::always_inline]] I& bucket_of(const Name& name) const {
        uint32_t probe = name.home(bits_);
        while (buckets_[probe] != none<I> && entries_[raw(buckets_[probe])].name != name) probe = (probe + 1) & mask_;
        return buckets_[probe];
    }
    [[gnu::noinline]] void rebuild(unsigned bits) {
        bits_ = bits;
        mask_ = (1U << bits) - 1;
        buckets_ = arena_->allocate<I>(size_t{1} << bits);
        std::memset(buckets_, 0xff, sizeof(I) << bits);
        for (I index : indices()) bucket_of(entries_[raw(index)].name) = index;
    }

    Arena* arena_;
    List<Entry> entries_;
    I* buckets_ = nullptr; ///< open addressing, at most half full
    unsigned bits_ = 0;
    uint32_t mask_ = 0;
};

} // namespace qbecc
