// Linking has three stages: find what is reached, give it indices and addresses, and put those into the code.
//
// The table holds the functions whose address is taken, grouped by type, so that one comparison tells a call through a
// pointer whether the callee has its type. If not, it calls an adapter. The adapters follow those functions in the
// table, and then comes an entry for each of the functions.
#include "target/wasm/link.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/bits.hpp"
#include "target/wasm/adapters.hpp"
#include "target/wasm/memory.hpp"

namespace qbecc::wasm {
namespace {

constexpr uint32_t absent = UINT32_MAX;
constexpr std::string_view wasi_prefix = "wasi.";

/// Such as `wd_l`, for a word and a double that give a long.
std::string spelling_of(const FunctionType& type) {
    std::string spelling;
    for (Type parameter : type.parameters) spelling += letter_of(parameter);
    spelling += type.is_variadic ? "..._" : "_";
    for (Type result : type.results) spelling += letter_of(result);
    return spelling;
}

class Linker {
public:
    Linker(const Module& module, const Options& options, Parts parts)
        : module_(module), options_(options), parts_(std::move(parts)),
          is_program_(options.binary_module && options.linking != Linking::SharedLibrary) {
        symbols_.assign(module.symbols.size(), {});
    }

    LinkedModule run() {
        reach_all();
        add_functions();
        fill_table();
        lay_out_memory();
        add_exports();
        for (size_t i = 0; i < linked_.functions.size(); ++i) relocate(i);
        bool has_stack = own_globals_[StackPointer] != absent;
        uint32_t end = has_stack ? memory_->stack_top() + adapter_overrun : memory_->stack_limit();
        linked_.pages = align_up(end, page_size) / page_size;
        return std::move(linked_);
    }

private:
    struct SymbolState {
        bool is_reached = false;
        bool is_pointed_to = false;
        uint32_t function = absent; ///< for an import, the first of those with its name
        uint32_t global = absent;   ///< holds the address of imported data
    };
    struct TypeState {
        Extent in_table{};
        bool is_called_by_pointer = false;
        uint32_t adapter_in_table = absent;
    };

    uint32_t type_index(const FunctionType& type) {
        auto [found, is_new] = type_indices_.try_emplace(spelling_of(type), types_.size());
        if (is_new) {
            linked_.types.push_back(type);
            types_.emplace_back();
        }
        return found->second;
    }

    uint32_t add_function(Entity entity, Body body, Location where = none<Location>) {
        uint32_t type = type_index(body.type);
        linked_.functions.push_back({std::move(entity), type, std::move(body), where});
        return static_cast<uint32_t>(linked_.functions.size() - 1);
    }

    uint32_t add_global(Global global) {
        linked_.globals.push_back(std::move(global));
        return static_cast<uint32_t>(linked_.globals.size() - 1);
    }

    static std::string_view outer_name(const SymbolInfo& symbol) {
        if (is_utf8(symbol.name)) return symbol.name;
        throw InputError{symbol.location, "a name that WebAssembly imports or exports must be valid UTF-8"};
    }

    /// For a symbol that the module does not define.
    Entity import_of(const SymbolInfo& symbol) const {
        std::string name(symbol.name);
        if (name.starts_with(wasi_prefix))
            return {name, "wasi_snapshot_preview1", outer_name(symbol).substr(wasi_prefix.size())};
        if (!is_program_) return {name, "env", outer_name(symbol)};
        if (symbol.private_twin != none<Location>)
            throw InputError{symbol.private_twin, "'$" + name + "' is not exported; write 'export' before it"};
        if (name == "main") throw InputError{none<Location>, "the program has no exported function '$main'"};
        throw InputError{symbol.location, "undefined symbol '$" + name +
                                              "': WebAssembly programs have the tiny runtime and no other C library; "
                                              "define it in IL, or link with -shared to import it"};
    }

    // What is reached.

