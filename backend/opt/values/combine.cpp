// Idioms that span several instructions: wide loads, wide stores and byte swaps spelled a byte at a time,
// extensions that a load can do itself, and common factors of bitwise terms.
//
// A value is described by where each of its bytes comes from. If they are consecutive bytes of one value or of memory,
// in either order, one instruction or two can make it.
#include <bit>

#include "opt/passes.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

constexpr int step_limit = 48; ///< instructions in one tree

struct Byte {
    Value source = none<Value>; ///< `none` for a zero
    uint32_t number = 0;        ///< within the source

    bool is_zero() const { return source == none<Value>; }
};
using Bytes = std::array<Byte, 8>;

class Combiner {
public:
    Combiner(Function& function, PassContext& context)
        : function_(function), target_(context.target), folder_(function, context.target),
          facts_(context.scratch, function.value_count()), joins_(context.scratch), trees_(context.scratch),
          extensions_(context.scratch), stores_(context.scratch) {}

    bool run() {
        for (Block block : function_.blocks()) survey(block);
        for (Value extension : extensions_) fold_into_load(extension);
        for (uint32_t start = 0; start < stores_.size();) start += merge_some_stores(start);
        for (Value join : joins_) factor(join);
        for (Value root : trees_)
            if (!facts_[root].is_branch_of_tree) combine_tree(root);
        return changed_;
    }

private:
    struct Facts {
        uint32_t epoch = 0; ///< of a load; two loads share one if nothing lies between them but reads
        uint32_t uses = 0;
        bool is_branch_of_tree = false;
    };

    bool is_byte_shift(Value value) const {
        const Inst& inst = function_[value];
        return is_shift(inst.op) && function_.is_constant(inst.args[1]) && function_[inst.args[1]].bits() % 8 == 0;
    }

    void survey(Block block) {
        ++epoch_;
        for (Value value : function_.instructions(block)) {
            function_.for_each_operand(value, function_.terminator(block),
                                       [&](Value operand) { ++facts_[operand].uses; });
            Inst inst = function_[value];
            if (has_common_factor(inst)) {
                joins_.push(value);
            } else if (inst.op == Op::Store) {
                ++epoch_;
                survey_store(value, inst);
            } else if (has(inst.op, OpInfo::Reads | OpInfo::Effect)) {
                is_after_store_ = false;
                epoch_ += inst.has_effect();
                facts_[value].epoch = epoch_;
            } else if (inst.op == Op::Extend || inst.op == Op::Truncate || inst.op == Op::Cast) {
                if (function_[inst.args[0]].op == Op::Load) extensions_.push(value);
            } else if ((inst.op == Op::Or || inst.op == Op::Add) && is_integer(inst.type)) {
                survey_join(value, inst);
            }
        }
    }

    void survey_join(Value value, const Inst& inst) {
        bool is_candidate = false;
        for (Value operand : {inst.args[0], inst.args[1]})
            is_candidate |= is_byte_shift(operand) || (inst.op == Op::Or && function_[operand].op != Op::Constant);
        if (!is_candidate) return;
        trees_.push(value);
        if (inst.op != Op::Or) return;
        for (Value operand : {inst.args[0], inst.args[1]}) facts_[operand].is_branch_of_tree = true;
    }

    /// Whether it is `a & b | a & c`, or the like with `^`, in any order.
    bool has_common_factor(const Inst& join) const {
        if (join.op != Op::Or && join.op != Op::Xor) return false;
        const Inst& left = function_[join.args[0]];
        const Inst& right = function_[join.args[1]];
        auto is_shared = [&](Value factor) { return factor == right.args[0] || factor == right.args[1]; };
        return left.op == Op::And && right.op == Op::And && !function_.is_constant(left.args[1]) &&
               (is_shared(left.args[0]) || is_shared(left.args[1]));
    }

    // a & b | a & c  =>  a & (b | c)
    void factor(Value value) {
        Inst join = function_[value];
        if (!has_common_factor(join) || facts_[join.args[0]].uses != 1 || facts_[join.args[1]].uses != 1) return;
        auto left = function_[join.args[0]].args;
        auto right = function_[join.args[1]].args;
        if (left[0] != right[0] && left[0] != right[1]) std::swap(left[0], left[1]);
        folder_.move_before(value);
        function_.replace(value,
                          folder_.make(Op::And, left[0], folder_.make(join.op, left[1], right[right[0] == left[0]])));
        changed_ = true;
    }

