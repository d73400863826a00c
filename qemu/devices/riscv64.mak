include pci.mak
CONFIG_RISCV_VIRT=y
