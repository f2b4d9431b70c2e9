/* Entry and system calls for Linux on RISC-V. */
	.text

	.globl _start
_start:
	/* A linker may turn addresses into offsets from gp, but must not do so to this one. */
	.option push
	.option norelax
	lla gp, __global_pointer$
	.option pop
	li s0, 0
	mv a0, sp
	call __linux_enter

/* (block, size, alignment). The thread pointer is the start of the block. */
	.globl __linux_set_thread_data
__linux_set_thread_data:
	mv tp, a0
	ret

/* For code compiled with -fPIC: (address of a module number and an offset, which is biased by 0x800). */
	.weak __tls_get_addr
__tls_get_addr:
	ld a0, 8(a0)
	addi a0, a0, 0x400
	addi a0, a0, 0x400
	add a0, a0, tp
	ret

/* The body of each function in calls.s. */
.macro system_call x86_64, generic
	li a7, \generic
	ecall
	ret
.endm
