// Reading a language that has one statement on each line.
#pragma once

#include "common/source.hpp"

namespace sample {

/// Words are separated by blanks, and each of `( ) , : =` is a word by itself.
class Line {
public:
    /// The lines that have any words. A comment runs from `comment_sign` to the end of its line.
    static std::vector<Line> split(std::string_view text, char comment_sign);

    bool starts_at_margin() const { return starts_at_margin_; }
    bool at_end() const { return position_ == words_.size(); }
    /// The next word, which at the end is empty.
    std::string_view peek() const;
    bool accept(std::string_view word);

    // These fail unless the line goes on as they say.

    void expect(std::string_view word);
    void expect_end() const;
    std::string_view name(); ///< letters, digits, `_` and `.`, but no digit first
    int64_t number(int64_t least = INT64_MIN, int64_t greatest = INT64_MAX);

private:
    std::vector<std::string_view> words_;
    size_t position_ = 0;
    bool starts_at_margin_ = false;
};

} // namespace sample
