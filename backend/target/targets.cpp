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
    for (const Target* target : targets)
        if (name == target->triple || name == target->name) return target;
    return nullptr;
}

} // namespace qbecc
