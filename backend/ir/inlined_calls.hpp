// The calls that were inlined into a function, which a debugger shows as frames.
//
// Passes hand locations on without reading them. So an instruction from an inlined call gets a location beyond every
// source, which stands for a real one and the call. Only a function that will have such debug information has any.
#pragma once

#include "ir/instruction.hpp"
#include "support/error.hpp"

namespace qbecc {

enum class InlinedCall : uint32_t {};

class InlinedCalls {
public:
    struct Info {
        Symbol callee;
        Location site;      ///< in a source
        InlinedCall parent; ///< the call whose body holds this one, or `none`; it comes earlier
        uint32_t depth;
    };

    void clear() {
        calls_.clear();
        places_.clear();
    }
    uint32_t count() const { return calls_.size(); }
    const Info& operator[](InlinedCall call) const { return calls_[call]; }
    uint32_t depth_of(InlinedCall call) const { return call == none<InlinedCall> ? 0 : calls_[call].depth; }
    InlinedCall add(Symbol callee, Location site, InlinedCall parent) {
        return calls_.add({callee, site, parent, depth_of(parent) + 1});
    }

    Location source_of(Location location) const { return place_of(location).source; }
    InlinedCall call_of(Location location) const { return place_of(location).call; }
    /// The location that stands for one in a source, as part of a call.
    Location within(InlinedCall call, Location source) {
        if (call == none<InlinedCall>) return source;
        places_.push_back({source, call});
        return static_cast<Location>(first_place + places_.size() - 1);
    }

private:
    static constexpr uint32_t first_place = uint32_t{1} << 31;
    struct Place {
        Location source;
        InlinedCall call;
    };

    Place place_of(Location location) const {
        bool is_plain = raw(location) < first_place || location == none<Location>;
        return is_plain ? Place{location, none<InlinedCall>} : places_[raw(location) - first_place];
    }

    Pool<InlinedCall, Info> calls_;
    std::vector<Place> places_;
};

} // namespace qbecc
