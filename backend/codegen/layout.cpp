// The order of blocks in the output. Edges are taken hottest first, and each joins two chains of blocks if it can, as
// in Pettis and Hansen's method. The chains then keep the order of the code, except that cold ones go last.
#include <algorithm>
#include <utility>

#include "codegen/stages.hpp"

namespace qbecc {
namespace {

constexpr MachineBlock entry{};
constexpr float cold_frequency = 0.02F;
/// A return rarer than this jumps to another's epilogue, if that is long.
constexpr float rare_return = 0.3F;
constexpr float rare_edge = 0.25F; ///< as a share of what reaches a join

bool is_empty(const MachineBlockInfo& block) { return block.code.count == 0 && !block.opens_frame; }

void continue_at(MachineFunction& function, MachineBlock from, MachineBlock to) {
    MachineBlockInfo& block = function.blocks[from];
    --block.code.count;
    block.successors = {static_cast<uint32_t>(function.edges.size()), 1};
    function.edges.push_back({from, to, block.frequency, 0});
}

void share_epilogues(MachineFunction& function, Arena& scratch) {
    List<MachineBlock> returns(scratch);
    for (MachineBlock block : function.blocks.indices()) {
        const MachineBlockInfo& info = function.blocks[block];
        if (info.has_frame && info.code.count != 0 && function.code_of(block).back().opcode == Common::Return)
            returns.push(block);
    }
    if (returns.size() < 2) return;
    MachineBlock hottest =
        *std::ranges::max_element(returns, {}, [&](auto block) { return function.blocks[block].frequency; });
    MachineBlockInfo epilogue = function.blocks[hottest];
    epilogue.code = {epilogue.code.start + epilogue.code.count - 1, 1};
    epilogue.opens_frame = false;
    MachineBlock shared = function.blocks.add(epilogue);
    bool is_long = std::popcount(function.frame.saved) >= 2;
    for (MachineBlock block : returns) {
        const MachineBlockInfo& info = function.blocks[block];
        if (block == hottest || info.code.count == 1 || (is_long && info.frequency < rare_return))
            continue_at(function, block, shared);
    }
}

/// The edges into a join often need the same moves. A rare edge then goes by way of another's.
void share_edge_moves(MachineFunction& function, Arena& scratch) {
    auto are_alike = [](const MachineInst& one, const MachineInst& other) {
        return one.opcode == other.opcode && one.result == other.result && one.inputs == other.inputs;
    };
    using Seen = std::array<MachineBlock, 3>; // the latest few that lead to a join; the entry stands for none
    Table<MachineBlock, Seen> seen(scratch, function.blocks.size());
    for (MachineBlock block : function.blocks.indices()) {
        MachineBlockInfo& info = function.blocks[block];
        bool was_added_for_edge = block != entry && info.predecessors.count == 0;
        if (!was_added_for_edge || info.code.count == 0 || info.opens_frame) continue;
        MachineEdge& edge = function.successors(block)[0];
        if (info.frequency > rare_edge * function.blocks[edge.to].frequency) continue;
        Seen& others = seen[edge.to];
        auto* twin = std::ranges::find_if(others, [&](MachineBlock other) {
            return other != entry && std::ranges::equal(function.code_of(block), function.code_of(other), are_alike);
        });
        if (twin == others.end()) {
            others = {block, others[0], others[1]};
        } else {
            info.code.count = 0;
            edge.to = *twin;
        }
    }
}

/// Points each edge past any empty blocks. An endless loop of them stays.
void skip_empty_blocks(MachineFunction& function, Arena& scratch) {
    Table<MachineBlock, MachineBlock> destination(scratch, function.blocks.size(), none<MachineBlock>);
    List<MachineBlock> path(scratch);
    for (MachineEdge& edge : function.edges) {
        MachineBlock block = edge.to;
        while (destination[block] == none<MachineBlock>) {
            destination[block] = block;
            if (!is_empty(function.blocks[block])) break;
            path.push(block);
            block = function.successors(block)[0].to;
        }
        edge.to = destination[block];
        while (!path.empty()) destination[path.pop()] = edge.to;
    }
}

class Chains {
public:
    Chains(MachineFunction& function, Arena& scratch)
        : function_(function), scratch_(scratch), links_(scratch, function.blocks.size()), reached_(scratch) {}

