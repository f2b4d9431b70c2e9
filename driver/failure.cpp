#include "failure.hpp"

#include <cerrno>
#include <system_error>

namespace qbecc::driver {

Diagnostic make_error(Place place, std::string message, std::string hint) {
    Diagnostic error{.place = std::move(place), .message = std::move(message)};
    if (!hint.empty()) error.notes.push_back({{}, std::move(hint)});
    return error;
}

void fail_at(Place place, std::string message, std::string hint) {
    throw Failure{make_error(std::move(place), std::move(message), std::move(hint))};
}

void fail(std::string message, std::string hint) { fail_at({}, std::move(message), std::move(hint)); }

void fail_to(std::string_view action, std::string_view path) {
    std::string reason = std::generic_category().message(errno);
    fail("cannot " + std::string(action) + " " + quote(path) + ": " + reason);
}

std::string quote(std::string_view text) {
    constexpr size_t longest = 500;
    std::string result(1, '\'');
    result += text.substr(0, longest);
    return result + (text.size() > longest ? "...'" : "'");
}

std::string join(const Words& words, std::string_view separator) {
    std::string result;
    for (const std::string& word : words) {
        if (&word != words.data()) result += separator;
        result += word;
    }
    return result;
}

} // namespace qbecc::driver
