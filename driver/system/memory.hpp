// The heap. A first touch of each 4 KiB page costs as much as compiling a few lines, and a huge page is 512 of them for
// the price of about 60.
#pragma once

#include <cstddef>

namespace qbecc::driver {

/// Puts what is allocated from now on in huge pages, if the system has them and this much IL is enough to gain by it.
/// Only the first call that is large enough has an effect.
void prepare_heap_for(size_t source_bytes);

} // namespace qbecc::driver
