#include "live/replay/turn_order.h"

#include <stdlib.h>

#include "base/array.h"
#include "wire/input_log.h"

/* An exec that fails takes a number for a log, and leaves that empty. */
#define MOST_EMPTY_LOGS 65536
#define PIECE ((size_t)1 << 20)

struct reader {
	struct turn_order *order;
	const struct input_supply *inputs;
	uint32_t log, turn; /* the latest */
	uint8_t *bytes;
};

uint32_t log_after(const struct input_supply *inputs, uint32_t number)
{
	for (uint32_t empty = 0; empty < MOST_EMPTY_LOGS && ++number; empty++) {
		if (inputs->size(inputs->context, input_id(INPUT_LOG, number)))
			return number;
	}
	return 0;
}

/* False if out of memory. */
static bool take_record(struct reader *reader, const struct log_record *record)
{
	struct turn_order *order = reader->order;
	const uint64_t child = record->numbers[0];
	const uint32_t turn = (uint32_t)record->numbers[1];

	if (record->kind == LOG_FORK && child > reader->log && child < order->log_count)
		order->logs[child].parent = reader->log;
	if (record->kind != LOG_TURN || !turn || turn == reader->turn)
		return true;
	if (!ARRAY_RESERVE(order->turns, order->turn_capacity, order->turn_count + 1))
		return false;
	order->turns[order->turn_count++] = (struct shared_turn){ turn, reader->log };
	order->logs[reader->log].duties++;
	reader->turn = turn;
	return true;
}

/* It ends at a record that is cut short or malformed, as its replay does. */
static int read_log(struct reader *reader, struct qt_error *error)
{
	const struct input_supply *inputs = reader->inputs;
	const uint64_t input = input_id(INPUT_LOG, reader->log);
	const uint64_t whole = inputs->size(inputs->context, input);
	struct log_record record = { 0 };

	for (uint64_t offset = 0, used = 1; offset < whole && used; offset += used) {
		size_t size = MIN_OF(whole - offset, PIECE);
		int result =
			inputs->read(inputs->context, input, offset, reader->bytes, size, error);

		if (result)
			return result;
		for (used = 0; used < size && (result = log_decode(reader->bytes + used,
								   size - used, &record)) > 0;
		     used += (size_t)result) {
			if (!take_record(reader, &record))
				return qt_fail(error, QT_ENOMEM, "out of memory");
		}
	}
	return 0;
}

static int by_number(const void *a, const void *b)
{
	return ORDER_OF(((const struct shared_turn *)a)->number,
			((const struct shared_turn *)b)->number);
}

int turn_order_read(struct turn_order *order, const struct input_supply *inputs,
		    struct qt_error *error)
{
	uint8_t *bytes = malloc(PIECE);
	int err = 0;

	order->log_count = 1;
	for (uint32_t log = 0; (log = log_after(inputs, log));)
		order->log_count = (size_t)log + 1;
	if (!bytes || !ARRAY_RESERVE(order->logs, order->log_capacity, order->log_count)) {
		free(bytes);
		return qt_fail(error, QT_ENOMEM, "out of memory");
	}
	for (size_t log = order->log_count - 1; !err && log; log--)
		err = read_log(&(struct reader){ order, inputs, (uint32_t)log, .bytes = bytes },
			       error);
	for (size_t log = order->log_count - 1; log; log--)
		order->logs[order->logs[log].parent].duties += order->logs[log].duties > 0;
	if (order->turn_count)
		qsort(order->turns, order->turn_count, sizeof(*order->turns), by_number);
	free(bytes);
	return err;
}

void turn_order_free(struct turn_order *order)
{
	free(order->turns);
	free(order->logs);
}
