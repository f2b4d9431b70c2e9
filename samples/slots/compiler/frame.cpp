// Slots that are never alive together share a place. qbecc shares stack space too, but IL cannot tell it that a slot
// is dead once its address has escaped, so here the front end knows better.
#include <algorithm>

#include "ir.hpp"

namespace slots {

/// Largest first, each slot takes the first place that none of its neighbours has. A single cell shares only with other
/// single cells: in an array's place it would stay in memory, when it could have had a register.
void lay_out_frame(Function& function) {
    constexpr size_t no_place = SIZE_MAX;
    std::vector<Slot*> order;
    for (Slot& slot : function.slots) order.emplace_back(&slot)->place = no_place;
    std::stable_sort(order.begin(), order.end(),
                     [](auto* one, auto* other) { return one->type->cells > other->type->cells; });

    std::vector<int64_t>& places = function.places;
    for (Slot* slot : order) {
        std::vector<bool> is_taken(places.size());
        for (const Slot* neighbour : slot->neighbours)
            if (neighbour->place != no_place) is_taken[neighbour->place] = true;
        auto suits = [&](size_t place) { return !is_taken[place] && (places[place] == 1) == (slot->type->cells == 1); };
        slot->place = 0;
        while (slot->place < places.size() && !suits(slot->place)) ++slot->place;
        if (slot->place == places.size()) places.push_back(slot->type->cells);
    }
}

} // namespace slots