    bool is_export(Symbol symbol) const {
        const SymbolInfo& info = module_.symbols[symbol];
        if (!parts_.is_present[symbol] || !info.is_exported) return false;
        return !is_program_ || (info.kind == SymbolKind::Function && info.name == "_start");
    }

    void reach(Symbol symbol, bool is_pointed_to) {
        symbols_[symbol].is_pointed_to |= is_pointed_to;
        if (!std::exchange(symbols_[symbol].is_reached, true)) pending_.push_back(symbol);
    }

    void reach_from(const Body& body) {
        for (const Instruction& instruction : body.instructions) {
            Immediate immediate = instruction.opcode->immediate;
            if (immediate == Immediate::Address || immediate == Immediate::CallSymbol)
                reach(static_cast<Symbol>(instruction.index), immediate == Immediate::Address);
            if (immediate != Immediate::CallPointer) continue;
            uint32_t type = type_index(body.call_types[instruction.number]);
            linked_.has_table = types_[type].is_called_by_pointer = true;
        }
    }

    void reach_all() {
        for (Symbol symbol : module_.symbols.indices())
            if (is_export(symbol)) reach(symbol, false);
        if (is_program_ && pending_.empty())
            throw InputError{none<Location>, "the program has no exported function '$_start'"};
        for (Symbol symbol : module_.symbols.indices())
            if (parts_.is_present[symbol] && !module_.symbols[symbol].section.empty()) reach(symbol, false);
        while (!pending_.empty()) {
            const SymbolInfo& info = module_.symbols[pending_.back()];
            pending_.pop_back();
            if (info.kind == SymbolKind::Function) reach_from(parts_.bodies[info.definition]);
            if (info.kind != SymbolKind::Data) continue;
            for (const DataItem& item : module_.items_of(module_.data[info.definition]))
                if (item.kind == DataItem::Kind::Address) reach(item.symbol, true);
        }
    }

    // Indices and addresses.

    /// The function that a call of this type goes to: the callee, an adapter for it, or an import with that type.
    uint32_t callee_for(Symbol symbol, const FunctionType& call) {
        const SymbolInfo& info = module_.symbols[symbol];
        uint32_t& own = symbols_[symbol].function;
        if (info.kind == SymbolKind::Function) {
            const FunctionType& definition = linked_.functions[own].body.type;
            bool gives_enough = call.results.empty() || call.results == definition.results;
            if (gives_enough && !definition.is_variadic && call.parameters == definition.parameters) return own;
        }
        auto [found, is_new] = variants_.try_emplace(uint64_t{raw(symbol)} << 32 | type_index(call));
        if (!is_new) return found->second;
        if (info.kind == SymbolKind::Function) {
            Body adapter = direct_adapter(call, linked_.functions[own].body.type, own);
            return found->second = add_function({std::string(info.name) + ':' + spelling_of(call)}, std::move(adapter));
        }
        found->second = add_function(import_of(info), Body(call));
        own = std::min(own, found->second);
        return found->second;
    }

    void add_functions() {
        std::vector<Symbol> defined;
        for (Symbol symbol : module_.symbols.indices())
            if (symbols_[symbol].is_reached && module_.symbols[symbol].kind == SymbolKind::Function)
                defined.push_back(symbol);
        std::ranges::sort(defined, {}, [&](Symbol symbol) { return module_.symbols[symbol].definition; });
        for (Symbol symbol : defined) {
            const SymbolInfo& info = module_.symbols[symbol];
            symbols_[symbol].function =
                add_function({std::string(info.name)}, std::move(parts_.bodies[info.definition]), info.location);
        }
        // Only a call shows that an undefined symbol is a function, so those are settled before any address is.
        for (size_t caller = 0; caller < defined.size(); ++caller) {
            std::vector<Instruction> code = std::move(linked_.functions[caller].body.instructions);
            const std::vector<FunctionType> call_types = linked_.functions[caller].body.call_types;
            for (Instruction& call : code)
                if (call.opcode == "call_symbol")
                    call.index = callee_for(static_cast<Symbol>(call.index), call_types[call.number]);
            linked_.functions[caller].body.instructions = std::move(code);
        }
    }

