/*
 * The parts of the report. Each keeps a fixed number of rows at most, and cuts its texts, so the
 * page's size does not grow with the run.
 */
#ifndef TOOLS_REPORT_REPORT_H
#define TOOLS_REPORT_REPORT_H

#include "common/kinds.h"
#include "common/moment.h"
#include "common/source_file.h"
#include "common/tool.h"
#include "sim/cache/curve.h"
#include "sim/costs.h"
#include "tools/report/json.h"
#include "tools/report/ruler.h"

/* Widths of columns of text. */
#define NAME_WIDTH 240
#define FILE_WIDTH 64
#define CODE_WIDTH 128

/* timeline.c: the instructions of each function, by thread and column. */
struct column {
	struct cell *cells; /* in no order, and perhaps several for one function */
	size_t count, capacity;
};

struct timeline {
	struct strand *strands; /* by stream */
	size_t strand_capacity;
	uint32_t *ended; /* the busiest streams that are over, which alone keep their cells */
	size_t ended_count, ended_capacity;
	struct column others[COLUMNS]; /* the cells of the rest of those */
	/* What is in no cell yet: how often each path ran in this stream and column. */
	const struct qt_stacks *stacks;
	uint32_t stream, column;
	uint64_t *counts;
	const struct qt_path **touched; /* those that did */
	size_t count_capacity, touched_count, touched_capacity;
};

/* task_rows.c: the instructions of each runner, by column. */
struct task_rows {
	struct map cells;
	const struct qt_runner **running; /* by stream */
	size_t running_capacity;
	bool has_tasks; /* other than threads */
	const struct ruler *ruler;
	const struct qt_chunk *chunk; /* that the stacks are following, or NULL */
	uint64_t charged; /* instructions of that chunk */
};

/* heat.c: loads and stores, by band of addresses and column. */
#define MAX_BANDS 256
#define BAND_SLOTS 1024

struct heat {
	struct band *bands[MAX_BANDS]; /* by address */
	size_t band_count;
	unsigned doublings; /* of a band's size */
	uint32_t column; /* of the latest access */
	struct band *recent[BAND_SLOTS];
};

/* events.c: syscalls, signals, exceptions, accesses to devices and hits of probes. */
enum topic {
	TOPIC_SYSCALL,
	TOPIC_SIGNAL,
	TOPIC_EXCEPTION,
	TOPIC_INTERRUPT,
	TOPIC_DEVICE,
	TOPIC_PROBE,
	TOPICS,
};

struct events {
	struct map totals; /* by topic and number */
	uint64_t marks[TOPICS][COLUMNS];
	uint32_t next; /* in the present chunk */
};

/* ending.c: how the first process ended, and the first crash or else where the run was stopped. */
struct ending {
	struct moment_finder crash; /* started only if there may be a moment to show */
	uint8_t exit_status; /* that it gave itself, or 0 */
	bool signalled;
	/* After ending_finish(), if there was a crash or the run was stopped; else NULL. */
	const struct moment *moment;
	struct qt_report *tables;
	struct qt_table *stack; /* which is in those */
};

/* Of all that ran. A thread or process that calls exec stays the same one. */
struct population {
	uint64_t processes, threads, execs;
};

struct report {
	struct qt_stacks *stacks;
	const char *path;
	struct source_files sources;
	struct output *output;
	struct cost_models models; /* with no caches if the trace has no accesses */
	struct curve curve;
	struct kinds kinds;
	struct ruler ruler;
	struct timeline timeline;
	struct task_rows task_rows;
	struct heat heat;
	struct events events;
	struct ending ending;
	bool needs_heap;
	struct qt_texts allocators;
	struct tracker *heaps; /* NULL if the allocator's calls are not known */

	/* For writing the page. */
	struct qt_run *run;
	const struct qt_trace *trace;
	struct json json;
	struct spots spots;
	struct qt_costs totals;
	uint64_t calls, function_count;
	struct population population;
	int32_t *listed; /* by a function's id, its row in the page, or -1 */
};

/* In these, @stores is from kinds_of(). Those that return int give 0 or -QT_ENOMEM. */
int timeline_read(struct timeline *timeline, const struct qt_stacks *stacks,
		  const struct qt_chunk *chunk, const struct span *span);
int timeline_end_stream(struct timeline *timeline, const struct qt_stream *stream);
int timeline_widen(struct timeline *timeline);
int timeline_write(struct report *report);
void timeline_free(struct timeline *timeline);

int task_rows_begin_chunk(struct task_rows *rows, const struct ruler *ruler,
			  const struct qt_chunk *chunk);
qt_switch_fn task_rows_switch; /* its context is the report */
int task_rows_end_chunk(struct task_rows *rows);
int task_rows_widen(struct task_rows *rows);
int task_rows_write(struct report *report);
void task_rows_free(struct task_rows *rows);

int heat_read(struct heat *heat, const struct qt_chunk *chunk, const struct span *span,
	      const uint8_t *stores);
void heat_widen(struct heat *heat);
uint64_t heat_band_size(const struct heat *heat);
int heat_write(struct report *report);
void heat_free(struct heat *heat);

int events_read(struct events *events, const struct qt_chunk *chunk, const struct span *span,
		const uint8_t *stores);
void events_widen(struct events *events);
int events_write(struct report *report);

int ending_start(struct ending *ending, const struct qt_trace *trace);
int ending_read(struct ending *ending, const struct qt_chunk *chunk);
int ending_finish(struct ending *ending, struct qt_run *run);
bool ending_has_frame(const struct ending *ending, const struct qt_function *function);
int ending_write(struct report *report);
void ending_free(struct ending *ending);

/* functions.c. The first comes before all other tables, and fills listed and the totals. */
int functions_write(struct report *report);
/* As qt_location(), with the name shortened as in the table of functions. */
const char *short_location(const struct report *report, const struct qt_mapping *mapping,
			   uint64_t pc, char text[LOCATION_SIZE]);

/* flame.c */
int flame_write(struct report *report);
/* Sort @widths, and give the greatest that is not among the @most widest; or 0. */
uint64_t flame_too_thin(uint64_t *widths, size_t count, size_t most);

/* allocations.c */
int allocations_write(struct report *report);

/* code_choice.c: set @chosen for each spot that the page has room for. */
int code_choose(const struct report *report, bool *chosen);

/* code.c */
int code_write(struct report *report);
/* The text of the line that the code at @pc came from, within @text; or "". */
const char *code_source_line(struct report *report, const struct qt_mapping *mapping, uint64_t pc,
			     char text[SOURCE_LINE_SIZE]);
int culprits_write(struct report *report, const char *table, enum cost cost);

/* summary.c */
void facts_write(struct report *report);
void curve_write(struct report *report);
/* A JSON array of the columns that the run filled. The caller frees it; NULL if out of memory. */
char *columns_text(const struct report *report, const uint64_t counts[COLUMNS]);

/* The files of page/ as one, from cmake/embed.cmake: what comes before the data, and after. */
extern const char report_page_head[], report_page_tail[];

#endif
