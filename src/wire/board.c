#include "wire/board.h"

#include "wire/pipe.h"

_Static_assert(sizeof(struct symbol_answer) <= PIPE_ANSWER_BYTES, "an answer must fit its slot");
_Static_assert(sizeof(struct frame_answer) <= PIPE_ANSWER_BYTES, "an answer must fit its slot");

static size_t whole_lines(size_t size)
{
	return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

uint32_t board_add(struct board *board, size_t size)
{
	const uint32_t first = (uint32_t)whole_lines(sizeof(*board));
	uint32_t used = board->used;

	do {
		if (size > BOARD_BYTES || used + whole_lines(size) > BOARD_BYTES - first)
			return 0;
	} while (!atomic_compare_exchange_weak(&board->used, &used,
					       used + (uint32_t)whole_lines(size)));
	return first + used / CACHE_LINE * CACHE_LINE;
}

void *board_checked(struct board *board, uint32_t offset, size_t size)
{
	return offset % CACHE_LINE == 0 && offset + size <= BOARD_BYTES ? board_at(board, offset)
									: NULL;
}
