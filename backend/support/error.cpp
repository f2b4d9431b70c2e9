#include "support/error.hpp"

namespace qbecc {

void internal_error(std::string_view message) { throw InternalError{std::string(message)}; }

} // namespace qbecc
