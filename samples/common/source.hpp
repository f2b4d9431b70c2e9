// A source file, and errors in it. Tokens and names are views of the file's text, so each is its own location.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sample {

inline void append(std::string& text, std::string_view part) { text += part; }
inline void append(std::string& text, char part) { text += part; }
inline void append(std::string& text, std::integral auto part) { text += std::to_string(part); }

/// Joins strings, characters and integers.
std::string concat(const auto&... parts) {
    std::string text;
    (append(text, parts), ...);
    return text;
}

/// The first error ends a translation.
struct Error {
    std::string_view where; ///< a part of the source's text
    std::string message;
};

[[noreturn]] void fail(std::string_view where, const auto&... message) { throw Error{where, concat(message...)}; }

/// Both count from one.
struct Position {
    uint32_t line;
    uint32_t column;
};

class SourceFile {
public:
    SourceFile(std::string name, std::string text);
    SourceFile(const SourceFile&) = delete;
    SourceFile& operator=(const SourceFile&) = delete;

    const std::string& name() const { return name_; }
    std::string_view text() const { return text_; }
    Position position_of(std::string_view part) const;

    /// The error as qbecc shows its own: `FILE:LINE:COLUMN: error: MESSAGE`, then the line with the place marked.
    std::string describe(const Error& error) const;

private:
    std::string name_;
    std::string text_;
    std::vector<size_t> line_starts_{0};
};

} // namespace sample
