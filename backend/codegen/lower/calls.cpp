// Lowers the calling convention. An aggregate that travels in registers is loaded piece by piece at one end and stored
// into a slot at the other; the optimiser then removes most of those slots.
#include <algorithm>

#include "codegen/lower/lower.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

/// An aggregate on the stack up to this size is passed as scalars, so that it need not exist in memory first.
constexpr uint64_t largest_opened_copy = 64;
constexpr uint64_t largest_stack_arguments = uint64_t{1} << 30;

/// The C library's functions that front ends call without `...`, or with it last, and how many named parameters each
/// has.
uint32_t named_count_in_library(std::string_view name) {
    constexpr std::pair<std::string_view, uint32_t> family[] = {
        {"printf", 1}, {"fprintf", 2}, {"dprintf", 2}, {"sprintf", 2}, {"asprintf", 2}, {"snprintf", 3},
    };
    if (name.ends_with("printf"))
        for (auto [member, count] : family)
            if (name == member) return count;
    return Signature::not_variadic;
}

bool is_plain(const AbiType& type, const Passing& passing) {
    return !type.is_aggregate() && passing.count <= 1 && (passing.count == 0 || passing.pieces()[0].type == type.type);
}

class CallLowering {
public:
    CallLowering(Function& function, const CallRules& rules, LoweredCalls& calls, Arena& scratch)
        : function_(function), rules_(rules), convention_(rules.convention), calls_(calls), values_(scratch),
          types_(scratch), original_types_(scratch) {}

    bool run() {
        calls_.places.clear();
        calls_.sites.clear();
        calls_.site_numbers.assign(function_.value_count(), 0);
        calls_.outgoing_size = 0;
        const AbiType result = function_.signature.result;
        lower_parameters();
        for (Block block : function_.blocks()) {
            for (Value value : function_.instructions(block)) {
                if (function_[value].op == Op::Call) lower_call(value);
                if (function_[value].op == Op::Return) lower_return(value, result);
            }
        }
        function_.resolve_replacements();
        return opened_aggregates_;
    }

private:
    void assign(const Signature& signature, uint32_t named_count, CallLayout& layout, Location where) {
        original_types_.clear();
        for (const AbiType& type : function_.parameters(signature)) original_types_.push(type);
        layout.result = {};
        layout.arguments.assign(original_types_.size(), {});
        layout.stack_size = layout.integer_count = layout.float_count = 0;
        convention_.assign({rules_.shapes, signature.result, original_types_, named_count}, layout);
        if (layout.stack_size > largest_stack_arguments)
            throw InputError{where, "the arguments take more than the limit of 1 GiB of stack"};
    }

    uint32_t place_count() const { return static_cast<uint32_t>(calls_.places.size()); }
    Extent places_since(uint32_t start) const { return {start, place_count() - start}; }

    Value new_slot(const AggregateShape& shape, Location where) {
        return function_.slot_address(function_.slots.add({static_cast<uint32_t>(shape.size), shape.alignment, where}));
    }

    // A piece of three, five, six or seven bytes is several accesses: the next byte may not exist.

    Value load_piece(Inserter& at, Value address, const Piece& piece) {
        Value whole = none<Value>;
        for (unsigned done = 0, size = 0; done < piece.size; done += size) {
            size = std::bit_floor(piece.size - done);
            Value part = at.add(Inst::load(piece.type, width_for(size, piece.type), address, piece.offset + done));
            whole = done == 0 ? part : at.apply(Op::Or, whole, at.apply(Op::ShiftLeft, part, at.word(8 * done)));
        }
        return whole;
    }

    void store_piece(Inserter& at, Value address, const Piece& piece, Value whole) {
        for (unsigned done = 0, size = 0; done < piece.size; done += size) {
            size = std::bit_floor(piece.size - done);
            Value part = done == 0 ? whole : at.apply(Op::ShiftRight, whole, at.word(8 * done));
            at.add(Inst::store(piece.type, width_for(size, piece.type), address, part, piece.offset + done));
        }
    }

    /// The scalar to send in a piece.
    Value sent(Inserter& at, Value value, const AbiType& type, const Piece& piece) {
        if (type.is_aggregate()) return load_piece(at, value, piece);
        if (piece.type != type.type) return at.convert(Op::Cast, piece.type, value);
        return type.width == Width::Full ? value : at.add(Inst::extend(Type::Word, type.width, value));
    }

    // Parameters.

