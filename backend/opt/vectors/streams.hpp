// The memory that a loop touches, and whether several turns may touch it at once.
//
// A vector loop runs each access for all its lanes before the next access. That changes the order of accesses from
// different turns, which matters only where a store meets another access.
#pragma once

#include <algorithm>

#include "opt/loops/motion.hpp"
#include "opt/memory/aliases.hpp"

namespace qbecc {

/// A load or store that moves by its own size in each turn, or a *cell*: a load that does not move.
struct Stream {
    Value access;
    Value base; ///< with `offset`, the address in the first turn
    int64_t offset;
    unsigned size;
    bool is_store;
    bool is_cell;
    Value object = Origin::untraced; ///< that it may reach
};

class Streams {
public:
    Streams(Function& function, Motions& motions, Arena& scratch)
        : function_(function), motions_(motions), streams_(scratch) {}

    /// The accesses come in the loop's order. Returns false unless it is a stream that moves in the same direction as
    /// the others.
    bool add(Value access);
    /// `twin` is the same load, made before the loop.
    void add_cell(Value load, Value twin);
    /// Comes after the last addition.
    void find_objects(const Aliases& aliases);

    std::span<const Stream> all() const { return {streams_.data(), streams_.size()}; }
    const Stream& of(Value access) const { return *std::ranges::find(streams_, access, &Stream::access); }
    bool descends() const { return descends_; }
    bool is_guarded() const { return is_guarded_; }

    /// Whether some stream has to be kept apart from another for the whole loop, so that its length is computed.
    bool needs_lengths() const;
    /// Adds words that must all be nonzero for `turns` turns to run `lanes` at a time. Returns false if they never can,
    /// or if it would be slow.
    bool add_conditions(unsigned lanes, Value turns, List<Value>& conditions);

private:
    bool may_meet(const Stream& one, const Stream& other) const;
    Value distance(const Stream& from, const Stream& to);
    Value keep_in_order(const Stream& earlier, const Stream& later, unsigned lanes);
    Value keep_apart(const Stream& one, const Stream& other, Value turns);

    Function& function_;
    const Aliases* aliases_ = nullptr;
    Motions& motions_;
    List<Stream> streams_;
    bool has_direction_ = false;
    bool descends_ = false;
    bool is_guarded_ = false;
};

} // namespace qbecc
