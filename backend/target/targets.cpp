// The list of targets.
#include "target/targets.hpp"

#include "target/amd64/amd64.hpp"
#include "target/arm64/arm64.hpp"
#include "target/risc/risc.hpp"
#include "target/wasm/wasm.hpp"

namespace qbecc {
namespace {

// clang-format off
constexpr const Target* targets[] = {
    &amd64::linux_target,
    &amd64::windows_target,
    &arm64::linux_target,
    &amd64::apple_target,
    &arm64::apple_target,
    &risc::rv64_target,
    &risc::la64_target,
    &wasm::wasi_target,
};
// clang-format on

/// How gcc, clang and rustc spell the same triples.
constexpr std::pair<std::string_view, std::string_view> other_spellings[] = {
    {"x86_64-pc-linux-gnu", "amd64_sysv"},
    {"x86_64-unknown-linux-gnu", "amd64_sysv"},
    {"aarch64-unknown-linux-gnu", "arm64"},
    {"riscv64-unknown-linux-gnu", "rv64"},
    {"riscv64gc-unknown-linux-gnu", "rv64"},
    {"loongarch64-unknown-linux-gnu", "la64"},
    {"x86_64-w64-mingw32", "amd64_win"},
    {"x86_64-pc-windows-gnu", "amd64_win"},
    {"aarch64-apple-darwin", "arm64_apple"},
    {"wasm32-unknown-wasi", "wasm"},
    {"wasm32-wasip1", "wasm"},
};

#if defined(__aarch64__) && defined(__APPLE__)
constexpr std::string_view host = "arm64_apple";
#elif defined(__APPLE__)
constexpr std::string_view host = "amd64_apple";
#elif defined(__aarch64__)
constexpr std::string_view host = "arm64";
#elif defined(__riscv)
constexpr std::string_view host = "rv64";
#elif defined(__loongarch__)
constexpr std::string_view host = "la64";
#else
constexpr std::string_view host = "amd64_sysv";
#endif

} // namespace

std::span<const Target* const> all_targets() { return targets; }

const Target* find_target(std::string_view name) {
    if (name.empty()) name = host;
    for (auto [spelling, short_name] : other_spellings)
        if (name == spelling) name = short_name;
    for (const Target* target : targets)
        if (name == target->triple || name == target->name) return target;
    return nullptr;
}

} // namespace qbecc
