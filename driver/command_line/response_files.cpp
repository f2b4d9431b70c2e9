#include "command_line/response_files.hpp"

#include <algorithm>

#include "system/files.hpp"

namespace qbecc::driver {
namespace {

constexpr unsigned deepest_nesting = 32;
constexpr size_t most_files = 10'000;
constexpr size_t most_bytes = 16 << 20;

bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

[[noreturn]] void fail_on_open_quote(std::string_view before, const std::string& name) {
    auto line = static_cast<uint32_t>(std::count(before.begin(), before.end(), '\n') + 1);
    auto column = static_cast<uint32_t>(before.size() - before.rfind('\n'));
    fail_at({name, line, column}, "this quote is never closed");
}

class Expander {
public:
    Words expanded;
    Words paths;

    void add(const Words& words, unsigned depth) {
        for (const std::string& word : words) {
            has_ended_ |= word == "--";
            bool is_linkers = !expanded.empty() && expanded.back() == "-Xlinker"; // such as @rpath/NAME
            if (has_ended_ || is_linkers || word.size() < 2 || word[0] != '@')
                expanded.push_back(word);
            else
                add(read(word.substr(1), depth), depth + 1);
        }
    }

private:
    Words read(const std::string& path, unsigned depth) {
        if (depth == deepest_nesting)
            fail("response files nest more than " + std::to_string(deepest_nesting) + " deep at " + quote(path),
                 "does it name itself?");
        std::string text = read_text_file(path, most_bytes);
        bytes_ += text.size();
        paths.push_back(path);
        if (paths.size() > most_files || bytes_ > most_bytes)
            fail("response files pass the limit of " + std::to_string(most_files) + " files or " +
                 std::to_string(most_bytes >> 20) + " MiB at " + quote(path));
        return split_response_text(text, path);
    }

    bool has_ended_ = false;
    size_t bytes_ = 0;
};

} // namespace

Words expand_response_files(const Words& words, Words& paths) {
    Expander expander;
    expander.add(words, 0);
    paths = std::move(expander.paths);
    return std::move(expander.expanded);
}

Words split_response_text(std::string_view text, const std::string& name) {
    constexpr size_t nowhere = std::string_view::npos;
    Words words;
    bool is_in_word = false;
    size_t open_quote = nowhere;
    for (size_t at = 0; at < text.size(); ++at) {
        char letter = text[at];
        if (open_quote == nowhere && is_space(letter)) {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true)) words.emplace_back();
        if (letter == '\\' && at + 1 < text.size())
            words.back() += text[++at];
        else if (open_quote == nowhere && (letter == '"' || letter == '\''))
            open_quote = at;
        else if (open_quote != nowhere && letter == text[open_quote])
            open_quote = nowhere;
        else
            words.back() += letter;
    }
    if (open_quote != nowhere) fail_on_open_quote(text.substr(0, open_quote), name);
    return words;
}

std::string to_response_text(const Words& words) {
    std::string text;
    for (const std::string& word : words) {
        text += '"';
        for (char letter : word) {
            if (letter == '"' || letter == '\\') text += '\\';
            text += letter;
        }
        text += "\"\n";
    }
    return text;
}

} // namespace qbecc::driver
