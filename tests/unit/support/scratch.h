/* Small files for a test to read. */
#ifndef SUPPORT_SCRATCH_H
#define SUPPORT_SCRATCH_H

#include <stddef.h>

#define SCRATCH_PATH_SIZE 64

/* Make a file of those bytes, and put its name in @path. The caller removes it. */
void scratch_write(char path[SCRATCH_PATH_SIZE], const char *bytes, size_t size);

#endif
