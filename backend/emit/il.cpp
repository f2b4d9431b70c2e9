// IL from the IR. IL has no `volatile`, so such an access becomes a call of a function that does nothing else, which
// is how front ends spell it.
#include "emit/il.hpp"

#include <atomic>
#include <unordered_set>
#include <utility>

#include "ir/printer.hpp"
#include "ir/verbatim.hpp"
#include "parse/cursor.hpp"
#include "parse/mnemonics.hpp"
#include "support/bits.hpp"

namespace qbecc {
namespace {

char letter_for_size(uint64_t size) { return "bhwl"[std::countr_zero(size)]; }

/// The mnemonic of an operation whose first operand has the given type.
const Mnemonic& mnemonic_for(const Inst& inst, Type operand) {
    for (const Mnemonic& mnemonic : all_mnemonics())
        if (mnemonic.op == inst.op && mnemonic.detail == inst.detail && mnemonic.operand_type(0, inst.type) == operand)
            return mnemonic;
    internal_error(join("IL has no instruction for '", info(inst.op).name, '\''));
}

const Mnemonic& mnemonic_for_access(const Inst& access) {
    constexpr std::array whole_loads{Name::of("loadw"), Name::of("loadl"), Name::of("loads"), Name::of("loadd")};
    bool is_whole = access.width() == Width::Full;
    if (access.op == Op::Store && access.width() == Width::Unsigned32) return *find_mnemonic(Name::of("storew"));
    if (access.op == Op::Store) return mnemonic_for(access, is_whole ? access.type : Type::Word);
    return is_whole ? *find_mnemonic(whole_loads[raw(access.type) - 1]) : mnemonic_for(access, Type::Long);
}

class IlModule final : public ModuleGenerator {
public:
    IlModule(const Module& module, const DebugLines* lines) : module(module), lines(lines) {
        auto clashes = [&](const SymbolInfo& symbol) { return symbol.name.starts_with(accessor_prefix_); };
        for (int i = 1; std::any_of(module.symbols.begin(), module.symbols.end(), clashes); ++i)
            accessor_prefix_ = join("volatile", i, '.');
        std::unordered_set<std::string> taken;
        for (Aggregate type : module.aggregates.indices()) {
            std::string name(module.aggregates[type].name);
            while (!taken.insert(name).second) name += join('.', raw(type));
            type_names_.add(name);
        }
    }

    void begin(Text& out) override {
        for (Aggregate type : module.aggregates.indices()) write_type_definition(type, out);
        if (!module.aggregates.empty()) out << '\n';
    }

    void generate(const Data& datum, Text& out) override {
        write_linkage(datum.symbol, out) << "data $";
        write_il_name(module.symbols[datum.symbol].name, out);
        out << " = align " << datum.alignment << " {";
        std::string_view separator = " ";
        for (const DataItem& item : module.items_of(datum)) write_item(item, out << std::exchange(separator, ", "));
        out << " }\n";
    }

    std::unique_ptr<FunctionGenerator> make_function_generator() override;

    void finish(Text& out) override {
        for (size_t row = 0; row < all_mnemonics().size(); ++row)
            for (Type type : {Type::Word, Type::Long, Type::Single, Type::Double})
                if (used_accessors_[row] >> raw(type) & 1) write_accessor(all_mnemonics()[row], type, out);
    }

    Text& write_linkage(Symbol symbol, Text& out) const {
        const SymbolInfo& info = module.symbols[symbol];
        out << (info.is_exported ? "export " : "") << (info.is_thread_local ? "thread " : "")
            << (info.is_common ? "common " : "");
        if (info.section.empty()) return out;
        write_il_string(info.section, out << "section ");
        if (!info.section_flags.empty()) write_il_string(info.section_flags, out << ' ');
        return out << ' ';
    }

    Text& write_type(AbiType type, Text& out) const {
        print_abi_type(type, out);
        return (type.is_aggregate() ? out << type_names_[type.aggregate] : out) << ' ';
    }