    /// A load whose only user extends, truncates or casts it can give that result itself.
    void fold_into_load(Value user) {
        Inst inst = function_[user];
        Value value = inst.args[0];
        Inst& load = function_[value];
        if (load.op != Op::Load || facts_[value].uses != 1) return;
        unsigned loaded = load.access_size();
        unsigned kept = inst.access_size();
        if ((kept < loaded && load.flags != 0) || (kept > loaded && inst.op == Op::Cast)) return;
        bool sign = is_signed(kept <= loaded && inst.op == Op::Extend ? inst.width() : load.width());
        if (kept > loaded && sign && inst.op == Op::Extend && !is_signed(inst.width())) return;
        load.type = inst.type;
        load.detail = raw(width_for(std::min(kept, loaded), inst.type, sign));
        function_.replace(user, value);
        changed_ = true;
    }

    // Where bytes come from.

    static Bytes all_of(Value value, unsigned size) {
        Bytes bytes;
        for (unsigned i = 0; i < size; ++i) bytes[i] = {value, i};
        return bytes;
    }

    /// Where the search can tell no more, a value's bytes are its own.
    Bytes bytes_of(Value value) {
        value = function_.resolve(value);
        const Inst& inst = function_[value];
        unsigned size = size_of(inst.type);
        Bytes whole = all_of(value, size);
        if (--steps_left_ < 0 || is_float(inst.type)) return whole;
        auto [left, right, unused] = inst.args;
        switch (inst.op) {
        case Op::Load: return is_signed(inst.width()) ? whole : all_of(value, inst.access_size());
        case Op::Truncate:
        case Op::Extend: {
            unsigned kept = inst.op == Op::Truncate ? 4 : inst.access_size();
            Bytes bytes = bytes_of(left);
            for (unsigned i = kept; i < 8; ++i)
                bytes[i] = inst.op == Op::Extend && is_signed(inst.width()) ? whole[i] : Byte{};
            return bytes;
        }
        case Op::And: {
            if (!function_.is_constant(right)) return whole;
            Bytes bytes = bytes_of(left);
            for (unsigned i = 0; i < size; ++i)
                if (auto mask = static_cast<uint8_t>(function_[right].bits() >> 8 * i); mask != UINT8_MAX)
                    bytes[i] = mask == 0 || bytes[i].is_zero() ? Byte{} : whole[i];
            return bytes;
        }
        case Op::Or:
        case Op::Add: {
            Bytes bytes = bytes_of(left);
            Bytes others = bytes_of(right);
            for (unsigned i = 0; i < size; ++i) {
                if (!bytes[i].is_zero() && !others[i].is_zero()) return whole;
                if (bytes[i].is_zero()) bytes[i] = others[i];
            }
            return bytes;
        }
        case Op::ByteSwap: {
            Bytes bytes = bytes_of(left);
            std::reverse(bytes.begin(), bytes.begin() + size);
            return bytes;
        }
        default: return is_byte_shift(value) ? shifted(inst, bytes_of(left), whole) : whole;
        }
    }

    Bytes shifted(const Inst& shift, const Bytes& bytes, const Bytes& whole) const {
        unsigned size = size_of(shift.type);
        unsigned count = function_[shift.args[1]].bits() / 8 % size;
        Bytes result;
        for (unsigned i = 0; i < size; ++i) {
            unsigned from = shift.op == Op::ShiftLeft ? i - count : i + count;
            if (from < size || shift.op == Op::RotateRight)
                result[i] = bytes[from % size];
            else if (shift.op == Op::ShiftRightSigned)
                result[i] = whole[i];
        }
        return result;
    }

    /// How far the second byte lies past the first, in one value or in unchanged memory.
    std::optional<int64_t> distance(Byte one, Byte other, bool through_memory) const {
        if (one.is_zero() || other.is_zero()) return std::nullopt;
        if (one.source == other.source) return int64_t{other.number} - one.number;
        if (!through_memory || !is_loaded(one) || !is_loaded(other)) return std::nullopt;
        const Inst& first = function_[one.source];
        const Inst& second = function_[other.source];
        if (first.args[0] != second.args[0] || facts_[one.source].epoch != facts_[other.source].epoch)
            return std::nullopt;
        return int64_t{second.offset()} + other.number - first.offset() - one.number;
    }
    bool is_loaded(Byte byte) const {
        const Inst& inst = function_[byte.source];
        return inst.op == Op::Load && inst.flags == 0 && facts_.covers(byte.source) && byte.number < inst.access_size();
    }

