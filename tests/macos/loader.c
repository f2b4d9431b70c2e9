/* Runs a Mach-O executable on Linux: `loader PROGRAM ARGUMENTS...`.
 *
 * It does what dyld would for a program that needs only the functions in libSystem.tbd, and glibc stands in for those.
 * So the tests run the very code and relocations that macOS would get, though never against macOS itself. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct header {
    uint32_t magic, processor, subtype, type, command_count, commands_size, flags, reserved;
};
struct command {
    uint32_t kind, size;
};
struct section {
    char name[16], segment[16];
    uint64_t address, size;
    uint32_t offset, alignment, relocations, relocation_count, flags, reserved[3];
};
struct segment {
    struct command command;
    char name[16];
    uint64_t address, size, file_offset, file_size;
    uint32_t most_protection, protection, section_count, flags;
    struct section sections[];
};
struct fixups {
    struct command command;
    struct {
        uint32_t offset, size;
    } rebases, bindings, weak_bindings, lazy_bindings;
};
struct entry_point {
    struct command command;
    uint64_t offset;
};
struct thread_variable {
    void* find;
    uint64_t key, offset;
};

static const uint32_t segment_command = 0x19, fixups_command = 0x80000022, entry_command = 0x80000028;
enum { constructors = 9, destructors = 10, thread_data = 0x11, thread_zeros = 0x12, thread_variables = 0x13 };

static const struct segment* segments[16];
static int segment_count;
static char* origin; /* where the file's address zero lies */

static void fail(const char* problem, const char* subject) {
    fprintf(stderr, "loader: %s%s\n", problem, subject);
    exit(127);
}

/* Thread-local data. A descriptor's function must keep nearly every register, so its offset is made relative to the
 * thread pointer beforehand. */

static __thread _Alignas(4096) char thread_block[1 << 20];
static const char* thread_image;
static size_t thread_image_size;

void find_thread_variable(void);
#ifdef __aarch64__
__asm__(".text\nfind_thread_variable:\n ldr x16,[x0,16]\n mrs x0,tpidr_el0\n add x0,x0,x16\n ret");
#else
__asm__(".text\nfind_thread_variable:\n mov 16(%rdi),%rax\n add %fs:0,%rax\n ret");
#endif

struct thread_start {
    void* (*function)(void*);
    void* argument;
};

static void* run_thread(void* start) {
    struct thread_start own = *(struct thread_start*)start;
    free(start);
    if (thread_image) memcpy(thread_block, thread_image, thread_image_size);
    return own.function(own.argument);
}

static int create_thread(pthread_t* thread, const pthread_attr_t* options, void* (*function)(void*), void* argument) {
    struct thread_start* start = malloc(sizeof *start);
    *start = (struct thread_start){function, argument};
    return pthread_create(thread, options, run_thread, start);
}

/* On arm64, Apple's va_list is a pointer that walks the stack. Linux's does the same once no registers are left. */

#ifdef __aarch64__
#define LIST(arguments) ((va_list){.__stack = (arguments)})
#define STACK __builtin_dwarf_cfa()
static int apple_vprintf(const char* format, void* list) { return vprintf(format, LIST(list)); }
static int apple_vsnprintf(char* to, size_t size, const char* format, void* list) {
    return vsnprintf(to, size, format, LIST(list));
}
static int apple_printf(const char* format) { return vprintf(format, LIST(STACK)); }
static int apple_fprintf(FILE* file, const char* format) { return vfprintf(file, format, LIST(STACK)); }
static int apple_sprintf(char* to, const char* format) { return vsprintf(to, format, LIST(STACK)); }
static int apple_snprintf(char* to, size_t size, const char* format) {
    return vsnprintf(to, size, format, LIST(STACK));
}
#endif

static void* find_symbol(const char* name) {
    static uint64_t stack_guard = 0x1234567800;
    static const struct {
        const char* name;
        void* address;
    } own[] = {
        {"__tlv_bootstrap", find_thread_variable},
        {"_pthread_create", create_thread},
        {"___stack_chk_guard", &stack_guard},
        {"_atexit", atexit},
        {"dyld_stub_binder", abort}, /* nothing is left to bind lazily */
#ifdef __aarch64__
        {"_printf", apple_printf},
        {"_fprintf", apple_fprintf},
        {"_sprintf", apple_sprintf},
        {"_snprintf", apple_snprintf},
        {"_vprintf", apple_vprintf},
        {"_vsnprintf", apple_vsnprintf},
#endif
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; ++i)
        if (strcmp(name, own[i].name) == 0) return own[i].address;
    void* address = dlsym(RTLD_DEFAULT, name + 1);
    if (!address) fail("nothing stands in for ", name);
    return address;
}

/* Fix-ups are small programs. Each byte is an opcode with a four-bit operand, and LEB128 numbers may follow it. */

