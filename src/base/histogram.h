/* What Linux prints around a histogram's rows, as formats: of its trigger, and of three counts. */
#ifndef BASE_HISTOGRAM_H
#define BASE_HISTOGRAM_H

#include <inttypes.h>

#define HISTOGRAM_HEAD "# event histogram\n#\n# trigger info: %s\n#\n\n"
#define HISTOGRAM_TOTALS \
	"\nTotals:\n    Hits: %" PRIu64 "\n    Entries: %" PRIu64 "\n    Dropped: %" PRIu64 "\n"

#endif
