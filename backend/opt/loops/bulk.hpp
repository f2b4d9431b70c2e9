// Loops that only fill or copy memory, an element at a time.
#pragma once

#include "opt/loops/motion.hpp"

namespace qbecc {

/// If the loop is one, puts another before it that does most of its turns in wide steps, and returns true. The loop's
/// motions are known, and it has a preheader afterwards too.
bool add_bulk_loop(Function& function, const LoopShape& loop, Motions& motions);

} // namespace qbecc
