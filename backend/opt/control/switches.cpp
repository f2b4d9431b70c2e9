// Switch recovery. IL has no switch, so front ends emit chains and trees of comparisons of one value with constants.
// This pass reads such a tree as a map from ranges of the value to destinations, and builds it anew from jump tables,
// bit tests, range tests and a binary search over those.
//
// Values are handled as *keys*: their bits with the sign bit flipped, so that unsigned order is the signed order.
#include <tuple>
#include <utility>

#include "opt/passes.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

constexpr uint32_t min_table_cases = 5;
constexpr uint32_t min_bit_test_cases = 3; ///< for each destination that a mask picks out
constexpr uint32_t max_masks = 2;
constexpr uint64_t max_case_width = 64;            ///< of a range that joins a table
constexpr std::array<uint64_t, 2> max_gaps{48, 8}; ///< between neighbours in a table: tried in this order
constexpr uint64_t entries_per_case = 10;          ///< on average, in a table with the wider gaps
constexpr uint64_t max_padding = 32;               ///< entries added to a table so that it needs no range check
constexpr uint32_t max_linear_clusters = 3;
constexpr uint32_t min_searched_tests = 8; ///< below which a chain keeps the order that it was written in
constexpr unsigned max_compared_edges = 4;

/// The keys from `first` to `first + extent`, which may wrap round.
struct Arc {
    uint64_t first;
    uint64_t extent;
};

struct Test {
    Value subject;
    Arc arc; ///< the keys that go to successor `inside`
    uint32_t inside;
};

/// What the block's branch asks about a value, if it compares one with a constant.
std::optional<Test> read_test(const Function& function, Block block) {
    const Inst& jump = function[function.terminator(block)];
    if (jump.op != Op::Branch) return std::nullopt;
    const Inst& compare = function[jump.args[0]];
    Test test{jump.args[0], {0, 0}, 1};
    if (compare.op == Op::Compare) {
        if (is_float(compare.condition()) || !function.is_constant(compare.args[1])) return std::nullopt;
        test.subject = compare.args[0];
        Type type = function.type_of(test.subject);
        uint64_t bits = function[compare.args[1]].bits();
        Condition condition = compare.condition();
        test.inside = raw(condition) % 2;
        if (test.inside == 1) condition = opposite(condition);
        uint64_t lowest = is_unsigned(condition) ? 0 : sign_bit_of(type);
        uint64_t below = (bits - lowest) & mask_of(type);
        if (condition == Condition::Equal) {
            test.arc = {bits, 0};
        } else if (condition == Condition::Less || condition == Condition::Below) {
            if (below == 0) return std::nullopt;
            test.arc = {lowest, below - 1};
        } else {
            if (below == mask_of(type)) return std::nullopt;
            test.arc = {bits + 1, mask_of(type) - below - 1};
        }
    }
    if (const Inst& sum = function[test.subject]; sum.op == Op::Add && function.is_constant(sum.args[1])) {
        test.subject = sum.args[0];
        test.arc.first -= function[sum.args[1]].bits();
    }
    Type type = function.type_of(test.subject);
    test.arc.first = (test.arc.first ^ sign_bit_of(type)) & mask_of(type);
    return test;
}

/// The folder tests a bit field for zero by masking it where it lies.
bool tests_in_place(const Function& function, const Test& test, Value subject) {
    const Inst& masked = function[test.subject];
    if (masked.op != Op::And || test.arc.extent != 0 || test.arc.first != sign_bit_of(masked.type)) return false;
    std::optional<BitField> field = as_bit_field(function, subject);
    return field && masked.args[0] == field->whole && function.is_constant(masked.args[1]) &&
           function[masked.args[1]].bits() == field->mask;
}

/// The test of a block that does nothing else, and that only its parent in the tree leads to.
std::optional<Test> read_inner_test(const Function& function, Block block, Value subject) {
    if (function.predecessors(block).size() != 1) return std::nullopt;
    std::optional<Test> test = read_test(function, block);
    if (!test || (test->subject != subject && !tests_in_place(function, *test, subject))) return std::nullopt;
    Value tested = std::exchange(test->subject, subject);
    Value jump = function.terminator(block);
    Value condition = function[jump].args[0];
    for (Value value : function.instructions(block)) {
        const Inst& inst = function[value];
        bool is_offset = inst.op == Op::Add && inst.args[0] == subject && function.is_constant(inst.args[1]);
        if (value != jump && value != tested && !is_offset && (value != condition || inst.op != Op::Compare))
            return std::nullopt;
    }
    return test;
}

