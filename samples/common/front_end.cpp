#include "common/front_end.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace sample {
namespace {

bool read_file(const char* path, std::string& text) {
    std::FILE* file = std::fopen(path, "rb");
    if (file == nullptr) return false;
    char buffer[1 << 16];
    while (size_t count = std::fread(buffer, 1, sizeof buffer, file)) text.append(buffer, count);
    bool is_whole = std::ferror(file) == 0;
    std::fclose(file);
    return is_whole;
}

int report_system_error(const char* file) {
    std::fprintf(stderr, "%s: error: %s\n", file, std::strerror(errno));
    return 1;
}

} // namespace

int run_front_end(std::span<char*> arguments, const char* usage, const Translation& translate) {
    if (arguments.size() != 1 || arguments[0][0] == '-') {
        bool is_asked = arguments.size() == 1 && std::strcmp(arguments[0], "--help") == 0;
        std::fprintf(is_asked ? stdout : stderr, "usage: %s\n", usage);
        return is_asked ? 0 : 1;
    }
    std::string text;
    if (!read_file(arguments[0], text)) return report_system_error(arguments[0]);
    SourceFile source(arguments[0], std::move(text));
    try {
        std::string output = translate(source);
        if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() || std::fflush(stdout) != 0)
            return report_system_error("standard output");
        return 0;
    } catch (const Error& error) {
        std::fputs(source.describe(error).c_str(), stderr);
        return 1;
    }
}

} // namespace sample