    Value add_parameter(Type type, const LoweredPlace& place) {
        Value value = function_.create(Inst::numbered(Op::Parameter, type, types_.size()), function_.location);
        function_.prepend(Function::entry, value);
        types_.push({type});
        calls_.places.push_back(place);
        return value;
    }

    Value receive(Inserter& at, const AbiType& type, const Passing& passing) {
        const Piece& first = passing.all_pieces[0];
        if (passing.kind != Passing::Kind::Pieces)
            return add_parameter(Type::Long, {first.place, passing.kind == Passing::Kind::OnStack});
        if (!type.is_aggregate()) {
            Value value = add_parameter(first.type, {first.place});
            return first.type == type.type ? value : at.convert(Op::Cast, type.type, value);
        }
        opened_aggregates_ = true;
        Value copy = new_slot(rules_.shapes[type.aggregate], function_.location);
        for (const Piece& piece : passing.pieces())
            store_piece(at, copy, piece, add_parameter(piece.type, {piece.place}));
        return copy;
    }

    void lower_parameters() {
        Signature signature = function_.signature;
        CallLayout& layout = calls_.own_layout;
        assign(signature, signature.named_count, layout, function_.location);
        const Passing& result = layout.result;
        if (result.kind == Passing::Kind::Pieces)
            for (const Piece& piece : result.pieces()) calls_.places.push_back({piece.place});
        else if (convention_.returned_buffer != no_register)
            calls_.places.push_back({{convention_.returned_buffer}});
        calls_.results = places_since(0);

        bool all_plain = is_plain(signature.result, result);
        for (uint32_t i = 0; i < original_types_.size(); ++i)
            all_plain &= is_plain(original_types_[i], layout.arguments[i]);
        uint32_t start = place_count();
        if (all_plain)
            for (const Passing& passing : layout.arguments) calls_.places.push_back({passing.pieces()[0].place});
        else
            replace_parameters(layout);
        calls_.parameters = places_since(start);
    }

    void replace_parameters(const CallLayout& layout) {
        Value body = function_.first_after_phis(Function::entry);
        values_.clear();
        for (Value value = function_.first(Function::entry); value != body; value = function_.next(value))
            values_.push(value);
        Inserter at(function_, body);
        if (layout.result.kind == Passing::Kind::ByReference)
            result_buffer_ = add_parameter(Type::Long, {layout.result.pieces()[0].place});
        for (Value old : values_) {
            uint32_t number = function_[old].number();
            function_.replace(old, receive(at, original_types_[number], layout.arguments[number]));
        }
        Signature& signature = function_.signature;
        AbiType result = signature.result.is_aggregate() ? AbiType{} : signature.result;
        signature =
            function_.add_signature(result, types_, signature.is_variadic() ? types_.size() : signature.named_count);
    }

    void lower_return(Value ret, const AbiType& type) {
        const Passing& passing = calls_.own_layout.result;
        if (function_.operands(ret).empty() || (is_plain(type, passing) && type.width == Width::Full)) return;
        Value value = function_.resolve(function_.operands(ret)[0]);
        bool is_defined = function_[value].op != Op::Undefined;
        Inserter at(function_, ret);
        values_.clear();
        if (passing.kind == Passing::Kind::ByReference) {
            auto size = static_cast<uint32_t>(rules_.shapes[type.aggregate].size);
            if (is_defined && size != 0) at.add(Inst::numbered(Op::Blit, Type::None, size, result_buffer_, value));
            if (calls_.results.count != 0) values_.push(result_buffer_);
        } else if (is_defined) {
            for (const Piece& piece : passing.pieces()) values_.push(sent(at, value, type, piece));
        } else {
            for (const Piece& piece : passing.pieces()) values_.push(function_.undefined(piece.type));
        }
        opened_aggregates_ |= type.is_aggregate();
        Inst lowered = function_.listed(Op::Return, function_[ret].type, values_);
        function_[ret] = lowered;
    }

    // Calls.

    void add_argument(Value value, const LoweredPlace& place) {
        values_.push(value);
        types_.push({function_.type_of(value)});
        calls_.places.push_back(place);
    }

    void send_on_stack(Inserter& at, Value address, const AggregateShape& shape, ArgumentPlace place) {
        if (shape.size > largest_opened_copy) {
            place.stack_size = static_cast<uint32_t>(shape.size);
            return add_argument(address, {place, true});
        }
        for (uint8_t offset = 0; offset < shape.size; offset += 8) {
            auto size = static_cast<uint8_t>(std::min<uint64_t>(8, shape.size - offset));
            Type type = (shape.double_starts >> offset & 1) != 0 ? Type::Double : Type::Long;
            add_argument(load_piece(at, address, {type, {}, offset, size}),
                         {{no_register, place.stack_offset + offset}});
        }
    }

