include arm.mak
