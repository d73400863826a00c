/* What one stream did, as a queue of items that is the same however blocks and chunks were cut. */
#ifndef TOOLS_LOCKSTEP_QUEUE_H
#define TOOLS_LOCKSTEP_QUEUE_H

#include <qtrail/trace.h>

#include <stdio.h>

enum item_kind {
	ITEM_INSN, /* it begins */
	ITEM_ACCESS,
	ITEM_REGISTER, /* 64 bits of one changed */
	ITEM_FAULT, /* the latest instruction did not retire */
	ITEM_END,
};

/* Beyond enum qt_end: the source ended first, or never had this stream. */
#define END_MISSING UINT16_MAX

struct item {
	uint64_t address; /* a pc, or that of an access */
	uint64_t value;
	union {
		const struct qt_block *block; /* ITEM_INSN */
		uint64_t value_high; /* ITEM_ACCESS */
		const char *name; /* ITEM_REGISTER */
	};
	uint16_t kind;
	uint16_t index; /* of an instruction in its block, or a word in its register; enum qt_end */
	uint16_t size;
	bool store;
	bool enters_block;
};

/* Zero it and set the limit. Items beyond the limit wait in a temporary file. */
struct queue {
	size_t limit;
	struct item *items; /* those from head to before tail */
	size_t head, tail, capacity;
	size_t room; /* how far tail may go with no further check */
	FILE *spill;
	uint64_t spill_head, spill_tail;
	int error; /* the first errno */
};

void queue_push_slowly(struct queue *queue, struct item item);

/* A failure shows in queue->error. */
static inline void queue_push(struct queue *queue, struct item item)
{
	if (queue->tail < queue->room)
		queue->items[queue->tail++] = item;
	else
		queue_push_slowly(queue, item);
}

/* Bring waiting items into memory, up to the limit. Items may move. */
void queue_refill(struct queue *queue);

static inline size_t queue_held(const struct queue *queue)
{
	return queue->tail - queue->head;
}

static inline uint64_t queue_length(const struct queue *queue)
{
	return queue_held(queue) + queue->spill_tail - queue->spill_head;
}

/* Leaves it empty. */
void queue_free(struct queue *queue);

#endif
