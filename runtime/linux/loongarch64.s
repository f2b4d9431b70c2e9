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

.macro linux_call name, number
	.globl __linux_\name
__linux_\name:
	li.w $a7, \number
	syscall 0
	ret
.endm

	linux_call read, 63
	linux_call write, 64
	linux_call ioctl, 29
	linux_call mmap, 222
	linux_call munmap, 215
	linux_call getpid, 172
	linux_call kill, 129
	linux_call exit_group, 94
