/* The symbols and debug information of one file. Safe on any thread. */
#ifndef SYMBOLS_IMAGE_H
#define SYMBOLS_IMAGE_H

#include <qtrail/symbols.h>

struct image;

/*
 * The image of @module, which must outlive it. Nothing is read until it is needed. A file that is
 * missing, is not ELF, or has another build id than the module gives an empty image. @sysroot may
 * be NULL. Returns NULL if out of memory.
 */
struct image *image_new(const struct qt_module *module, const char *sysroot);
void image_free(struct image *image);

/* Read the build id of the ELF file at @path into @id, and return its size; or 0. */
size_t image_build_id(const char *path, uint8_t id[64]);

/* The bias of a mapping at @start of this image's file from @offset, with that protection. */
uint64_t image_bias(struct image *image, uint64_t start, uint64_t offset, uint32_t protection);

/* The symbol that covers the link-time @address, or NULL. */
const struct qt_symbol *image_symbol_at(struct image *image, uint64_t address);

/* Add a symbol that a trace file kept, for use if the module's own file cannot be read. */
int image_add_kept(struct image *image, const char *linkage_name, uint64_t address, uint64_t size);

#endif
