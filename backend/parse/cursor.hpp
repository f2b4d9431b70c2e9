// The lexer. There are no token objects: the parser looks at the next byte and asks for what it expects there.
//
// A cursor always rests on the first byte of a token, a comment or a newline, as each read also skips the spaces
// after it. The text ends in a zero byte, which stops every loop without a bounds check.
#pragma once

#include <array>

#include "parse/names.hpp"
#include "parse/problem.hpp"

namespace qbecc {

enum Letter : uint8_t { Space = 1, Digit = 2, NameStart = 4, NamePart = 8 };

inline constexpr auto letter_kinds = [] {
    std::array<uint8_t, 256> kinds{};
    kinds[' '] = kinds['\t'] = kinds['\r'] = Space;
    for (int i = '0'; i <= '9'; ++i) kinds[i] = Digit | NamePart;
    for (int i = 0; i < 26; ++i) kinds['a' + i] = kinds['A' + i] = NameStart | NamePart;
    kinds['.'] = kinds['_'] = NameStart | NamePart;
    kinds['$'] = NamePart;
    return kinds;
}();

constexpr bool is(Letter kind, char letter) { return (letter_kinds[static_cast<uint8_t>(letter)] & kind) != 0; }

/// The token that `text` starts with, read generously: `1.5` and `%a-b` are one each. Empty at the end of a line.
std::string_view leading_token(std::string_view text);

class Cursor {
public:
    /// `base` is the location of the first byte of `text`.
    Cursor(const std::string& text, Location base, Location start)
        : begin_(text.data()), end_(begin_ + text.size()), base_(raw(base)) {
        move_to(start);
    }

    Location location() const { return static_cast<Location>(base_ + (at_ - begin_)); }
    void move_to(Location location) { rest_at(begin_ + (raw(location) - base_)); }
    std::string_view rest() const { return {at_, end_}; }
    /// Looks no further ahead than a byte that is known not to be the last.
    char peek(size_t ahead = 0) const { return at_[ahead]; }
    void skip(size_t count) { rest_at(at_ + count); }
    bool at_end() const { return at_ == end_; }
    bool at_line_end() const { return *at_ == '\n' || *at_ == '#' || at_end(); }
    bool at_integer() const { return is(Digit, *at_) || (*at_ == '-' && is(Digit, at_[1])); }
    bool at_float() const { return (*at_ == 's' || *at_ == 'd') && at_[1] == '_'; }

    bool accept(char symbol) {
        if (*at_ != symbol) return false;
        skip(1);
        return true;
    }
    void expect(char symbol) {
        if (!accept(symbol)) fail_expecting(quote({&symbol, 1}));
    }
    bool accept_word(std::string_view word) {
        if (!rest().starts_with(word) || is(NamePart, at_[word.size()])) return false;
        skip(word.size());
        return true;
    }
    void skip_to_line_end();
    /// Skips newlines and comments.
    void skip_blank_lines() {
        while (*at_ == '\n' || *at_ == '#') *at_ == '#' ? skip_to_line_end() : skip(1);
    }

    /// A keyword, or a name after its sigil. It may be empty.
    [[gnu::always_inline]] Name read_word() { return read_from(at_); }
    [[gnu::always_inline]] Name read_name(char sigil) {
        if (*at_ != sigil || !is(NameStart, at_[1])) fail_on_name(sigil);
        return read_from(at_ + 1);
    }
    /// Modulo 2^64.
    uint64_t read_integer() {
        const char* digits = at_ + (*at_ == '-');
        const char* end = digits;
        uint64_t number = 0;
        for (; is(Digit, *end); ++end) number = 10 * number + (*end - '0');
        if (end == digits || is(NameStart, *end)) fail_on_number();
        if (digits != at_) number = -number;
        rest_at(end);
        return number;
    }
    /// An integer from zero to `limit`. `what` names it in an error.
    uint64_t read_count(std::string_view what, uint64_t limit);
    /// The bits of `s_1.5` or `d_1.5`.
    uint64_t read_float();
    /// Appends the bytes that a string stands for.
    void read_string(std::string& bytes);

    [[noreturn]] void fail_expecting(std::string_view what) const;

private:
    void rest_at(const char* position) {
        while (is(Space, *position)) ++position;
        at_ = position;
    }
    /// Eight bytes at a time: the length of a name is the lexer's least predictable branch.
    [[gnu::always_inline]] Name read_from(const char* start) {
        uint64_t hash = 0;
        for (const char* at = start;; at += 8) {
            uint64_t chunk = chunk_at(at);
            if (uint64_t stops = bytes_outside_names(chunk)) [[likely]] {
                at += std::countr_zero(stops) / 8;
                rest_at(at);
                return {{start, at}, Name::step(hash, chunk & (stops - 1) & ~stops)};
            }
            hash = Name::step(hash, chunk);
        }
    }
    uint64_t chunk_at(const char* at) const {
        if (std::endian::native != std::endian::little || end_ - at < 8) [[unlikely]]
            return chunk_near_end(at);
        uint64_t chunk = 0;
        std::memcpy(&chunk, at, sizeof chunk);
        return chunk;
    }
    [[gnu::cold]] uint64_t chunk_near_end(const char* at) const;
    /// Sets every bit of each byte that is not a `NamePart`.
    static uint64_t bytes_outside_names(uint64_t chunk) {
        using Bytes [[gnu::vector_size(16)]] = uint8_t;
        using Chunks [[gnu::vector_size(16)]] = uint64_t;
        auto bytes = std::bit_cast<Bytes>(Chunks{chunk, 0});
        auto inside =
            ((bytes | 0x20) - 'a' < 26) | (bytes - '0' < 10) | (bytes == '.') | (bytes == '_') | (bytes == '$');
        return ~std::bit_cast<Chunks>(inside)[0];
    }
    [[noreturn]] void fail_on_name(char sigil) const;
    [[noreturn]] void fail_on_number() const;

    const char* at_ = nullptr;
    const char* begin_;
    const char* end_;
    uint32_t base_;
};

} // namespace qbecc