    void find_reachable() {
        auto reach = [&](MachineBlock block, uint32_t rank) {
            if (links_[block].other_end != none<MachineBlock>) return;
            links_[block] = {.other_end = block, .rank = rank};
            reached_.push(block);
        };
        // A block that allocation added has no rank of its own, and takes its predecessor's.
        reach(entry, 0);
        for (uint32_t i = 0; i < reached_.size(); ++i) {
            MachineBlock block = reached_[i];
            for (const MachineEdge& edge : function_.successors(block))
                reach(edge.to, function_.blocks[edge.to].predecessors.count != 0 ? raw(edge.to) : links_[block].rank);
        }
    }

    void join_hottest_first(bool optimise) {
        List<uint64_t> keys(scratch_, static_cast<uint32_t>(function_.edges.size()));
        for (MachineBlock block : reached_) {
            const MachineBlockInfo& info = function_.blocks[block];
            for (uint32_t i = 0; i < info.successors.count && info.table.count == 0; ++i) {
                uint32_t number = info.successors.start + i;
                keys.push(uint64_t{~std::bit_cast<uint32_t>(gain_from(function_.edges[number]))} << 32 | number);
            }
        }
        if (optimise) std::sort(keys.begin(), keys.end());
        for (uint64_t key : keys) join(function_.edges[static_cast<uint32_t>(key)]);
    }

    void write_layout() {
        List<uint64_t> heads(scratch_);
        for (MachineBlock block : reached_) {
            if (links_[block].has_previous) continue;
            bool is_cold = function_.blocks[block].frequency < cold_frequency;
            uint64_t order = block == entry ? 0 : uint64_t{is_cold} << 31 | (links_[block].rank + 1);
            heads.push(order << 32 | raw(block));
        }
        std::sort(heads.begin(), heads.end());
        for (uint64_t head : heads)
            for (auto block = static_cast<MachineBlock>(head); block != none<MachineBlock>; block = links_[block].next)
                function_.layout.push_back(block);
    }

private:
    struct Link {
        MachineBlock next = none<MachineBlock>;
        MachineBlock other_end = none<MachineBlock>; ///< of the chain; right at its two ends
        uint32_t rank = 0;
        bool has_previous = false;
    };

    // Falling through saves a whole instruction where the block would need a jump. A loop's test is best left as the
    // one backward branch.
    float gain_from(const MachineEdge& edge) const {
        if (function_.successors(edge.from).size() == 1) return edge.frequency * 1.25F;
        return links_[edge.to].rank <= links_[edge.from].rank ? edge.frequency * 0.2F : edge.frequency;
    }

    void join(const MachineEdge& edge) {
        Link& tail = links_[edge.from];
        Link& head = links_[edge.to];
        if (tail.next != none<MachineBlock> || head.has_previous || tail.other_end == edge.to) return;
        MachineBlock first = tail.other_end;
        MachineBlock last = head.other_end;
        tail.next = edge.to;
        head.has_previous = true;
        links_[first].other_end = last;
        links_[last].other_end = first;
    }

    MachineFunction& function_;
    Arena& scratch_;
    Table<MachineBlock, Link> links_;
    List<MachineBlock> reached_;
};

} // namespace

void lay_out_blocks(MachineFunction& function, bool optimise, Arena& scratch) {
    if (optimise) share_edge_moves(function, scratch);
    if (optimise) share_epilogues(function, scratch);
    skip_empty_blocks(function, scratch);
    Chains chains(function, scratch);
    chains.find_reachable();
    chains.join_hottest_first(optimise);
    chains.write_layout();
}

} // namespace qbecc
