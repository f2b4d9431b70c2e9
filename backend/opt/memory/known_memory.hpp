// What memory holds, for a walk in dominator preorder.
//
// The walk records each block's loads, stores and other writes. A load then searches back along every path for an
// access that covers its bytes, and where paths bring different values it gets a phi. The search never crosses a loop's
// header, so a polling loop keeps its load.
#pragma once

#include "opt/memory/aliases.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {

class KnownMemory {
public:
    KnownMemory(Function& function, const Aliases& aliases, PassContext& context);

    void enter(Block block);
    /// Notes an instruction of the current block that reads or writes memory.
    void record(Value instruction);
    /// The value that a load in the current block would give, or `none`. Either way the load is recorded.
    Value forward(Value load, Folder& folder);

private:
    struct Event {
        Access access; ///< its size is zero unless the instruction is a plain load or store
        Value instruction;
        Value value; ///< whose low bytes the memory then holds
        bool writes;
    };
    /// Where the bytes come from: an event, or a block with `merged` set whose predecessors disagree.
    using Source = uint32_t;
    static constexpr Source unknown = UINT32_MAX;
    static constexpr Source merged = 1U << 31;
    struct BlockState {
        uint32_t begin = 0; ///< of its events
        uint32_t end = 0;
        uint32_t search = 0; ///< the last one to reach its start; the rest is what that found
        Source source = unknown;
        uint32_t first_incoming = 0;
    };

    void add(const Event& event);
    Source search(Block block);
    Source search_predecessors(Block block);
    Value fetch(Source source, Folder& folder, Value position);
    Value constant_data(const Inst& load);

    Function& function_;
    const Module& module_;
    const TargetTraits& target_;
    const Aliases& aliases_;
    const Dominators& dominators_;
    List<Event> events_;
    Table<Block, BlockState> blocks_;
    Table<Value, uint32_t> touched_; ///< for each base, a filter of the offsets that events have covered
    Block block_{};

    // The current search.
    Access wanted_{};
    Inst load_;
    uint32_t search_count_ = 0;
    int steps_left_ = 0;
    List<Source> incoming_;
    List<Value> phis_; ///< beside the first of a merged block's `incoming_`
};

} // namespace qbecc
