// Integers that a loop gathers in a way that does not depend on the order of its turns: sums, bitwise folds, minima and
// maxima. Each lane can gather a share of its own. Floats cannot, as they round at every step.
#pragma once

#include <optional>

#include "ir/function.hpp"
#include "ir/vector.hpp"
#include "support/arena.hpp"

namespace qbecc {

/// A select of the lesser or greater of two values: `op(left, right)`.
struct Extreme {
    VectorOp op;
    Value left;
    Value right;
};
std::optional<Extreme> as_extreme(const Function& function, Value select);

struct Reduction {
    Value phi;
    Value next; ///< the phi's value for the following turn
    std::optional<VectorOp> op{};
    Value lanes{}; ///< the vector that stands for `phi`, and after the loop for `next`
};

/// Finds the operation of each phi of a loop whose blocks form one line. Returns false if one has none, or if a partial
/// result is used for anything but the next.
bool classify_reductions(const Function& function, std::span<const Block> blocks, std::span<Reduction> reductions,
                         Arena& scratch);

} // namespace qbecc