    void send(Inserter& at, Value value, const AbiType& type, const Passing& passing, Location where) {
        if (passing.kind == Passing::Kind::Pieces) {
            for (const Piece& piece : passing.pieces()) add_argument(sent(at, value, type, piece), {piece.place});
            return;
        }
        const AggregateShape& shape = rules_.shapes[type.aggregate];
        if (passing.kind == Passing::Kind::OnStack) return send_on_stack(at, value, shape, passing.pieces()[0].place);
        Value copy =
            new_slot({.size = shape.size, .alignment = std::max(shape.alignment, convention_.copy_alignment)}, where);
        if (shape.size != 0) at.add(Inst::numbered(Op::Blit, Type::None, shape.size, copy, value));
        add_argument(copy, {passing.pieces()[0].place});
    }

    uint32_t named_count_of(const Signature& signature, Value callee) const {
        const Inst& inst = function_[callee];
        if (inst.op != Op::SymbolAddress) return signature.named_count;
        const SymbolInfo& symbol = rules_.module.symbols[inst.symbol()];
        if (symbol.kind != SymbolKind::Undefined) return signature.named_count;
        return std::min(signature.named_count, named_count_in_library(symbol.name));
    }

    void lower_call(Value call) {
        const Signature signature = function_.signature_of(call);
        Location where = function_.location_of(call);
        function_.resolve_operands(call);
        Value callee = function_.operands(call)[0];
        Value buffer = function_.operands(call).back();
        CallLayout& layout = calls_.scratch_layout;
        uint32_t named_count = named_count_of(signature, callee);
        assign(signature, named_count, layout, where);
        calls_.outgoing_size = std::max(calls_.outgoing_size, layout.stack_size);

        Inserter at(function_, call);
        uint32_t start = place_count();
        values_.clear();
        types_.clear();
        values_.push(callee);
        if (layout.result.kind == Passing::Kind::ByReference) add_argument(buffer, {layout.result.pieces()[0].place});
        bool has_aggregates = signature.result.is_aggregate();
        bool has_environment = false;
        for (uint32_t i = 0; i < original_types_.size(); ++i) {
            send(at, function_.operands(call)[i + 1], original_types_[i], layout.arguments[i], where);
            has_aggregates |= original_types_[i].is_aggregate();
            has_environment |= original_types_[i].is_environment;
        }
        if (named_count != Signature::not_variadic && convention_.float_count != no_register && !has_environment)
            add_argument(at.word(layout.float_count), {{convention_.float_count}});
        Extent arguments = places_since(start);

        if (has_aggregates || !std::ranges::equal(values_, function_.operands(call))) {
            AbiType result = signature.result.is_aggregate() ? AbiType{} : signature.result;
            Inst lowered = function_.call(function_.add_signature(result, types_, Signature::not_variadic), values_);
            lowered.flags = has_aggregates ? 0 : function_[call].flags;
            function_[call] = lowered;
        }
        opened_aggregates_ |= has_aggregates;
        start = place_count();
        if (layout.result.kind == Passing::Kind::Pieces) {
            for (const Piece& piece : layout.result.pieces()) calls_.places.push_back({piece.place});
            if (signature.result.is_aggregate()) receive_result(call, buffer, layout.result.pieces());
        }
        calls_.site_numbers[call] = static_cast<uint32_t>(calls_.sites.size());
        calls_.sites.push_back({arguments, places_since(start)});
    }

    void receive_result(Value call, Value buffer, std::span<const Piece> pieces) {
        Inserter at(function_, function_.next(call));
        values_.clear();
        for (const Piece& piece : pieces)
            values_.push(at.add(Inst::numbered(Op::CallResult, piece.type, values_.size())));
        for (uint32_t i = 0; i < pieces.size(); ++i) store_piece(at, buffer, pieces[i], values_[i]);
    }

    Function& function_;
    const CallRules& rules_;
    const Convention& convention_;
    LoweredCalls& calls_;
    List<Value> values_;
    List<AbiType> types_;
    List<AbiType> original_types_;
    Value result_buffer_ = none<Value>;
    bool opened_aggregates_ = false;
};

} // namespace

bool lower_calls(Function& function, const CallRules& rules, LoweredCalls& calls, Arena& scratch) {
    return CallLowering(function, rules, calls, scratch).run();
}

} // namespace qbecc