    /// An integer whose low `size` bytes are these and whose others are zero, or `none`.
    Value gather(const Bytes& bytes, unsigned size, bool through_memory) {
        int64_t step = distance(bytes[0], bytes[1], through_memory).value_or(0);
        if (step != 1 && (step != -1 || !target_.has_byte_swap)) return none<Value>;
        bool is_one_value = true;
        for (unsigned i = 1; i < size; ++i) {
            if (distance(bytes[0], bytes[i], through_memory) != step * i) return none<Value>;
            is_one_value &= bytes[i].source == bytes[0].source;
        }
        Byte lowest = bytes[step == 1 ? 0 : size - 1];
        Type type = size == 8 ? Type::Long : Type::Word;
        Value value = lowest.source;
        if (!is_one_value) {
            for (unsigned i = 0; i < size; ++i)
                if (!is_loaded(bytes[i])) return none<Value>;
            Inst load = function_[value];
            auto offset = static_cast<int32_t>(load.offset() + lowest.number);
            value = function_.insert_before(value, Inst::load(type, width_for(size, type), load.args[0], offset));
        } else if (lowest.number != 0) {
            value = folder_.make(Op::ShiftRight, value, 8 * lowest.number);
        }
        if (step == 1) return is_one_value ? folder_.extend(type, width_for(size, type), value) : value;
        value = folder_.make(Inst::make(Op::ByteSwap, type, folder_.reinterpret(type, value)));
        return size == 2 ? folder_.make(Op::ShiftRight, value, 16) : value;
    }

    void combine_tree(Value root) {
        steps_left_ = step_limit;
        Bytes bytes = bytes_of(root);
        unsigned size = 8;
        while (size > 0 && bytes[size - 1].is_zero()) --size;
        if (size < 2 || !std::has_single_bit(size) || bytes[0].source == root) return;
        folder_.move_before(root);
        Value value = gather(bytes, size, true);
        if (value == none<Value>) return;
        function_.replace(root, folder_.reinterpret(function_.type_of(root), value));
        changed_ = true;
    }

    // Runs of stores: of one size, to one base, with no other access between them.

    void survey_store(Value store, const Inst& inst) {
        bool is_narrow = inst.flags == 0 && is_integer(inst.type) && inst.access_size() < 8;
        if (is_narrow) {
            if (!is_after_store_) stores_.push(none<Value>);
            stores_.push(store);
        }
        is_after_store_ = is_narrow;
    }

    /// Returns how many entries it has dealt with.
    uint32_t merge_some_stores(uint32_t start) {
        if (stores_[start] == none<Value>) return 1;
        Inst first = function_[stores_[start]];
        int64_t step = 0;
        uint32_t count = 1;
        for (; start + count < stores_.size() && count * first.access_size() < 8; ++count) {
            if (stores_[start + count] == none<Value>) break;
            const Inst& next = function_[stores_[start + count]];
            int64_t distance = int64_t{next.offset()} - first.offset();
            if (count == 1) step = distance;
            if (next.args[0] != first.args[0] || next.access_size() != first.access_size() ||
                std::abs(step) != first.access_size() || distance != step * count)
                break;
        }
        count = std::bit_floor(count);
        while (count > 1 && !merge_stores({stores_.data() + start, count})) count /= 2;
        return count;
    }

    bool merge_stores(std::span<const Value> stores) {
        Inst first = function_[stores.front()];
        unsigned each = first.access_size();
        auto size = static_cast<unsigned>(each * stores.size());
        int32_t offset = std::min(first.offset(), function_[stores.back()].offset());
        Type type = size == 8 ? Type::Long : Type::Word;
        Bytes bytes;
        uint64_t bits = 0;
        size_t constant_count = 0;
        for (Value store : stores) {
            Value stored = function_[store].args[1];
            unsigned position = function_[store].offset() - offset;
            steps_left_ = step_limit / 8;
            std::copy_n(bytes_of(stored).begin(), each, bytes.begin() + position);
            if (!function_.is_constant(stored)) continue;
            bits |= (function_[stored].bits() & low_mask(8 * each)) << 8 * position;
            ++constant_count;
        }
        folder_.move_before(stores.back());
        Value value = none<Value>;
        if (constant_count == 0)
            value = gather(bytes, size, false);
        else if (constant_count == stores.size() && (stores.size() > 2 || fits_signed(as_signed(type, bits), 32)))
            value = function_.constant(type, bits);
        if (value == none<Value>) return false;
        folder_.make(Inst::store(type, width_for(size, type), first.args[0], value, offset));
        for (Value store : stores) function_.remove(store);
        return changed_ = true;
    }

    Function& function_;
    const TargetTraits& target_;
    Folder folder_;
    Table<Value, Facts> facts_;
    List<Value> joins_;
    List<Value> trees_;
    List<Value> extensions_;
    List<Value> stores_; ///< the narrow ones, with `none` wherever another access comes between two
    bool is_after_store_ = false;
    uint32_t epoch_ = 0;
    int steps_left_ = 0;
    bool changed_ = false;
};

} // namespace

bool combine_bytes(Function& function, PassContext& context) { return Combiner(function, context).run(); }

} // namespace qbecc
