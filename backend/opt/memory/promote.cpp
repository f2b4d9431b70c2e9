// Slot promotion: memory that is only reached at constant offsets becomes SSA values.
//
// A slot is cut into *pieces* of 1, 2, 4 or 8 bytes, and each piece is a variable. Most slots are always accessed whole
// and are one piece. In the others an access may cover several pieces or part of one, and becomes shifts and masks, so
// any cuts are right and good ones are merely faster. A blit becomes one copy for each piece. A piece narrower than a
// word leaves the word's upper bits unspecified. A slot that is passed or returned by value keeps its memory, and the
// pieces are stored there just before.
#include <bit>

#include "opt/control/ssa_builder.hpp"
#include "opt/memory/aliases.hpp"
#include "opt/passes.hpp"
#include "opt/values/folder.hpp"

namespace qbecc {
namespace {

constexpr uint32_t largest_blit = 128;
constexpr uint32_t bytes_per_access = 128; ///< a slot whose accesses lie further apart on average stays in memory

/// What the accesses say about one byte of a slot that is not always accessed whole.
enum Mark : uint8_t {
    Touched = 1 << 0,
    LoadEdge = 1 << 1, ///< a load starts here or ends just before
    StoreEdge = 1 << 2,
    BlitEdge = 1 << 3,
    InsideLoad = 1 << 4, ///< a load covers this byte and the one before
    StartsSingle = 1 << 5,
    StartsDouble = 1 << 6,
};

/// A load is cut in two only if the parts are also loaded and stored on their own.
bool is_cut(uint8_t marks) {
    if ((marks & InsideLoad) != 0) return (marks & LoadEdge) != 0 && (marks & StoreEdge) != 0;
    return (marks & (LoadEdge | StoreEdge | BlitEdge)) != 0;
}

struct Piece {
    uint32_t start; ///< in the table of bytes
    uint32_t size;
    Variable variable;
};

struct Plan {
    uint32_t low = UINT32_MAX; ///< the extent of the accesses
    uint32_t high = 0;
    uint32_t access_count = 0;
    uint32_t store_count = 0;
    bool is_read = false; ///< by a load or a blit
    bool is_sent = false; ///< by value
    bool is_rejected = false;
    bool is_whole = true;
    bool is_float = false;
    Variable variable{};     ///< if whole
    uint32_t first_byte = 0; ///< otherwise
};

/// One end of an access. `plan` is null for memory that stays memory.
struct Place {
    Plan* plan = nullptr;
    uint32_t offset = 0;

    uint32_t byte() const { return plan->first_byte + offset - plan->low; }
};

constexpr Type piece_type(uint32_t size, bool floating) {
    if (size == 8) return floating ? Type::Double : Type::Long;
    return size == 4 && floating ? Type::Single : Type::Word;
}

class Promotion {
public:
    Promotion(Function& function, const Aliases& aliases, PassContext& context)
        : function_(function), module_(context.module), only_temporaries_(context.options.level == Level::O0),
          aliases_(aliases), plans_(context.scratch, function.slots.size()), marks_(context.scratch),
          piece_at_(context.scratch), pieces_(context.scratch), blits_(context.scratch), copied_(context.scratch),
          ssa_(function, context.flow.dominators(), context.scratch), folder_(function, context.target) {}

    bool run() {
        for (Value access : aliases_.frame_accesses())
            for_each_touch(access, [&](const Touch& touch) { survey(touch); });
        if (!choose_slots()) return false;
        if (!marks_.empty()) cut_pieces();
        for (Value access : aliases_.frame_accesses()) rewrite(access);
        ssa_.finish();
        return true;
    }

private:
    /// Some bytes that an instruction reads or writes.
    struct Touch {
        enum Kind : uint8_t { Load, Store, CopyFrom, CopyTo, Send };
        Kind kind;
        Value address;
        uint64_t size;
        int32_t offset = 0;
        Type type = Type::None;
    };

