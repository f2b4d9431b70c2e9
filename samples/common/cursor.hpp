// What lexers and recursive parsers are made of.
#pragma once

#include <charconv>

#include "common/source.hpp"

namespace sample {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

/// Reads characters, and gathers them into tokens.
class Cursor {
public:
    explicit Cursor(std::string_view text) : rest_(text), token_start_(text.data()) {}

    bool at_end() const { return rest_.empty(); }
    /// Zero past the end.
    char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

    char next() {
        char c = peek();
        if (!at_end()) rest_.remove_prefix(1);
        return c;
    }
    bool accept(std::string_view text) {
        if (!rest_.starts_with(text)) return false;
        rest_.remove_prefix(text.size());
        return true;
    }
    void skip_while(auto belongs) {
        while (!at_end() && belongs(peek())) next();
    }

    void start_token() { token_start_ = rest_.data(); }
    std::string_view token() const { return {token_start_, rest_.data()}; }

private:
    std::string_view rest_;
    const char* token_start_;
};

/// Whether all of `text` is a number that fits. An integer's `base` may be given.
bool parse_number(std::string_view text, auto& number, auto... base) {
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
    return error == std::errc() && end == text.data() + text.size();
}

/// One level of a recursive parser, which so refuses input that would overflow its stack.
class Nesting {
public:
    static constexpr int limit = 500;

    Nesting(int& depth, std::string_view where) : depth_(depth) {
        if (++depth_ > limit) fail(where, "this is nested more than ", limit, " levels deep");
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

private:
    int& depth_;
};

} // namespace sample
