#include "parse/problem.hpp"

#include <algorithm>
#include <array>

#include "ir/verbatim.hpp"

namespace qbecc {
namespace {

constexpr size_t longest_name = 64;

/// The fewest insertions, deletions, changes and swaps of neighbours that turn one name into the other.
size_t edit_distance(std::string_view one, std::string_view other) {
    std::array<std::array<uint8_t, longest_name + 1>, longest_name + 1> cost;
    for (size_t i = 0; i <= one.size(); ++i) {
        for (size_t j = 0; j <= other.size(); ++j) {
            int best = static_cast<int>(i + j);
            if (i > 0 && j > 0) {
                int change = cost[i - 1][j - 1] + (one[i - 1] != other[j - 1]);
                best = std::min({change, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
            }
            if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                best = std::min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = static_cast<uint8_t>(best);
        }
    }
    return cost[one.size()][other.size()];
}

} // namespace

std::string quote(std::string_view text, std::string_view sigil) {
    if (sigil == "$") text = without_mark(text);
    size_t length = std::min(text.size(), 2 * longest_name);
    while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
    return join('\'', sigil, text.substr(0, length), length < text.size() ? "...'" : "'");
}

Speller::Speller(std::string_view written) : written_(written), best_distance_((written.size() + 1) / 3 + 1) {}

void Speller::consider(std::string_view candidate) {
    auto [shorter, longer] = std::minmax({written_.size(), candidate.size()});
    if (longer > longest_name || longer - shorter >= best_distance_ || candidate == written_) return;
    if (size_t distance = edit_distance(written_, candidate); distance < best_distance_) {
        best_distance_ = distance;
        best_ = candidate;
    }
}

Problem Speller::with_suggestion(Problem problem, std::string_view sigil) const {
    if (best_.empty()) return problem;
    problem.message += join("; did you mean ", quote(best_, sigil), '?');
    problem.replacement = join(sigil, best_);
    return problem;
}

} // namespace qbecc