    template <class Visit> void for_each_touch(Value access, Visit visit) {
        const Inst inst = function_[access];
        auto send = [&](const AbiType& type, size_t operand) {
            if (type.is_aggregate())
                visit({Touch::Send, function_.operands(access)[operand], module_.aggregates[type.aggregate].size});
        };
        if (inst.op == Op::Load || inst.op == Op::Store) {
            visit({inst.op == Op::Load ? Touch::Load : Touch::Store, inst.args[0], inst.access_size(), inst.offset(),
                   inst.type});
        } else if (inst.op == Op::Blit) {
            visit({Touch::CopyTo, inst.args[0], inst.number()});
            visit({Touch::CopyFrom, inst.args[1], inst.number()});
        } else if (inst.op == Op::Return) {
            send(function_.signature.result, 0);
        } else {
            size_t operand = 0;
            for (const AbiType& type : function_.parameters(function_.signature_of(access))) send(type, ++operand);
        }
    }

    void survey(const Touch& touch) {
        Origin origin = aliases_.origin_of(touch.address);
        if (!origin.has_object() || function_[origin.object].op != Op::SlotAddress) return;
        Slot slot = function_[origin.object].slot();
        Plan& plan = plans_[slot];
        int64_t offset = int64_t{origin.offset} + touch.offset;
        if (!origin.is_exact() || offset < 0 || touch.size > largest_blit || touch.type == Type::Vector ||
            offset + touch.size > function_.slots[slot].size || !aliases_.is_only_accessed(origin.object)) {
            plan.is_rejected = true;
            return;
        }
        auto low = static_cast<uint32_t>(offset);
        auto size = static_cast<uint32_t>(touch.size);
        if (touch.type == Type::None || (plan.access_count != 0 && (low != plan.low || low + size != plan.high)))
            plan.is_whole = false;
        plan.low = std::min(plan.low, low);
        plan.high = std::max(plan.high, low + size);
        ++plan.access_count;
        plan.store_count += touch.kind == Touch::Store;
        plan.is_read |= touch.kind == Touch::Load || touch.kind == Touch::CopyFrom;
        plan.is_sent |= touch.kind == Touch::Send;
        if (touch.kind == Touch::Load) plan.is_float = is_float(touch.type);
    }

    bool choose_slots() {
        bool found = false;
        for (Slot slot : function_.slots.indices()) {
            Plan& plan = plans_[slot];
            uint32_t extent = plan.high - plan.low;
            plan.is_rejected |= plan.access_count == 0 || (plan.is_sent && !plan.is_read) ||
                                extent / bytes_per_access > plan.access_count ||
                                (only_temporaries_ && !function_.slots[slot].is_temporary);
            if (plan.is_rejected) continue;
            found = true;
            if (!plan.is_sent) function_.slots[slot].size = 0;
            if (plan.is_whole) {
                plan.variable = ssa_.add_variable(piece_type(extent, plan.is_float), plan.store_count == 1);
            } else {
                plan.first_byte = marks_.size();
                marks_.resize(marks_.size() + extent + 1);
            }
        }
        return found;
    }

    Place place_of(Value address, int32_t offset) const {
        Origin origin = aliases_.origin_of(address);
        if (!origin.has_object() || function_[origin.object].op != Op::SlotAddress) return {};
        Plan& plan = plans_[function_[origin.object].slot()];
        return plan.is_rejected ? Place{} : Place{&plan, static_cast<uint32_t>(origin.offset + offset)};
    }

    // Choosing the pieces.

    void mark(const Touch& touch) {
        Place place = place_of(touch.address, touch.offset);
        if (place.plan == nullptr || place.plan->is_whole) return;
        uint8_t edge = touch.kind == Touch::Load ? LoadEdge : touch.kind == Touch::Store ? StoreEdge : BlitEdge;
        uint8_t* bytes = &marks_[place.byte()];
        for (uint32_t i = 0; i < touch.size; ++i) bytes[i] |= Touched | (i != 0 && edge == LoadEdge ? InsideLoad : 0);
        bytes[0] |= edge | (touch.type == Type::Single ? StartsSingle : touch.type == Type::Double ? StartsDouble : 0);
        bytes[touch.size] |= edge;
    }

