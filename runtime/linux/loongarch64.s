/* Entry and system calls for Linux on LoongArch. */
	.text

	.globl _start
_start:
	move $fp, $zero
	move $a0, $sp
	pcaddu18i $ra, %call36(__linux_enter)
	jirl $ra, $ra, 0

/* (block, size, alignment). The thread pointer is the start of the block. */
	.globl __linux_set_thread_data
__linux_set_thread_data:
	move $tp, $a0
	ret

/* For code compiled with -fPIC: (address of a module number and an offset). */
	.weak __tls_get_addr
__tls_get_addr:
	ld.d $a0, $a0, 8
	add.d $a0, $a0, $tp
	ret

/* The body of each function in calls.s. */
.macro system_call x86_64, generic
	li.w $a7, \generic
	syscall 0
	ret
.endm