/// Keys that go to one destination.
struct Case {
    uint64_t first;
    uint64_t last;
    uint32_t destination;
};

/// Turns a tree of tests into sorted cases that cover every key.
class TreeReader {
public:
    TreeReader(const Function& function, Arena& scratch)
        : blocks(scratch), destinations(scratch), cases(scratch), function_(function), nodes_(scratch),
          claims_(scratch), borders_(scratch), unpainted_(scratch), latest_to_(scratch, function.block_count()) {}

    void read(Block root, const Test& test) {
        mask_ = mask_of(function_.type_of(test.subject));
        blocks.clear();
        destinations.clear();
        claims_.clear();
        nodes_.push({root, test, {0, mask_}});
        while (!nodes_.empty()) visit(nodes_.pop());
        paint();
    }

    /// An edge out of the tree. Edges to one block with the same phi operands are one destination.
    struct Destination {
        Edge edge;
        uint32_t previous; ///< to the same block
    };
    List<Block> blocks;
    List<Destination> destinations;
    List<Case> cases;

private:
    struct Node {
        Block block;
        Test test;
        Arc keys; ///< all that can get here, and some that an ancestor has claimed
    };

    // A side whose keys have a hole can only be followed if the other side is a leaf, which claims the hole first.
    void visit(Node node) {
        blocks.push(node.block);
        Arc arc = node.test.arc;
        if (node.keys.extent == mask_ && arc.extent != 0) node.keys.first = arc.first;
        Arc rest{(arc.first + arc.extent + 1) & mask_, mask_ - arc.extent - 1};
        bool is_inner_open = false;
        for (bool is_inside : {true, false}) {
            Edge edge{node.block, is_inside ? node.test.inside : 1 - node.test.inside};
            Block target = function_.successor(node.block, edge.position);
            auto [count, pieces] = intersect(node.keys, is_inside ? arc : rest);
            std::optional<Test> inner = read_inner_test(function_, target, node.test.subject);
            bool is_followed = inner && (is_inside ? count == 1 && pieces[0].extent != 0
                                                   : count == 1 || (count == 2 && !is_inner_open));
            if (is_followed && !is_inside && arc.extent == 0) {
                nodes_.push({target, *inner, node.keys});
            } else if (is_followed) {
                nodes_.push({target, *inner, count == 1 ? pieces[0] : node.keys});
                is_inner_open = true;
            } else if (count != 0) {
                uint32_t destination = destination_of(edge);
                for (unsigned i = 0; i < count; ++i) claim(pieces[i], destination);
            }
        }
    }

    std::pair<unsigned, std::array<Arc, 2>> intersect(Arc keys, Arc arc) const {
        std::array<Arc, 2> pieces{};
        unsigned count = 0;
        uint64_t start = (arc.first - keys.first) & mask_;
        uint64_t end = (start + arc.extent) & mask_;
        if (end < start) pieces[count++] = {keys.first, std::min(end, keys.extent)};
        if (start <= keys.extent)
            pieces[count++] = {arc.first, (end < start ? keys.extent : std::min(end, keys.extent)) - start};
        return {count, pieces};
    }

    void claim(Arc arc, uint32_t destination) {
        uint64_t last = (arc.first + arc.extent) & mask_;
        if (last < arc.first) claims_.push({0, last, destination});
        claims_.push({arc.first, last < arc.first ? mask_ : last, destination});
    }

    uint32_t destination_of(Edge edge) {
        Edge arrival = function_.successors(edge.block)[edge.position];
        auto arrival_of = [&](uint32_t known) {
            return function_.successors(destinations[known].edge.block)[destinations[known].edge.position];
        };
        latest_to_.cover(function_.block_count());
        uint32_t& latest = latest_to_[arrival.block];
        if (latest >= destinations.size() || arrival_of(latest).block != arrival.block) latest = UINT32_MAX;
        uint32_t* link = &latest;
        for (unsigned step = 0; *link != UINT32_MAX && step < max_compared_edges; ++step) {
            uint32_t known = *link;
            bool is_same = true;
            for (Value phi : function_.phis(arrival.block))
                is_same &=
                    function_.operands(phi)[arrival.position] == function_.operands(phi)[arrival_of(known).position];
            if (is_same) {
                *link = destinations[known].previous;
                destinations[known].previous = std::exchange(latest, known);
                return known;
            }
            link = &destinations[known].previous;
        }
        destinations.push({edge, latest});
        return latest = destinations.size() - 1;
    }

