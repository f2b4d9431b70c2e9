/* What a Windows program needs beside its code: imports, the thread-local directory and the helpers that C compilers
   call. The import table is spelt out here, so that linking needs no import library. */

	.section .idata$2,"dr"
	.balign 4
	.rva .Lwindows_lookups
	.long 0, 0
	.rva .Lwindows_library, .Lwindows_addresses
	.section .idata$4,"dr"
	.balign 8
.Lwindows_lookups:
	.section .idata$5,"dr"
	.balign 8
.Lwindows_addresses:
	.section .idata$7,"dr"
.Lwindows_library:
	.asciz "KERNEL32.dll"

.macro windows_import name
	.section .idata$6,"dr"
	.balign 2
.Lwindows_name_\name:
	.short 0
	.asciz "\name"
	.section .idata$4,"dr"
	.rva .Lwindows_name_\name
	.long 0
	.section .idata$5,"dr"
.Lwindows_address_\name:
	.rva .Lwindows_name_\name
	.long 0
	.text
	.globl __windows_\name
__windows_\name:
	jmp *.Lwindows_address_\name(%rip)
.endm

	windows_import ExitProcess
	windows_import GetCommandLineW
	windows_import GetConsoleMode
	windows_import GetEnvironmentStringsW
	windows_import GetLastError
	windows_import GetStdHandle
	windows_import ReadFile
	windows_import VirtualAlloc
	windows_import VirtualFree
	windows_import WideCharToMultiByte
	windows_import WriteFile

	.section .idata$4,"dr"
	.quad 0
	.section .idata$5,"dr"
	.quad 0

/* The linker puts the program's thread-local data between these two sections. */
	.section .tls,"dw"
.Lwindows_thread_start:
	.byte 0
	.section .tls$ZZZ,"dw"
.Lwindows_thread_end:
	.byte 0

	.section .rdata,"dr"
	.balign 8
	.globl _tls_used
_tls_used:
	.quad .Lwindows_thread_start, .Lwindows_thread_end, _tls_index, 0
	.long 0, 0

	.data
	.balign 4
	.globl _tls_index
_tls_index:
	.long 0

	.text
/* A C main calls this to run the constructors, which have run already. */
	.globl __main
__main:
	ret

/* Touches each page of the %rax bytes below the caller's stack pointer, and changes no register. */
	.globl ___chkstk_ms
___chkstk_ms:
.seh_proc ___chkstk_ms
	pushq %rax
.seh_stackalloc 8
	pushq %rcx
.seh_stackalloc 8
.seh_endprologue
	movq %rsp, %rcx
	jmp 2f
1:	subq $4096, %rcx
	testb %al, (%rcx)
2:	subq $4096, %rax
	jae 1b
	popq %rcx
	popq %rax
	ret
.seh_endproc
