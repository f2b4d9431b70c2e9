// compile_many COUNT: compiles the IL on standard input that many times, as a host of the library would.
#include <cstdio>
#include <cstdlib>

#include <qbecc/compiler.hpp>

int main(int argc, char** argv) {
    qbecc::Source source{"module.ssa", ""};
    for (int letter = 0; (letter = std::getchar()) != EOF;) source.text += static_cast<char>(letter);
    for (int left = argc > 1 ? std::atoi(argv[1]) : 1; left > 0; --left) {
        std::string assembly;
        if (!qbecc::compile({&source, 1}, {}, qbecc::append_to(assembly))) return EXIT_FAILURE;
    }
}