    /// Cuts the keys at the ends of every claim, and gives each piece to the earliest claim that covers it.
    void paint() {
        borders_.clear();
        for (const Case& claim : claims_) {
            borders_.push(claim.first);
            if (claim.last != mask_) borders_.push(claim.last + 1);
        }
        std::sort(borders_.begin(), borders_.end());
        uint32_t count = std::unique(borders_.begin(), borders_.end()) - borders_.begin();
        cases.resize(count);
        unpainted_.resize(count + 1);
        for (uint32_t i = 0; i <= count; ++i) unpainted_[i] = i;
        for (const Case& claim : claims_) {
            uint32_t piece =
                std::lower_bound(borders_.begin(), borders_.begin() + count, claim.first) - borders_.begin();
            for (;; ++unpainted_[piece]) {
                while (unpainted_[piece] != piece) piece = unpainted_[piece] = unpainted_[unpainted_[piece]];
                if (piece == count || borders_[piece] > claim.last) break;
                cases[piece] = {borders_[piece], piece + 1 < count ? borders_[piece + 1] - 1 : mask_,
                                claim.destination};
            }
        }
    }

    const Function& function_;
    uint64_t mask_ = 0;
    List<Node> nodes_;
    List<Case> claims_;
    List<uint64_t> borders_;
    List<uint32_t> unpainted_; ///< leads to the next piece that has no owner yet
    Table<Block, uint32_t> latest_to_;
};

/// Plans and builds the code for the cases of one tree.
class TreeWriter {
public:
    TreeWriter(Function& function, PassContext& context, const TreeReader& tree)
        : function_(function), tree_(tree), build_(function, context.target), cases_(context.scratch),
          clusters_(context.scratch), targets_(context.scratch), positions_(context.scratch), table_(context.scratch),
          widths_(context.scratch) {}

    /// Returns whether the new code would be better than the tree.
    bool plan(Value subject) {
        subject_ = subject;
        type_ = function_.type_of(subject);
        Range range = range_of(function_, subject);
        keys_ = {bits_of_key(range.low), bits_of_key(range.high), 0};
        choose_cases();
        clusters_.clear();
        find_clusters(0, cases_.size(), 0);
        bool has_table = std::any_of(clusters_.begin(), clusters_.end(), [](Cluster one) { return one.count() > 1; });
        uint32_t old_tests = tree_.blocks.size();
        return has_table || old_tests >= min_searched_tests ||
               (clusters_.size() < old_tests && clusters_.size() <= max_linear_clusters);
    }

    void write() {
        Block root = tree_.blocks[0];
        Value jump = function_.terminator(root);
        where_ = function_.location_of(jump);
        // What the inner blocks computed may have users beyond the tree.
        for (uint32_t i = 1; i < tree_.blocks.size(); ++i) {
            for (Value value : function_.instructions(tree_.blocks[i])) {
                if (function_[value].op == Op::Branch) break;
                function_.unlink(value);
                function_.insert_before(jump, value);
            }
        }
        targets_.clear();
        for (auto [edge, unused] : tree_.destinations) {
            Block target = function_.successor(edge.block, edge.position);
            bool has_phis = function_[function_.first(target)].op == Op::Phi;
            targets_.push(has_phis ? function_.split_edge(edge.block, edge.position) : target);
        }
        positions_.clear();
        positions_.resize(targets_.size(), UINT32_MAX);
        Block search = write_search(0, clusters_.size(), keys_);
        function_.keep_only_successor(root, 0);
        function_.remove_edge(root, 0);
        function_.add_edge(root, search);
    }

private:
    /// A run of cases: one alone, or several that a table or masks tell apart.
    struct Cluster {
        uint32_t begin;
        uint32_t end;
        bool uses_masks = false;
        uint32_t count() const { return end - begin; }
    };

    /// Also the key of some bits.
    uint64_t bits_of_key(uint64_t key) const { return (key ^ sign_bit_of(type_)) & mask_of(type_); }

    /// Clips and joins the cases, and leaves out the destination that has the most keys.
    void choose_cases() {
        cases_.clear();
        widths_.clear();
        widths_.resize(tree_.destinations.size());
        for (Case one : tree_.cases) {
            if (one.last < keys_.first || one.first > keys_.last) continue;
            one = {std::max(one.first, keys_.first), std::min(one.last, keys_.last), one.destination};
            widths_[one.destination] += (one.last - one.first) / 2 + 1;
            if (!cases_.empty() && cases_.back().destination == one.destination)
                cases_.back().last = one.last;
            else
                cases_.push(one);
        }
        fallback_ = std::max_element(widths_.begin(), widths_.end()) - widths_.begin();
        auto is_fallback = [&](const Case& one) { return one.destination == fallback_; };
        cases_.resize(std::remove_if(cases_.begin(), cases_.end(), is_fallback) - cases_.begin());
    }

