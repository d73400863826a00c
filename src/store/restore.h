/*
 * Reading what is static into a catalog, which gives each thing the id that is its number in the
 * file. These return 0, -QT_ECORRUPT or -QT_ENOMEM.
 */
#ifndef STORE_RESTORE_H
#define STORE_RESTORE_H

#include <qtrail/trace.h>

#include "store/bytes.h"
#include "store/format.h"

int restore_info(struct qt_trace *trace, struct scan record);
int restore_catalog(struct qt_trace *trace, struct scan sections[SECTION_COUNT]);
int restore_end(struct qt_trace *trace, struct scan record);

#endif