static uint64_t read_number(const uint8_t** next, int is_signed) {
    uint64_t number = 0;
    int shift = 0;
    uint8_t byte;
    do {
        byte = *(*next)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? number | ~0ULL << shift : number;
}

static void rebase(const uint8_t* next, size_t size) {
    char* place = NULL;
    for (const uint8_t* end = next + size; next < end;) {
        unsigned opcode = *next >> 4, operand = *next++ & 15;
        uint64_t count = opcode == 5 ? operand : opcode == 6 || opcode == 8 ? read_number(&next, 0) : opcode == 7;
        uint64_t gap = opcode >= 7 ? read_number(&next, 0) : 0;
        if (opcode == 2) place = origin + segments[operand]->address + read_number(&next, 0);
        if (opcode == 3) place += read_number(&next, 0);
        if (opcode == 4) place += 8 * operand;
        for (; count != 0; --count, place += 8 + gap) *(uint64_t*)place += (uint64_t)origin;
    }
}

static void bind(const uint8_t* next, size_t size) {
    char* place = NULL;
    const char* name = "";
    uint64_t addend = 0;
    for (const uint8_t* end = next + size; next < end;) {
        unsigned opcode = *next >> 4, operand = *next++ & 15;
        uint64_t count = opcode == 12 ? read_number(&next, 0) : opcode >= 9;
        uint64_t gap = opcode == 10 || opcode == 12 ? read_number(&next, 0) : opcode == 11 ? 8 * operand : 0;
        if (opcode == 2) read_number(&next, 0); /* the library, which can only be libSystem */
        if (opcode == 4) next += strlen(name = (const char*)next) + 1;
        if (opcode == 6) addend = read_number(&next, 1);
        if (opcode == 7) place = origin + segments[operand]->address + read_number(&next, 0);
        if (opcode == 8) place += read_number(&next, 0);
        for (; count != 0; --count, place += 8 + gap) *(char**)place = (char*)find_symbol(name) + addend;
    }
}

static void for_each_section(int kind, void (*visit)(char* start, size_t size)) {
    for (int i = 0; i < segment_count; ++i)
        for (const struct section* section = segments[i]->sections;
             section != segments[i]->sections + segments[i]->section_count; ++section)
            if ((int)(section->flags & 0xff) == kind) visit(origin + section->address, section->size);
}

static void take_thread_image(char* start, size_t size) {
    if (!thread_image) thread_image = start;
    thread_image_size = start + size - thread_image;
    if (thread_image_size > sizeof thread_block) fail("too much thread-local data", "");
    memcpy(thread_block, thread_image, thread_image_size);
}

static void place_thread_variables(char* start, size_t size) {
    for (struct thread_variable* variable = (void*)start; (char*)variable < start + size; ++variable)
        variable->offset += thread_block - (char*)__builtin_thread_pointer();
}

static void construct(char* start, size_t size) {
    for (void (**function)(void) = (void*)start; (char*)function < start + size; ++function) (*function)();
}

static void destruct_at_exit(char* start, size_t size) {
    for (void (**function)(void) = (void*)start; (char*)function < start + size; ++function) atexit(*function);
}

int main(int count, char** arguments, char** environment) {
    int descriptor = count > 1 ? open(arguments[1], O_RDONLY) : -1;
    const uint8_t* file = mmap(NULL, lseek(descriptor, 0, SEEK_END), PROT_READ, MAP_PRIVATE, descriptor, 0);
    const struct header* header = (const void*)file;
    if (file == MAP_FAILED || header->magic != 0xfeedfacf) fail("this needs a Mach-O program", "");
    close(descriptor);

    const struct fixups* fixups = NULL;
    const struct entry_point* entry = NULL;
    const struct command* command = (const void*)(header + 1);
    for (uint32_t i = 0; i < header->command_count; ++i, command = (const void*)((char*)command + command->size)) {
        if (command->kind == segment_command) segments[segment_count++] = (const void*)command;
        if (command->kind == fixups_command) fixups = (const void*)command;
        if (command->kind == entry_command) entry = (const void*)command;
    }
    if (!fixups || !entry) fail("no fix-ups or no entry point in ", arguments[1]);

    /* The first segment only keeps the lowest addresses free. */
    const struct segment *text = segments[1], *last = segments[segment_count - 1];
    char* image = mmap(NULL, last->address + last->size - text->address, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED) fail("no room for ", arguments[1]);
    origin = image - text->address;
    for (int i = 1; i < segment_count; ++i)
        memcpy(origin + segments[i]->address, file + segments[i]->file_offset, segments[i]->file_size);
    rebase(file + fixups->rebases.offset, fixups->rebases.size);
    bind(file + fixups->bindings.offset, fixups->bindings.size);
    bind(file + fixups->lazy_bindings.offset, fixups->lazy_bindings.size);
    for_each_section(thread_data, take_thread_image);
    for_each_section(thread_zeros, take_thread_image);
    for_each_section(thread_variables, place_thread_variables);
    __builtin___clear_cache(image, image + text->size);
    for (int i = 1; i < segment_count; ++i)
        mprotect(origin + segments[i]->address, segments[i]->size, (int)segments[i]->protection);

    for_each_section(destructors, destruct_at_exit);
    for_each_section(constructors, construct);
    return ((int (*)(int, char**, char**))(image + entry->offset))(count - 1, arguments + 1, environment);
}