    /// Makes the two ends of a blit agree, so that fields pass through a copy one by one.
    void share_marks(Value blit) {
        const Inst& inst = function_[blit];
        Place to = place_of(inst.args[0], 0);
        Place from = place_of(inst.args[1], 0);
        if (to.plan == nullptr || from.plan == nullptr) return;
        for (uint32_t i = 0; i < inst.number(); ++i) {
            uint8_t& one = marks_[to.byte() + i];
            uint8_t& other = marks_[from.byte() + i];
            uint8_t shared = (one | other) & (i == 0 ? StartsSingle | StartsDouble : UINT8_MAX);
            one |= shared;
            other |= shared;
        }
    }

    void cut_pieces() {
        for (Value access : aliases_.frame_accesses()) {
            for_each_touch(access, [&](const Touch& touch) { mark(touch); });
            if (function_[access].op == Op::Blit) blits_.push(access);
        }
        for (Value blit : blits_) share_marks(blit);
        for (uint32_t i = blits_.size(); i-- > 0;) share_marks(blits_[i]);

        piece_at_.resize(marks_.size());
        for (uint32_t start = 0; start < marks_.size();) start += (marks_[start] & Touched) != 0 ? add_piece(start) : 1;
    }

    uint32_t add_piece(uint32_t start) {
        uint32_t size = 1;
        while (size < 8 && (marks_[start + size] & Touched) != 0 && !is_cut(marks_[start + size])) ++size;
        size = std::bit_floor(size);
        bool floating = (marks_[start] & (size == 8 ? StartsDouble : StartsSingle)) != 0;
        std::fill_n(&piece_at_[start], size, pieces_.size());
        pieces_.push({start, size, ssa_.add_variable(piece_type(size, floating))});
        return size;
    }

    // Rewriting the accesses.

    void rewrite(Value access) {
        Inst inst = function_[access];
        block_ = function_.block_of(access);
        folder_.move_before(access);
        if (inst.op == Op::Blit) return rewrite_blit(access, inst);
        if (inst.op != Op::Load && inst.op != Op::Store) {
            return for_each_touch(access, [&](const Touch& touch) {
                if (Place from = place_of(touch.address, 0); from.plan != nullptr)
                    copy(access, {}, touch.address, from, touch.address, touch.size);
            });
        }
        Place place = place_of(inst.args[0], inst.offset());
        if (place.plan == nullptr) return;
        Variable variable = place.plan->variable;
        if (inst.op == Op::Store) {
            if (place.plan->is_whole)
                ssa_.write(variable, block_, folder_.reinterpret(ssa_.type_of(variable), inst.args[1]));
            else
                write_bytes(place.byte(), inst.access_size(), inst.args[1]);
            return function_.remove(access);
        }
        Value value = none<Value>;
        if (!place.plan->is_whole)
            value = read_bytes(place.byte(), inst.access_size());
        else if (inst.width() == Width::Full && inst.type == ssa_.type_of(variable))
            value = ssa_.read(variable, block_, access);
        else
            value = ssa_.read(variable, block_);
        if (value != access) function_.replace(access, folder_.extend(inst.type, inst.width(), value));
    }

    /// The bytes that the piece at `byte` has before `end`, cut down to a size that one access can move.
    uint32_t run_at(uint32_t byte, uint32_t end) const {
        const Piece& piece = pieces_[piece_at_[byte]];
        return std::bit_floor(std::min(piece.start + piece.size, end) - byte);
    }

    void rewrite_blit(Value blit, const Inst& inst) {
        Place to = place_of(inst.args[0], 0);
        Place from = place_of(inst.args[1], 0);
        if (to.plan == nullptr && from.plan == nullptr) return;
        copy(blit, to, inst.args[0], from, inst.args[1], inst.number());
        function_.remove(blit);
    }

