/* Symbols in text: System.map, /proc/kallsyms, and the output of nm with or without sizes. */
#ifndef SYMBOLS_LISTING_H
#define SYMBOLS_LISTING_H

#include "symbols/symtab.h"

/* *@base is the address of _text or _stext, or else of the first function. */
int listing_read(const char *path, struct symtab *table, uint64_t *base, struct qt_error *error);

#endif
