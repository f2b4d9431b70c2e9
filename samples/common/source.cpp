#include "common/source.hpp"

#include <algorithm>

#include <qbecc/diagnostic.hpp>

namespace sample {

SourceFile::SourceFile(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
    for (size_t i = 0; i < text_.size(); ++i)
        if (text_[i] == '\n') line_starts_.push_back(i + 1);
}

Position SourceFile::position_of(std::string_view part) const {
    auto offset = static_cast<size_t>(part.data() - text_.data());
    auto next_line = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset);
    return {static_cast<uint32_t>(next_line - line_starts_.begin()), static_cast<uint32_t>(offset - next_line[-1] + 1)};
}

std::string SourceFile::describe(const Error& error) const {
    auto [line, column] = position_of(error.where);
    std::string_view rest = text().substr(line_starts_[line - 1]);
    std::string excerpt(rest.substr(0, rest.find_first_of("\r\n")));
    qbecc::Diagnostic diagnostic{.place = {name_, line, column, static_cast<uint32_t>(error.where.size()), excerpt},
                                 .message = error.message};
    return qbecc::format_text({&diagnostic, 1});
}

} // namespace sample
