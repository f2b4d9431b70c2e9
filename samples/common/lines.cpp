#include "common/lines.hpp"

#include <algorithm>

#include "common/cursor.hpp"

namespace sample {

std::vector<Line> Line::split(std::string_view text, char comment_sign) {
    auto is_sign = [](char c) { return std::string_view("(),:=").find(c) != std::string_view::npos; };
    auto is_in_word = [&](char c) { return !is_blank(c) && !is_sign(c) && c != '\n' && c != comment_sign; };

    std::vector<Line> lines;
    for (Cursor cursor(text); !cursor.at_end(); cursor.accept("\n")) {
        Line line;
        line.starts_at_margin_ = !is_blank(cursor.peek());
        for (cursor.skip_while(is_blank); !cursor.at_end() && cursor.peek() != '\n'; cursor.skip_while(is_blank)) {
            cursor.start_token();
            char first = cursor.next();
            if (first == comment_sign) {
                cursor.skip_while([](char c) { return c != '\n'; });
            } else {
                if (!is_sign(first)) cursor.skip_while(is_in_word);
                line.words_.push_back(cursor.token());
            }
        }
        if (!line.at_end()) lines.push_back(std::move(line));
    }
    return lines;
}

std::string_view Line::peek() const {
    return at_end() ? words_.back().substr(words_.back().size()) : words_[position_];
}

bool Line::accept(std::string_view word) {
    if (peek() != word) return false;
    ++position_;
    return true;
}

void Line::expect(std::string_view word) {
    if (!accept(word)) fail(peek(), "expected '", word, "'");
}

void Line::expect_end() const {
    if (!at_end()) fail(peek(), "expected the end of the line");
}

std::string_view Line::name() {
    auto is_in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.'; };
    std::string_view word = peek();
    if (at_end() || is_digit(word[0]) || !std::all_of(word.begin(), word.end(), is_in_name))
        fail(word, "expected a name");
    return words_[position_++];
}

int64_t Line::number(int64_t least, int64_t greatest) {
    int64_t number = 0;
    if (!parse_number(peek(), number) || number < least || number > greatest)
        fail(peek(), "expected a number from ", least, " to ", greatest);
    ++position_;
    return number;
}

} // namespace sample
