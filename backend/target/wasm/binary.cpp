// The binary form of a module.
#include "target/wasm/code.hpp"

namespace qbecc::wasm {
namespace {

// clang-format off
enum class Section : uint8_t {
    Custom, Types, Imports, Functions, Tables, Memories, Globals, Exports, Start, Elements, Code, Data,
};
// clang-format on
enum class External : uint8_t { Function, Table, Memory, Global };

constexpr ByType<uint8_t> type_codes{0x7f, 0x7e, 0x7d, 0x7c};
constexpr uint8_t function_type_code = 0x60;
constexpr uint8_t function_reference_code = 0x70;
constexpr uint8_t empty_scope_code = 0x40;
constexpr uint8_t function_names_code = 1;

class Bytes {
public:
    void byte(uint64_t value) { text_ << static_cast<char>(value); }

    void count(uint64_t value) {
        for (; value >= 0x80; value >>= 7) byte(value | 0x80);
        byte(value);
    }

    void integer(int64_t value) {
        for (; value < -0x40 || value >= 0x40; value >>= 7) byte(value | 0x80);
        byte(value & 0x7f);
    }

    void sized(std::string_view bytes) {
        count(bytes.size());
        text_ << bytes;
    }

    void types(std::span<const Type> list) {
        count(list.size());
        for (Type type : list) byte(type_codes[type]);
    }

    void opcode(Opcode opcode) {
        if (opcode->code >= OpcodeInfo::prefix) byte(OpcodeInfo::prefix >> 8);
        byte(opcode->code);
    }

    void initialiser(Type type, uint32_t value) {
        opcode(constants[type]);
        integer(value);
        opcode("end");
    }

    std::string_view view() const { return text_.view(); }
    void clear() { text_.clear(); }

private:
    Text text_;
};

/// Imports take the lowest indices.
struct IndexSpace {
    std::vector<uint32_t> imported;
    std::vector<uint32_t> defined;
    std::vector<uint32_t> index_of;

    template <class T> explicit IndexSpace(const std::vector<T>& entities) : index_of(entities.size()) {
        for (uint32_t i = 0; i < entities.size(); ++i) (entities[i].is_imported() ? imported : defined).push_back(i);
        uint32_t next = 0;
        for (uint32_t entity : imported) index_of[entity] = next++;
        for (uint32_t entity : defined) index_of[entity] = next++;
    }
};

class BinaryWriter {
public:
    BinaryWriter(const LinkedModule& linked, Text& out)
        : linked_(linked), out_(out), functions_(linked.functions), globals_(linked.globals) {}

    void run() {
        out_ << std::string_view("\0asm\1\0\0\0", 8);
        write_types();
        write_imports();
        write_declarations();
        write_exports();
        write_start_and_table();
        write_code();
        write_data();
        write_names();
    }

private:
    void finish(Section section) {
        Bytes header;
        header.byte(raw(section));
        header.count(section_.view().size());
        out_ << header.view() << section_.view();
        section_.clear();
    }

    void write_types() {
        section_.count(linked_.types.size());
        for (const FunctionType& type : linked_.types) {
            section_.byte(function_type_code);
            section_.types(type.parameters);
            section_.types(type.results);
        }
        finish(Section::Types);
    }

    void write_import(const Entity& entity, External kind) {
        section_.sized(entity.import_from);
        section_.sized(entity.outer_name);
        section_.byte(raw(kind));
    }

    void write_global_type(const Global& global) {
        section_.byte(type_codes[global.type]);
        section_.byte(global.is_mutable);
    }

    void write_imports() {
        section_.count(functions_.imported.size() + globals_.imported.size());
        for (uint32_t function : functions_.imported) {
            write_import(linked_.functions[function], External::Function);
            section_.count(linked_.functions[function].type);
        }
        for (uint32_t global : globals_.imported) {
            write_import(linked_.globals[global], External::Global);
            write_global_type(linked_.globals[global]);
        }
        finish(Section::Imports);
    }

    void write_least_size(uint64_t size) {
        section_.byte(0); // no greatest size follows
        section_.count(size);
    }

    void write_declarations() {
        section_.count(functions_.defined.size());
        for (uint32_t function : functions_.defined) section_.count(linked_.functions[function].type);
        finish(Section::Functions);
        if (linked_.has_table) {
            section_.count(1);
            section_.byte(function_reference_code);
            write_least_size(linked_.table.size());
            finish(Section::Tables);
        }
        section_.count(1);
        write_least_size(linked_.pages);
        finish(Section::Memories);
        section_.count(globals_.defined.size());
        for (uint32_t global : globals_.defined) {
            write_global_type(linked_.globals[global]);
            section_.initialiser(linked_.globals[global].type, linked_.globals[global].value);
        }
        finish(Section::Globals);
    }

