include pci.mak
CONFIG_LOONGARCH_VIRT=y
