/* Names of files. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <qtrail/base.h>

/* Fail with QT_EIO if @path could not be written, before long work is spent. It is not touched. */
int path_check_writable(const char *path, struct qt_error *error);

/* Take "." and "FOLDER/.." out of @path, by its text alone. A "./" at its start stays. */
void path_simplify(char *path);

#endif