    /// Reads everything before it writes anything, as the two ends may be the same.
    void copy(Value position, Place to, Value destination, Place from, Value source, uint32_t count) {
        uint32_t start = (to.plan != nullptr ? to : from).byte();
        uint32_t end = start + count;
        copied_.clear();
        for (uint32_t byte = start; byte < end; byte += run_at(byte, end)) {
            uint32_t size = run_at(byte, end);
            Type type = piece_type(size, is_float(ssa_.type_of(pieces_[piece_at_[byte]].variable)));
            auto offset = static_cast<int32_t>(byte - start);
            copied_.push(from.plan != nullptr ? read_bytes(from.byte() + offset, size)
                                              : function_.insert_before(
                                                    position, Inst::load(type, width_for(size, type), source, offset)));
        }
        const Value* value = copied_.begin();
        for (uint32_t byte = start; byte < end; byte += run_at(byte, end), ++value) {
            uint32_t size = run_at(byte, end);
            Type type = function_.type_of(*value);
            auto offset = static_cast<int32_t>(byte - start);
            if (to.plan != nullptr)
                write_bytes(byte, size, *value);
            else if (function_[*value].op != Op::Undefined)
                function_.insert_before(position,
                                        Inst::store(type, width_for(size, type), destination, *value, offset));
        }
    }

    /// Bytes of `value` from `from` onwards, moved to `to` in an integer of the given type. Other bits are unspecified.
    Value moved(Value value, uint32_t from, Type type, uint32_t to) {
        value = folder_.reinterpret(is_wide(function_.type_of(value)) ? Type::Long : Type::Word, value);
        if (from != 0) value = folder_.make(Op::ShiftRight, value, 8 * from);
        value = folder_.reinterpret(type, value);
        return to == 0 ? value : folder_.make(Op::ShiftLeft, value, 8 * to);
    }

    /// A value whose low bytes are these.
    Value read_bytes(uint32_t start, uint32_t size) {
        Type type = piece_type(size, false);
        Value result = none<Value>;
        for (uint32_t byte = start, end = start + size; byte < end;) {
            const Piece& piece = pieces_[piece_at_[byte]];
            Value value = ssa_.read(piece.variable, block_);
            if (piece.start == start && piece.size == size) return value;
            uint32_t count = std::min(piece.start + piece.size, end) - byte;
            value = moved(value, byte - piece.start, type, byte - start);
            if (byte + count < end) value = folder_.make(Op::And, value, low_mask(8 * (byte + count - start)));
            result = result == none<Value> ? value : folder_.make(Op::Or, result, value);
            byte += count;
        }
        return result;
    }

    void write_bytes(uint32_t start, uint32_t size, Value value) {
        for (uint32_t byte = start, end = start + size; byte < end;) {
            const Piece& piece = pieces_[piece_at_[byte]];
            Type type = piece_type(piece.size, false);
            uint32_t count = std::min(piece.start + piece.size, end) - byte;
            Value part = value;
            if (byte != start || count != piece.size) part = moved(value, byte - start, type, byte - piece.start);
            if (count != piece.size) {
                uint64_t mask = low_mask(8 * count) << 8 * (byte - piece.start);
                Value rest = folder_.make(Op::And, folder_.reinterpret(type, ssa_.read(piece.variable, block_)), ~mask);
                part = folder_.make(Op::Or, rest, folder_.make(Op::And, part, mask));
            }
            ssa_.write(piece.variable, block_, folder_.reinterpret(ssa_.type_of(piece.variable), part));
            byte += count;
        }
    }

    Function& function_;
    const Module& module_;
    bool only_temporaries_;
    const Aliases& aliases_;
    Table<Slot, Plan> plans_;
    List<uint8_t> marks_; ///< the table of bytes: each slot's extent, and an untouched byte after it
    List<uint32_t> piece_at_;
    List<Piece> pieces_;
    List<Value> blits_;
    List<Value> copied_;
    SsaBuilder ssa_;
    Folder folder_;
    Block block_{};
};

bool has_candidate(const Function& function, const PassContext& context) {
    bool takes_all = context.options.level != Level::O0;
    auto is_candidate = [&](const SlotInfo& slot) { return slot.size != 0 && (takes_all || slot.is_temporary); };
    return !function.calls_returning_twice && std::any_of(function.slots.begin(), function.slots.end(), is_candidate);
}

} // namespace

bool promote_slots(Function& function, PassContext& context) {
    return has_candidate(function, context) && Promotion(function, Aliases(function, context), context).run();
}

bool settle_slots(Function& function, PassContext& context) {
    if (!has_candidate(function, context)) return false;
    Aliases aliases(function, context);
    if (Promotion(function, aliases, context).run()) return true;
    if (remove_dead_stores(function, aliases)) remove_dead_code(function, context);
    return false;
}

} // namespace qbecc
