// Apple's systems put `_` before each name that C sees, and there IL's quoted names are taken as the linker's own.
// So `$"_f"` is read as `$f`, and any other quoted name gets a mark, which no name can otherwise hold.
#pragma once

#include <string_view>

namespace qbecc {

inline constexpr char verbatim_mark = '\1';

constexpr bool is_verbatim(std::string_view name) { return name.starts_with(verbatim_mark); }
constexpr std::string_view without_mark(std::string_view name) { return name.substr(is_verbatim(name) ? 1 : 0); }

} // namespace qbecc