    void write_exports() {
        struct Export {
            std::string_view name;
            External kind;
            uint32_t index;
        };
        std::vector<Export> exports{{linked_.memory_name, External::Memory, 0}};
        auto collect = [&](const auto& entities, const IndexSpace& space, External kind) {
            for (uint32_t i : space.defined)
                if (entities[i].is_exported) exports.push_back({entities[i].outer_name, kind, space.index_of[i]});
        };
        collect(linked_.functions, functions_, External::Function);
        collect(linked_.globals, globals_, External::Global);
        section_.count(exports.size());
        for (auto [name, kind, index] : exports) {
            section_.sized(name);
            section_.byte(raw(kind));
            section_.count(index);
        }
        finish(Section::Exports);
    }

    void write_active_at(uint32_t offset) {
        section_.byte(0); // copied into the first table or memory
        section_.initialiser(Type::Word, offset);
    }

    void write_start_and_table() {
        if (linked_.start != LinkedModule::no_start) {
            section_.count(functions_.index_of[linked_.start]);
            finish(Section::Start);
        }
        if (linked_.table.empty()) return;
        section_.count(1);
        write_active_at(0);
        section_.count(linked_.table.size());
        for (uint32_t function : linked_.table) section_.count(functions_.index_of[function]);
        finish(Section::Elements);
    }

    void write_locals(const Body& body) {
        std::vector<std::pair<Type, uint32_t>> runs;
        for (size_t i = body.type.parameters.size(); i < body.locals.size(); ++i) {
            if (runs.empty() || runs.back().first != body.locals[i]) runs.emplace_back(body.locals[i], 0);
            ++runs.back().second;
        }
        item_.count(runs.size());
        for (auto [type, length] : runs) {
            item_.count(length);
            item_.byte(type_codes[type]);
        }
    }

    void write_instruction(const Instruction& instruction, const Body& body) {
        auto [opcode, index, number] = instruction;
        item_.opcode(opcode);
        switch (opcode->immediate) {
        case Immediate::Scope: return item_.byte(empty_scope_code);
        case Immediate::Label:
        case Immediate::Local: return item_.count(index);
        case Immediate::Function: return item_.count(functions_.index_of[index]);
        case Immediate::Global: return item_.count(globals_.index_of[index]);
        case Immediate::Integer: return item_.integer(number);
        case Immediate::Labels:
            item_.count(number - 1);
            for (int64_t i = 0; i < number; ++i) item_.count(body.labels[index + i]);
            return;
        case Immediate::Type: item_.count(index); return item_.byte(0);
        case Immediate::Access: item_.count(opcode->size == 8 ? 3 : opcode->size / 2); return item_.count(number);
        case Immediate::Memories:
        case Immediate::Float:
            for (unsigned i = 0; i < opcode->size; ++i) item_.byte(number >> 8 * i);
            return;
        default: return;
        }
    }

    void write_code() {
        section_.count(functions_.defined.size());
        for (uint32_t index : functions_.defined) {
            const LinkedFunction& function = linked_.functions[index];
            item_.clear();
            write_locals(function.body);
            for (const Instruction& instruction : function.body.instructions)
                write_instruction(instruction, function.body);
            item_.opcode("end");
            if (item_.view().size() > engine_limit::function_bytes)
                throw InputError{function.location, "the function is larger than the " +
                                                        std::to_string(engine_limit::function_bytes) +
                                                        " bytes that WebAssembly engines allow"};
            section_.sized(item_.view());
        }
        finish(Section::Code);
    }

    void write_data() {
        section_.count(linked_.segments.size());
        for (const Segment& segment : linked_.segments) {
            write_active_at(segment.address);
            section_.sized(segment.bytes);
        }
        finish(Section::Data);
    }

    // Engines show these names in backtraces and profiles. They must be UTF-8.
    void write_names() {
        item_.clear();
        item_.count(functions_.defined.size());
        for (uint32_t function : functions_.defined) {
            std::string name = linked_.functions[function].name;
            if (!is_utf8(name)) std::erase_if(name, [](char letter) { return (letter & 0x80) != 0; });
            item_.count(functions_.index_of[function]);
            item_.sized(name);
        }
        section_.sized("name");
        section_.byte(function_names_code);
        section_.sized(item_.view());
        finish(Section::Custom);
    }

    const LinkedModule& linked_;
    Text& out_;
    IndexSpace functions_;
    IndexSpace globals_;
    Bytes section_;
    Bytes item_;
};

} // namespace

void write_binary(const LinkedModule& linked, Text& out) { BinaryWriter(linked, out).run(); }

} // namespace qbecc::wasm