    /// Names the function for a volatile access, which `finish` then defines.
    Text& use_accessor(const Mnemonic& access, Type type, Text& out) {
        used_accessors_[&access - all_mnemonics().data()] |= 1 << raw(type);
        return out << '$' << accessor_prefix_ << access.name.text << '.' << letter_of(type);
    }

    const Module& module;
    const DebugLines* lines;

private:
    void write_accessor(const Mnemonic& access, Type type, Text& out) {
        char letter = letter_of(type);
        if (access.op == Op::Load)
            use_accessor(access, type, out << "\nfunction " << letter << ' ')
                << "(l %address) {\n@start\n\t%value =" << letter << ' ' << access.name.text
                << " %address\n\tret %value\n}\n";
        else
            use_accessor(access, type, out << "\nfunction ") << '(' << letter << " %value, l %address) {\n@start\n\t"
                                                             << access.name.text << " %value, %address\n\tret\n}\n";
    }

    void write_type_definition(Aggregate aggregate, Text& out) const {
        const AggregateInfo& type = module.aggregates[aggregate];
        out << "type :" << type_names_[aggregate] << " = align " << type.alignment << (type.is_union ? " { {" : " {");
        if (type.is_opaque) out << ' ' << type.size;
        uint64_t end = 0;
        for (const Field& field : module.fields_of(type)) {
            out << (end == 0 ? " " : field.offset == 0 ? " } { " : ", ");
            bool is_nested = field.aggregate != none<Aggregate>;
            uint32_t alignment = is_nested ? module.aggregates[field.aggregate].alignment : field.size;
            if (field.offset > align_up(end, alignment)) write_padding(end, field.offset, out);
            if (is_nested)
                out << ':' << type_names_[field.aggregate];
            else
                out << (field.is_float ? "sd"[field.size / 8] : letter_for_size(field.size));
            if (field.count != 1) out << ' ' << field.count;
            end = field.offset + field.count * (is_nested ? module.aggregates[field.aggregate].size : field.size);
        }
        out << (type.is_union ? " } }\n" : " }\n");
    }

    /// The gap that an empty field left. Bytes are the last resort, as they change how a small aggregate is passed.
    static void write_padding(uint64_t start, uint64_t end, Text& out) {
        uint64_t size = 2;
        while (size <= 8 && align_up(start, size) != end) size *= 2;
        out << (size <= 8 ? letter_for_size(size) : 'b') << ' ' << (size <= 8 ? 0 : end - start) << ", ";
    }

    void write_item(const DataItem& item, Text& out) const {
        if (item.kind == DataItem::Kind::Zeros) {
            out << "z " << item.size;
        } else if (item.kind == DataItem::Kind::Address) {
            write_il_name(module.symbols[item.symbol].name, out << letter_for_size(item.size) << " $");
            if (item.offset != 0) out << " + " << item.offset;
        } else {
            std::string_view bytes = module.bytes_of(item);
            auto is_text = [](char byte) { return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t'; };
            size_t length = std::find_if_not(bytes.begin(), bytes.end(), is_text) - bytes.begin();
            out << 'b';
            if (length < bytes.size() / 2) length = 0;
            if (length != 0) write_il_string(bytes.substr(0, length), out << ' ');
            for (char byte : bytes.substr(length)) out << ' ' << unsigned{static_cast<uint8_t>(byte)};
        }
    }

    std::string accessor_prefix_ = "volatile.";
    Pool<Aggregate, std::string> type_names_;
    std::array<std::atomic<uint8_t>, UINT8_MAX> used_accessors_{}; ///< for each mnemonic, a bit for each type
};

class FunctionWriter {
public:
    FunctionWriter(IlModule& owner, const Function& function, PassContext& context, Text& out)
        : owner_(owner), module_(owner.module), function_(function), order_(context.flow.order()), out_(out),
          numbers_(context.scratch, function.value_count()), is_slot_used_(context.scratch, function.slots.size()) {
        uint32_t count = 0;
        for (Block block : order_.blocks) {
            for (Value value : function.instructions(block)) {
                if (function[value].op != Op::Parameter &&
                    (function[value].has_result() || function[value].op == Op::Call))
                    numbers_[value] = ++count;
                for (Value operand : function.operands(value))
                    if (function[operand].op == Op::SlotAddress) is_slot_used_[function[operand].slot()] = true;
            }
        }
    }

