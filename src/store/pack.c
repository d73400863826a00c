#include "store/pack.h"

#include <sched.h>
#include <zstd.h>

#include "base/array.h"

/* This much takes a fifth of a millisecond. Each piece may have entropy tables of its own. */
#define PIECE_SIZE (64U << 10)

void draft_clear(struct draft *draft)
{
	draft->directory.size = 0;
	draft->fields.size = 0;
	draft->body.size = 0;
	draft->paths.size = 0;
}

void draft_free(struct draft *draft)
{
	sink_free(&draft->directory);
	sink_free(&draft->fields);
	sink_free(&draft->body);
	sink_free(&draft->paths);
}

static ZSTD_CCtx *new_context(bool dense, int threads)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		return NULL;
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, dense ? 16 : 1);
	ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, 22);
	if (dense) {
		/* The level's own tables would take 40 MiB for each section. */
		ZSTD_CCtx_setParameter(context, ZSTD_c_chainLog, 20);
		ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, 19);
	} else {
		ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, 13);
	}
	/* A libzstd without threads refuses this, and works on the caller's. */
	if (threads && !ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers, threads)))
		ZSTD_CCtx_setParameter(context, ZSTD_c_jobSize, 1 << 20);
	return context;
}

/* Append section @id up to @end, where zstd ends a block. */
static bool compress_to(struct packer *packer, int id, size_t end, struct sink *body)
{
	const struct sink *raw = &packer->sections[id];
	ZSTD_EndDirective directive = end == raw->size ? ZSTD_e_end : ZSTD_e_flush;
	ZSTD_inBuffer in = { raw->data, end, packer->taken };
	size_t room = ZSTD_compressBound(end - packer->taken), left;

	do {
		ZSTD_outBuffer out = { sink_room(body, room), room };

		if (!out.dst)
			return false;
		left = ZSTD_compressStream2(packer->context, &out, &in, directive);
		body->size += out.pos;
	} while (left && !ZSTD_isError(left));
	packer->taken = end;
	return !left;
}

/* The bytes of addresses change their statistics soonest. */
static size_t piece_size(int id)
{
	return id == SECTION_ADDRESSES + 1 ? PIECE_SIZE / 2 : PIECE_SIZE;
}

static bool begin_section(struct packer *packer, int id, const struct draft *draft)
{
	if (!packer->context)
		packer->context = new_context(packer->dense, packer->threads);
	packer->start = draft->body.size;
	return packer->context && !ZSTD_isError(ZSTD_CCtx_setPledgedSrcSize(
					  packer->context, packer->sections[id].size));
}

static void end_section(struct packer *packer, int id, struct draft *draft)
{
	sink_number(&draft->directory, (uint64_t)id);
	sink_number(&draft->directory, draft->body.size - packer->start);
	sink_number(&draft->directory, packer->sections[id].size);
	packer->sections[id].size = packer->taken = 0;
}

bool packer_advance(struct packer *packer, struct draft *draft)
{
	int id = 0;

	while (id < SECTION_COUNT && !packer->sections[id].size && !packer->sections[id].failed)
		id++;
	if (id == SECTION_COUNT || draft->body.failed)
		return false;
	const struct sink *raw = &packer->sections[id];
	size_t end = packer->dense ? raw->size : MIN_OF(raw->size, packer->taken + piece_size(id));

	if (raw->failed || (!packer->taken && !begin_section(packer, id, draft)) ||
	    !compress_to(packer, id, end, &draft->body))
		draft->body.failed = true;
	else if (end == raw->size)
		end_section(packer, id, draft);
	return !draft->body.failed;
}

size_t packer_size(const struct packer *packer)
{
	size_t size = 0;

	for (int id = 0; id < SECTION_COUNT; id++)
		size += packer->sections[id].size;
	return size;
}

void packer_hand_over(struct packer *from, struct packer *to)
{
	ZSTD_CCtx *spare = to->context;

	for (int id = 0; id < SECTION_COUNT; id++) {
		struct sink empty = to->sections[id];

		to->sections[id] = from->sections[id];
		from->sections[id] = empty;
	}
	if (!from->taken)
		return;
	to->context = from->context;
	to->taken = from->taken;
	to->start = from->start;
	from->context = spare;
	from->taken = 0;
}

void packer_give_way(const struct packer *packer)
{
	if (packer->awaited && !*packer->awaited)
		sched_yield();
}

bool packer_finish(struct packer *packer, struct draft *draft)
{
	while (packer_advance(packer, draft))
		packer_give_way(packer);
	return !draft->directory.failed && !draft->fields.failed && !draft->body.failed &&
	       !draft->paths.failed;
}

void packer_free(struct packer *packer)
{
	for (int id = 0; id < SECTION_COUNT; id++)
		sink_free(&packer->sections[id]);
	ZSTD_freeCCtx(packer->context);
}
