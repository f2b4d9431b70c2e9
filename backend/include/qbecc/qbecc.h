/* The compiler for C, and for any language that can call C: IL text in; assembly, IL or diagnostics out.
 *
 * No function prints, exits or aborts. A compiler is used by one thread at a time; separate ones are independent.
 * Functions that return `int` give 1 for success and 0 for failure. */
#ifndef QBECC_QBECC_H
#define QBECC_QBECC_H

#include <stddef.h>

#if defined(__GNUC__)
#define QBECC_API __attribute__((visibility("default")))
#else
#define QBECC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct qbecc_compiler qbecc_compiler; /* NOLINT(modernize-use-using) */

/* Null if there is no memory. The other functions take null as a compiler that always fails. */
QBECC_API qbecc_compiler* qbecc_create(void);
QBECC_API void qbecc_destroy(qbecc_compiler* compiler);

/* target: a triple or a short name        level: 0, 1 or 2        linking: executable, fixed or shared
 * threads, error-limit: a number          debug, frame-pointer, warnings, warnings-are-errors, verify: 0 or 1 */
QBECC_API int qbecc_set_option(qbecc_compiler* compiler, const char* name, const char* value);

/* Copies the text. All the sources of a compiler form one module. */
QBECC_API int qbecc_add_source(qbecc_compiler* compiler, const char* name, const char* text, size_t size);
QBECC_API void qbecc_clear_sources(qbecc_compiler* compiler);

QBECC_API int qbecc_check(qbecc_compiler* compiler);
QBECC_API int qbecc_compile(qbecc_compiler* compiler);
QBECC_API int qbecc_emit_il(qbecc_compiler* compiler);

/* What the last call that returned `int` left. Each text ends in a zero byte, is never null, and lasts until the next
 * such call. After a failure the output is empty. `size` may be null. */
QBECC_API const char* qbecc_output(const qbecc_compiler* compiler, size_t* size);
QBECC_API const char* qbecc_diagnostics(const qbecc_compiler* compiler);
QBECC_API const char* qbecc_diagnostics_json(const qbecc_compiler* compiler);

#ifdef __cplusplus
}
#endif

#endif
