// An append-only text buffer: all assembly, IL and dumps are written through it.
#pragma once

#include <charconv>
#include <concepts>
#include <cstring>
#include <memory>
#include <string_view>

namespace qbecc {

class Text {
public:
    Text& operator<<(char letter) {
        *claim(1) = letter;
        ++size_;
        return *this;
    }
    Text& operator<<(std::string_view piece) {
        std::char_traits<char>::copy(claim(piece.size()), piece.data(), piece.size());
        size_ += piece.size();
        return *this;
    }
    template <std::integral Integer> Text& operator<<(Integer number) {
        constexpr size_t longest_number = 20;
        char* start = claim(longest_number);
        size_ += std::to_chars(start, start + longest_number, number).ptr - start;
        return *this;
    }

    /// Room for `bytes` more at the end. What is written there counts once `advance` is called.
    char* claim(size_t bytes) {
        if (capacity_ - size_ <= bytes) [[unlikely]]
            grow(bytes);
        return buffer_.get() + size_;
    }
    void advance(size_t bytes) { size_ += bytes; }

    std::string_view view() const { return {buffer_.get(), size_}; }
    size_t size() const { return size_; }
    void truncate(size_t size) { size_ = size; }
    void clear() { size_ = 0; }

private:
    void grow(size_t bytes);

    std::unique_ptr<char[]> buffer_;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

} // namespace qbecc