    void fill_table() {
        auto type_of = [&](Symbol symbol) { return linked_.functions[symbols_[symbol].function].type; };
        for (Symbol symbol : module_.symbols.indices())
            if (symbols_[symbol].is_pointed_to && symbols_[symbol].function != absent) pointed_to_.push_back(symbol);
        if (!linked_.has_table) return;
        std::ranges::stable_sort(pointed_to_, {}, type_of);
        std::vector<uint32_t>& table = linked_.table;
        for (Symbol symbol : pointed_to_) {
            Extent& group = types_[type_of(symbol)].in_table;
            if (group.count++ == 0) group.start = static_cast<uint32_t>(table.size());
            table.push_back(symbols_[symbol].function);
        }
        std::vector<uint32_t> adapted;
        for (uint32_t type = 0; type < types_.size(); ++type)
            if (types_[type].is_called_by_pointer && types_[type].in_table.count != table.size())
                adapted.push_back(type);
        if (adapted.empty()) return;

        auto distance = static_cast<uint32_t>(table.size() + adapted.size());
        uint32_t entry = type_index(entry_type());
        for (uint32_t type : adapted) {
            types_[type].adapter_in_table = static_cast<uint32_t>(table.size());
            const FunctionType call = linked_.types[type];
            table.push_back(add_function({"adapter:" + spelling_of(call)}, pointer_adapter(call, distance, entry)));
        }
        for (uint32_t type = 0; type < types_.size(); ++type) {
            uint32_t count = types_[type].in_table.count;
            if (count == 0) continue;
            const FunctionType callee = linked_.types[type];
            table.insert(table.end(), count,
                         add_function({"entry:" + spelling_of(callee)}, pointer_entry(callee, type)));
        }
    }

    void lay_out_memory() {
        std::vector<const Data*> data;
        for (const Data& datum : module_.data)
            if (symbols_[datum.symbol].is_reached && &module_.data[module_.symbols[datum.symbol].definition] == &datum)
                data.push_back(&datum);
        memory_.emplace(module_, std::move(data), pointed_to_.size(), options_.stack_size);
        for (uint32_t i = 0; i < pointed_to_.size(); ++i)
            memory_->address_of(pointed_to_[i]) = address_of_table_entry(i);
        for (Symbol symbol : module_.symbols.indices()) {
            if (!symbols_[symbol].is_pointed_to || memory_->address_of(symbol) != 0) continue;
            if (std::optional<uint32_t> bound = memory_->section_bound(module_.symbols[symbol].name))
                memory_->address_of(symbol) = *bound;
            else
                symbols_[symbol].global = add_global({import_of(module_.symbols[symbol])});
        }
        std::vector<MemoryLayout::Import> imports;
        linked_.segments = memory_->segments(imports);
        if (!imports.empty()) add_start(imports);
    }

    void add_start(std::span<const MemoryLayout::Import> imports) {
        constexpr Opcode stores_by_size[] = {"i32.store8", "i32.store16", "i32.store", "i64.store"};
        Body body;
        for (auto [address, item] : imports) {
            body.word(address);
            body.add(item->size == 8 ? Opcode("i64.address") : Opcode("i32.address"), raw(item->symbol), item->offset);
            body.access(stores_by_size[std::countr_zero(item->size)], 0);
        }
        linked_.start = add_function({"relocate:data"}, std::move(body));
    }

    void add_exports() {
        for (Symbol symbol : module_.symbols.indices()) {
            const SymbolInfo& info = module_.symbols[symbol];
            if (!is_export(symbol)) continue;
            if (info.name == linked_.memory_name) linked_.memory_name = "linear \"memory\"";
            Entity entity{std::string(info.name), {}, outer_name(info), true};
            if (info.kind == SymbolKind::Function)
                static_cast<Entity&>(linked_.functions[symbols_[symbol].function]) = entity;
            else
                add_global({entity, Type::Word, false, memory_->address_of(symbol)});
        }
    }