    void find_clusters(uint32_t begin, uint32_t end, size_t attempt) {
        auto is_narrow = [&](uint32_t i) { return cases_[i].last - cases_[i].first < max_case_width; };
        for (uint32_t next = begin; begin < end; begin = next) {
            for (++next; next < end && attempt < max_gaps.size() && is_narrow(next - 1) && is_narrow(next); ++next)
                if (cases_[next].first - cases_[next - 1].last > max_gaps[attempt]) break;
            Cluster cluster{begin, next};
            uint64_t extent = cases_[next - 1].last - cases_[begin].first;
            cluster.uses_masks = extent < 64 && suits_masks(cluster);
            bool is_dense = attempt > 0 || extent < entries_per_case * cluster.count();
            if (cluster.count() == 1 || cluster.uses_masks || (cluster.count() >= min_table_cases && is_dense))
                clusters_.push(cluster);
            else
                find_clusters(begin, next, attempt + 1);
        }
    }

    bool suits_masks(Cluster cluster) const {
        uint32_t masks = 0;
        uint32_t tests = 0;
        for (uint32_t i = cluster.begin; i < cluster.end; ++i) {
            masks += is_first_to_its_destination(cluster, i);
            tests += cases_[i].first == cases_[i].last ? 1 : 2;
        }
        return cluster.count() > masks && masks <= max_masks && tests >= masks * min_bit_test_cases;
    }
    bool is_first_to_its_destination(Cluster cluster, uint32_t position) const {
        return std::none_of(&cases_[cluster.begin], &cases_[position],
                            [&](const Case& one) { return one.destination == cases_[position].destination; });
    }

    /// A new block that ends in a branch, before which `build_` writes.
    Block open_block() {
        Block block = function_.add_block();
        build_.move_before(function_.append(block, Inst::make(Op::Branch, Type::None), where_));
        return block;
    }
    Block branch(Block block, Value condition, Block if_nonzero, Block if_zero) {
        function_[function_.terminator(block)].args[0] = condition;
        function_.add_edge(block, if_nonzero);
        function_.add_edge(block, if_zero);
        return block;
    }
    Value compare_with_key(Condition condition, uint64_t key) {
        return build_.compare(condition, subject_, function_.constant(type_, bits_of_key(key)));
    }
    Value distance_from(uint64_t key) { return build_.make(Op::Subtract, subject_, bits_of_key(key)); }

    /// Each `write_` function returns the block to enter. `keys` are those that can get there.
    Block write_search(uint32_t begin, uint32_t end, Case keys) {
        if (end - begin <= max_linear_clusters) {
            Block rest = targets_[fallback_];
            // The largest cluster is likely the most used, so it is tested first.
            std::stable_sort(&clusters_[begin], &clusters_[end],
                             [](Cluster one, Cluster other) { return one.count() > other.count(); });
            for (uint32_t i = end; i-- > begin;) rest = write_cluster(clusters_[i], keys, rest, end - begin == 1);
            return rest;
        }
        uint32_t middle = (begin + end) / 2;
        uint64_t pivot = cases_[clusters_[middle].begin].first;
        Block lower = write_search(begin, middle, {keys.first, pivot - 1, 0});
        Block upper = write_search(middle, end, {pivot, keys.last, 0});
        Block block = open_block();
        return branch(block, compare_with_key(Condition::Less, pivot), lower, upper);
    }