    void write() {
        if (owner_.lines) {
            position_.file = owner_.lines->position_of(function_.location).file;
            write_il_string(owner_.lines->files()[position_.file], out_ << "dbgfile ");
            out_ << '\n';
        }
        owner_.write_linkage(function_.symbol, out_) << "function ";
        if (function_.signature.result.type != Type::None) owner_.write_type(function_.signature.result, out_);
        write_il_name(module_.symbols[function_.symbol].name, out_ << '$');
        write_list(function_.signature, [&](size_t i) { out_ << "%p" << i; });
        out_ << " {\n";
        for (Block block : order_.blocks) {
            write_label(block) << '\n';
            if (block == Function::entry) write_slots();
            for (Value value : function_.instructions(block))
                if (function_[value].op != Op::Parameter) write_line(value);
        }
        out_ << "}\n\n";
    }

private:
    Text& write_label(Block block) { return out_ << "@b" << order_.position[block]; }

    void write_slots() {
        for (Slot slot : function_.slots.indices())
            if (is_slot_used_[slot])
                out_ << "\t%s" << raw(slot) << " =l alloc" << std::clamp(function_.slots[slot].alignment, 4U, 16U)
                     << ' ' << function_.slots[slot].size << '\n';
    }

    template <class Write> void write_list(const Signature& signature, Write write_element) {
        std::span<const AbiType> types = function_.parameters(signature);
        std::string_view separator;
        out_ << '(';
        for (size_t i = 0; i <= types.size(); ++i) {
            if (i == signature.named_count) out_ << std::exchange(separator, ", ") << "...";
            if (i == types.size()) break;
            owner_.write_type(types[i], out_ << std::exchange(separator, ", "));
            write_element(i);
        }
        out_ << ')';
    }

    Text& write_value(Value value) {
        const Inst& inst = function_[value];
        switch (inst.op) {
        case Op::Constant: print_constant(inst, out_); return out_;
        case Op::Undefined: return out_ << '0';
        case Op::SlotAddress: return out_ << "%s" << raw(inst.slot());
        case Op::Parameter: return out_ << "%p" << inst.number();
        case Op::SymbolAddress:
            write_il_name(module_.symbols[inst.symbol()].name, out_ << prefix_of(inst.symbol_access()));
            return out_;
        default: return out_ << "%t" << numbers_[value];
        }
    }

    /// A `dbgloc` can only name a line of the function's own file.
    void write_position(Value value) {
        DebugPosition position = owner_.lines->position_of(function_.location_of(value));
        if (position.file != position_.file || position == position_) return;
        position_ = position;
        out_ << "\tdbgloc " << position.line << ", " << position.column << '\n';
    }

    void write_line(Value value) {
        const Inst& inst = function_[value];
        Block block = function_.block_of(value);
        std::span<const Value> operands = function_.operands(value);
        if (inst.op == Op::Jump && order_.position[function_.successor(block, 0)] == order_.position[block] + 1) return;
        if (owner_.lines && inst.op != Op::Phi) write_position(value);
        out_ << '\t';
        if (inst.has_result() && inst.op != Op::Call) write_value(value) << " =" << letter_of(inst.type) << ' ';
        switch (inst.op) {
        case Op::Call: write_call(value); break;
        case Op::Load:
        case Op::Store: write_access(inst); break;
        case Op::Blit:
            out_ << "blit ";
            write_value(operands[1]) << ", ";
            write_value(operands[0]) << ", " << inst.number();
            break;
        case Op::Phi:
            for (size_t i = 0; i < operands.size(); ++i) {
                out_ << (i == 0 ? "phi " : ", ");
                write_label(function_.predecessors(block)[i].block) << ' ';
                write_value(operands[i]);
            }
            break;
        default: write_operation(value);
        }
        out_ << '\n';
    }

