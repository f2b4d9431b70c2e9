// Writing IL as text. There is little to it, since a temporary may be assigned many times and needs no phi.
#pragma once

#include "common/source.hpp"

namespace sample {

class IlWriter {
public:
    /// A line at the margin: a definition, a label or a closing brace.
    void line(const auto&... parts) { text_ += concat(parts..., '\n'); }
    void instruction(const auto&... parts) { line('\t', parts...); }

    /// An instruction whose result goes to a new temporary, which is returned.
    std::string compute(char type, const auto&... parts) {
        std::string result = concat("%t.", ++names_made_);
        instruction(result, " =", type, ' ', parts...);
        return result;
    }

    std::string new_label(std::string_view purpose) { return concat('@', purpose, '.', ++names_made_); }

    const std::string& text() const { return text_; }

private:
    std::string text_;
    uint64_t names_made_ = 0;
};

/// Any bytes as a string of IL.
inline std::string il_string(std::string_view bytes) {
    std::string text = "\"";
    for (unsigned char byte : bytes) {
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
        text += is_plain ? concat(static_cast<char>(byte)) : concat('\\', byte / 64, byte / 8 % 8, byte % 8);
    }
    return text + '"';
}

} // namespace sample