    Block write_cluster(Cluster cluster, Case keys, Block otherwise, bool is_alone) {
        uint64_t first = cases_[cluster.begin].first;
        uint64_t last = cases_[cluster.end - 1].last;
        Block inside = targets_[cases_[cluster.begin].destination];
        if (cluster.count() > 1) {
            // Starting at zero saves a subtraction, and covering every key saves the check.
            auto may_widen = [&](uint64_t from, uint64_t to) {
                return is_alone && from <= first &&
                       (cluster.uses_masks ? to - from < 64 : first - from < max_padding && to - last < max_padding);
            };
            if (may_widen(keys.first, keys.last))
                std::tie(first, last) = std::pair(keys.first, keys.last);
            else if (may_widen(bits_of_key(0), last))
                first = bits_of_key(0);
            inside = cluster.uses_masks ? write_masks(cluster, first) : write_table(cluster, first, last);
        }
        if (first <= keys.first && last >= keys.last) return inside;
        Block block = open_block();
        Value is_inside = none<Value>;
        if (first == last)
            is_inside = compare_with_key(Condition::Equal, first);
        else if (cluster.count() == 1 && first == keys.first)
            is_inside = compare_with_key(Condition::LessEqual, last);
        else if (cluster.count() == 1 && last == keys.last)
            is_inside = compare_with_key(Condition::GreaterEqual, first);
        else
            is_inside =
                build_.compare(Condition::BelowEqual, distance_from(first), function_.constant(type_, last - first));
        return branch(block, is_inside, inside, otherwise);
    }

    Block write_masks(Cluster cluster, uint64_t first) {
        Block rest = targets_[fallback_];
        for (uint32_t i = cluster.end; i-- > cluster.begin;) {
            if (!is_first_to_its_destination(cluster, i)) continue;
            uint64_t mask = 0;
            for (uint32_t j = i; j < cluster.end; ++j)
                if (cases_[j].destination == cases_[i].destination)
                    mask |= low_mask(cases_[j].last - first + 1) & ~low_mask(cases_[j].first - first);
            Block block = open_block();
            Value count = build_.reinterpret(Type::Word, distance_from(first));
            Value shifted = build_.make(Op::ShiftRight, function_.constant(Type::Long, mask), count);
            Value bit = build_.make(Op::And, build_.reinterpret(Type::Word, shifted), 1);
            rest = branch(block, bit, targets_[cases_[i].destination], rest);
        }
        return rest;
    }

    Block write_table(Cluster cluster, uint64_t first, uint64_t last) {
        Block block = open_block();
        auto fill_to = [&](uint64_t size, uint32_t destination) {
            if (size == table_.size()) return;
            if (positions_[destination] == UINT32_MAX) {
                positions_[destination] = function_.successors(block).size();
                function_.add_edge(block, targets_[destination]);
            }
            table_.resize(size, positions_[destination]);
        };
        table_.clear();
        for (uint32_t i = cluster.begin; i < cluster.end; ++i) {
            fill_to(cases_[i].first - first, fallback_);
            fill_to(cases_[i].last - first + 1, cases_[i].destination);
        }
        fill_to(last - first + 1, fallback_);
        positions_[fallback_] = UINT32_MAX;
        for (uint32_t i = cluster.begin; i < cluster.end; ++i) positions_[cases_[i].destination] = UINT32_MAX;
        Inst jump = function_.table_jump(build_.reinterpret(Type::Long, distance_from(first)), table_);
        function_[function_.terminator(block)] = jump;
        return block;
    }

    Function& function_;
    const TreeReader& tree_;
    Folder build_;
    Value subject_{};
    Type type_{};
    Location where_{};
    Case keys_{}; ///< that the subject can have
    uint32_t fallback_ = 0;
    List<Case> cases_;
    List<Cluster> clusters_;
    List<Block> targets_;      ///< for each destination, a block without phis
    List<uint32_t> positions_; ///< for each destination, among the successors of the table being written
    List<uint32_t> table_;
    List<uint64_t> widths_;
};

std::optional<Test> read_root_test(const Function& function, Block block) {
    std::optional<Test> test = read_test(function, block);
    if (!test) return test;
    for (Edge edge : function.successors(block))
        if (read_inner_test(function, edge.block, test->subject)) return test;
    return std::nullopt;
}

} // namespace

bool recover_switches(Function& function, PassContext& context) {
    List<Block> roots(context.scratch);
    for (Block block : context.flow.order().blocks)
        if (read_root_test(function, block)) roots.push(block);
    if (roots.empty()) return false;

    Table<Block, bool> is_read(context.scratch, function.block_count());
    TreeReader reader(function, context.scratch);
    TreeWriter writer(function, context, reader);
    bool changed = false;
    for (Block root : roots) {
        std::optional<Test> test = is_read[root] ? std::nullopt : read_root_test(function, root);
        if (!test) continue;
        reader.read(root, *test);
        is_read.cover(function.block_count());
        for (Block block : reader.blocks) is_read[block] = true;
        if (!writer.plan(test->subject)) continue;
        writer.write();
        changed = true;
    }
    if (changed) remove_unreachable_blocks(function, context.flow);
    return changed;
}

} // namespace qbecc
