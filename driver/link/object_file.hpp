// As much of object files as the driver needs: the members of an archive, and the global names in ELF and COFF.
// Judging a damaged file is left to the linker, so these give what they can read and never fail.
#pragma once

#include "failure.hpp"

namespace qbecc::driver {

bool is_archive(std::string_view bytes);

/// Pieces of `archive`, without its indexes.
std::vector<std::string_view> members_of(std::string_view archive);

/// The files that a thin archive stands for, by paths that start from its folder. Empty for any other file.
Words paths_in_thin_archive(std::string_view bytes);

struct GlobalNames {
    Words defined;
    Words needed;
};

/// Empty for any other format.
GlobalNames names_in_object(std::string_view bytes);

/// An object, or a member of an archive, which is linked only if it defines a name that is needed.
struct LinkUnit {
    GlobalNames names;
    bool is_optional = false;
};

/// Which units a linker would take, given that the names in `roots` are needed.
std::vector<bool> choose_units(const std::vector<LinkUnit>& units, const Words& roots);

} // namespace qbecc::driver