    void write_operation(Value value) {
        const Inst& inst = function_[value];
        std::span<const Value> operands = function_.operands(value);
        bool ends_block = has(inst.op, OpInfo::Terminator);
        if (inst.op == Op::Return && !operands.empty() && function_[operands[0]].op == Op::Undefined) operands = {};
        out_ << (ends_block                ? info(inst.op).name
                 : inst.op == Op::Truncate ? "copy"
                 : inst.op == Op::Allocate ? "alloc16"
                                           : mnemonic_for(inst, function_.type_of(operands[0])).name.text);
        std::string_view separator = " ";
        for (Value operand : operands) {
            out_ << std::exchange(separator, ", ");
            write_value(operand);
        }
        if (!ends_block) return;
        for (Edge edge : function_.successors(function_.block_of(value))) {
            out_ << std::exchange(separator, ", ");
            write_label(edge.block);
        }
    }

    void write_access(const Inst& inst) {
        const Mnemonic& mnemonic = mnemonic_for_access(inst);
        bool is_call = (inst.flags & Inst::Volatile) != 0;
        Type type = inst.op == Op::Store ? mnemonic.operands[0] : inst.type;
        is_call ? owner_.use_accessor(mnemonic, type, out_ << "call ") << '(' : out_ << mnemonic.name.text << ' ';
        if (inst.op == Op::Store) {
            if (is_call) out_ << letter_of(type) << ' ';
            write_value(inst.args[1]) << ", ";
        }
        out_ << (is_call ? "l " : "");
        write_value(inst.args[0]) << (is_call ? ")" : "");
    }

    /// In IL a call owns the memory of its result, so that is copied to where the IR wants it.
    void write_call(Value call) {
        const Signature& signature = function_.signature_of(call);
        std::span<const Value> operands = function_.operands(call);
        if (signature.result.type != Type::None) owner_.write_type(signature.result, write_value(call) << " =");
        out_ << "call ";
        write_value(operands[0]);
        write_list(signature, [&](size_t i) { write_value(operands[1 + i]); });
        if (!signature.result.is_aggregate()) return;
        out_ << "\n\tblit ";
        write_value(call) << ", ";
        write_value(operands.back()) << ", " << module_.aggregates[signature.result.aggregate].size;
    }

    IlModule& owner_;
    const Module& module_;
    const Function& function_;
    const BlockOrder& order_;
    Text& out_;
    Table<Value, uint32_t> numbers_;
    Table<Slot, bool> is_slot_used_;
    DebugPosition position_;
};

class IlFunctions final : public FunctionGenerator {
public:
    explicit IlFunctions(IlModule& owner) : owner_(owner) {}

    void generate(Function& function, PassContext& context, Text& out) override {
        constexpr Pass expansion{"expand",
                                 [](Function& subject, PassContext& shared) {
                                     expand_to_il(subject, shared.flow);
                                     return true;
                                 },
                                 Pass::When::Always};
        run_passes({&expansion, 1}, function, context);
        FunctionWriter(owner_, function, context, out).write();
    }

private:
    IlModule& owner_;
};

std::unique_ptr<FunctionGenerator> IlModule::make_function_generator() { return std::make_unique<IlFunctions>(*this); }

} // namespace

void write_il_string(std::string_view bytes, Text& out) {
    out << '"';
    for (unsigned char byte : bytes) {
        if (size_t known = std::string_view("\n\t\"\\").find(static_cast<char>(byte)); known != std::string_view::npos)
            out << '\\' << "nt\"\\"[known];
        else if (byte < ' ' || byte == 0x7f)
            out << '\\' << (byte >> 6) << (byte >> 3 & 7) << (byte & 7);
        else
            out << static_cast<char>(byte);
    }
    out << '"';
}

void write_il_name(std::string_view name, Text& out) {
    auto is_part = [](char letter) { return is(NamePart, letter); };
    if (!name.empty() && is(NameStart, name[0]) && std::all_of(name.begin(), name.end(), is_part))
        out << name;
    else
        write_il_string(without_mark(name), out);
}

std::unique_ptr<ModuleGenerator> make_il_generator(const Module& module, const DebugLines* lines) {
    return std::make_unique<IlModule>(module, lines);
}

} // namespace qbecc
