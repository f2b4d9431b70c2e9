// Which memory an address may reach.
//
// An *object* is a slot, a datum that this module defines, an aggregate parameter or an `Allocate`, and is named by the
// value of its address. An address derived from an object reaches only that object. Any other address reaches only the
// objects that have escaped. Memory is *private* if it lies in this frame and has not escaped, and otherwise *shared*:
// another thread or a signal handler may see it.
//
// The analysis is optimistic about phis, so a pointer that a loop moves and moves back is still object plus constant.
// Its answers stay right while a pass edits the function, as long as no edit makes an object escape.
#pragma once

#include <optional>

#include "opt/context.hpp"

namespace qbecc {

/// Where an address comes from.
struct Origin {
    static constexpr int32_t variable = INT32_MIN;
    /// In place of an object: the value is derived from none,
    static constexpr Value plain = none<Value>;
    /// or from several, which have therefore escaped,
    static constexpr Value mixed = static_cast<Value>(UINT32_MAX - 1);
    /// or is too new to tell, and may reach private memory too.
    static constexpr Value untraced = static_cast<Value>(UINT32_MAX - 2);

    Value object = plain;
    int32_t offset = variable;

    bool has_object() const { return object < untraced; }
    bool is_exact() const { return offset != variable; }
    bool operator==(const Origin&) const = default;
};

/// `size` bytes at `base + offset`.
struct Access {
    Value base;
    Value object; ///< as in `Origin`
    int32_t offset;
    uint32_t size;
};

class Aliases {
public:
    /// One walk over the function. The tables live in the context's scratch memory.
    Aliases(const Function& function, PassContext& context);

    Origin origin_of(Value address) const { return origins_.covers(address) ? origins_[address] : trace(address, 0); }
    Access access_at(Value address, int32_t offset, uint32_t size) const;
    /// Of a load or a store.
    Access access_of(Value value) const {
        const Inst& inst = function_[value];
        return access_at(inst.args[0], inst.offset(), inst.access_size());
    }

    bool is_private(Value object) const {
        return object < Origin::untraced && (uses_[object] & (Escapes | InFrame)) == InFrame;
    }
    /// Whether an object in the frame is reached by nothing but the `frame_accesses`.
    bool is_only_accessed(Value object) const { return (uses_[object] & (Escapes | Observed)) == 0; }
    /// Whether an object in the frame holds the same bytes throughout, as most aggregate parameters do.
    bool is_unchanging(Value object) const {
        return object < Origin::untraced && (uses_[object] & (Escapes | Observed | Written | InFrame)) == InFrame;
    }
    /// Whether anything may read a private object.
    bool is_read(Value object) const { return (uses_[object] & Read) != 0; }

    /// Equal bases count as equal addresses, so the two are compared within one turn of any loop that defines a base.
    bool may_overlap(const Access& one, const Access& other) const {
        if (one.base == other.base)
            return int64_t{one.offset} + one.size > other.offset && int64_t{other.offset} + other.size > one.offset;
        return may_share_object(one.object, other.object);
    }
    bool may_share_object(Value one, Value other) const {
        if (one > other) std::swap(one, other);
        if (other < Origin::untraced) return one == other;
        return other == Origin::untraced || one >= Origin::untraced || (uses_[one] & Escapes) != 0;
    }
    /// Whether any instruction may change, or may read, some of these bytes. Calls are judged by their summaries.
    bool may_write(Value instruction, const Access& access) const;
    bool may_read(Value instruction, const Access& access) const;
    /// Whether the bytes lie within a slot, an aggregate parameter or a datum, so that a load cannot fault.
    bool is_within_object(const Access& access) const;

    /// The loads, stores and blits that the walk found to reach an object in the frame, and the calls and returns that
    /// send one by value. They are in dominator preorder.
    std::span<const Value> frame_accesses() const { return {frame_accesses_.data(), frame_accesses_.size()}; }
    /// Whether some address is derived from an aggregate parameter and lies outside it.
    bool leaves_a_parameter() const;

private:
    enum Use : uint8_t { Escapes = 1 << 0, Observed = 1 << 1, Read = 1 << 2, InFrame = 1 << 3, Written = 1 << 4 };

    void add_to_frame(Value object, unsigned uses);
    void find_objects();
    void visit(Value value);
    void visit_call(Value call);
    void settle_phis();
    Origin derive(Value value);
    Origin derive_phi(Value phi);
    Origin merge(Origin one, Origin other);
    Origin trace(Value address, unsigned depth) const;
    bool call_may_touch(Value call, const Access& access, bool writing) const;
    std::optional<uint64_t> size_of_object(Value object) const;
    /// Returns whether the address is derived from an object in the frame.
    bool mark(Origin origin, unsigned uses) {
        return origin.has_object() && ((uses_[origin.object] |= uses) & InFrame) != 0;
    }

    const Function& function_;
    PassContext& context_;
    const Dominators& dominators_;
    Table<Value, Origin> origins_;
    Table<Value, uint8_t> uses_;
    List<Value> derived_;   ///< the instructions whose origin is not plain
    List<Value> loop_phis_; ///< those with an operand that the walk had not reached
    List<Value> frame_accesses_;
    bool has_seen_every_block_ = false;
};

} // namespace qbecc
