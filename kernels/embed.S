/* SPDX-License-Identifier: MIT */
/* Defines SYMBOL, a struct builtin_program, from the files SOURCE and, if there is one, FATBIN. */
	.section .rodata
source:
	.incbin SOURCE
source_end:
	.byte 0
name:
	.asciz NAME
	.balign 8
fatbin:
#ifdef FATBIN
	.incbin FATBIN
#endif
fatbin_end:

	.section .data.rel.ro, "aw"
	.balign 8
	.globl SYMBOL
	.hidden SYMBOL
SYMBOL:
	.dc.a name, source, source_end - source, fatbin, fatbin_end - fatbin

	.section .note.GNU-stack, "", %progbits
