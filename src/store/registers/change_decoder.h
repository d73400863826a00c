/* Working the changes to registers out again, from formulas and their corrections. */
#ifndef STORE_REGISTERS_CHANGE_DECODER_H
#define STORE_REGISTERS_CHANGE_DECODER_H

#include "store/events.h"
#include "store/steps.h"

struct change_decoder;

/* It reads from the @sections of a frame. NULL if out of memory. */
struct change_decoder *change_decoder_new(const struct qt_trace *trace, struct scan *sections);
void change_decoder_free(struct change_decoder *decoder);

/* These return 0, -QT_ECORRUPT or -QT_ENOMEM. */
int change_decoder_begin_frame(struct change_decoder *decoder);

/* Read the programs of @fresh more nodes, and then @changed programs that replace others. */
int change_decoder_read_programs(struct change_decoder *decoder, const struct walk *walk,
				 uint64_t fresh, uint64_t changed);

/*
 * Append all of the events of @chunk to @list: the @stored ones, and those that formulas give.
 * Bring *@registers up to date.
 */
int change_decoder_run(struct change_decoder *decoder, const struct qt_chunk *chunk,
		       const struct event_list *stored, struct qt_registers **registers,
		       struct event_list *list);

/* Only bring *@registers up to date. */
int change_decoder_skip(struct change_decoder *decoder, const struct qt_chunk *chunk,
			const struct event_list *stored, struct qt_registers **registers);

#endif