    // The final code.

    uint32_t own_global(uint32_t which) {
        constexpr std::string_view names[] = {"stack_pointer", "env", "callee"};
        uint32_t& index = own_globals_[which];
        if (index != absent) return index;
        Type type = which == Environment ? Type::Long : Type::Word;
        uint32_t value = which == StackPointer ? memory_->stack_top() : 0;
        return index = add_global({{std::string(names[which])}, type, true, value});
    }

    void write_address(const Instruction& instruction, Code& code) {
        auto symbol = static_cast<Symbol>(instruction.index);
        Type type = instruction.opcode->size == 8 ? Type::Long : Type::Word;
        int64_t value =
            sign_extend(memory_->address_of(symbol) + static_cast<uint64_t>(instruction.number), bit_count(type));
        if (symbols_[symbol].global == absent) return code.add(constants[type], instruction.index + 1, value);
        code.add("global.get", symbols_[symbol].global);
        if (is_wide(type)) code.add("i64.extend_i32_u");
        if (value == 0) return;
        code.add(constants[type], 0, value);
        code.add(is_wide(type) ? Opcode("i64.add") : Opcode("i32.add"));
    }

    void write_pointer_call(uint32_t spare, uint32_t type, Code& code) {
        const TypeState& state = types_[type];
        code.word(first_address);
        code.add("i32.sub");
        code.word(function_alignment_bits);
        code.add("i32.rotr"); // a misaligned address falls outside the table
        if (state.adapter_in_table != absent) {
            code.add("local.tee", spare);
            code.add("global.set", own_global(Callee));
            code.add("local.get", spare);
            code.word(state.adapter_in_table);
            code.add("local.get", spare);
            code.word(state.in_table.start);
            code.add("i32.sub");
            code.word(state.in_table.count);
            code.add("i32.lt_u");
            code.add("select");
        }
        code.add("call_indirect", type);
    }

    void relocate(size_t function) {
        Body& body = linked_.functions[function].body;
        Code code;
        code.instructions.reserve(body.instructions.size());
        for (const Instruction& instruction : body.instructions) {
            switch (instruction.opcode->immediate) {
            case Immediate::Global: code.add(instruction.opcode, own_global(instruction.index)); break;
            case Immediate::Address: write_address(instruction, code); break;
            case Immediate::StackLimit: code.word(memory_->stack_limit()); break;
            case Immediate::CallPointer:
                write_pointer_call(instruction.index, type_index(body.call_types[instruction.number]), code);
                break;
            case Immediate::CallSymbol:
                code.add("call", instruction.index);
                if (body.call_types[instruction.number].results.empty())
                    for (size_t unwanted = linked_.functions[instruction.index].body.type.results.size();
                         unwanted-- > 0;)
                        code.add("drop");
                break;
            default: code.instructions.push_back(instruction);
            }
        }
        body.instructions = std::move(code.instructions);
    }

    const Module& module_;
    const Options& options_;
    Parts parts_;
    bool is_program_;
    LinkedModule linked_;
    Pool<Symbol, SymbolState> symbols_;
    std::vector<Symbol> pending_;
    std::vector<Symbol> pointed_to_; ///< functions, in the order of their addresses
    std::vector<TypeState> types_;
    std::unordered_map<std::string, uint32_t> type_indices_;
    std::unordered_map<uint64_t, uint32_t> variants_; ///< adapters and imports, by symbol and type
    std::array<uint32_t, 3> own_globals_{absent, absent, absent};
    std::optional<MemoryLayout> memory_;
};

} // namespace

LinkedModule link(const Module& module, const Options& options, Parts parts) {
    return Linker(module, options, std::move(parts)).run();
}

} // namespace qbecc::wasm
