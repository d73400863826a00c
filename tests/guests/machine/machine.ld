/* The linker is given CODE and DATA. Only a PC has a .reset, at the end of its firmware. */
ENTRY(_start)
SECTIONS
{
	.text CODE : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.* .srodata*) }
	.reset CODE + 0xfff0 : { *(.reset) }
	.data DATA : { *(.data .sdata) }
	.bss : { *(.bss .sbss) }
	/DISCARD/ : { *(.eh_frame .note.* .ARM.exidx .MIPS.abiflags .reginfo) }
}
