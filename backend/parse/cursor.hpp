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
    Name read_word() { return read_from(at_); }
    Name read_name(char sigil) {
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
    Name read_from(const char* start) {
        const char* end = start;
        uint64_t hash = 0;
        for (; is(NamePart, *end); ++end) hash = Name::step(hash, *end);
        rest_at(end);
        return {{start, end}, hash};
    }
    [[noreturn]] void fail_on_name(char sigil) const;
    [[noreturn]] void fail_on_number() const;

    const char* at_ = nullptr;
    const char* begin_;
    const char* end_;
    uint32_t base_;
};

} // namespace qbecc
