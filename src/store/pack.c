#include "store/pack.h"

#include <zstd.h>

/* zstd's own block size: it would only buffer less. */
#define DRAIN_SIZE (128U << 10)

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
	/* zstd slows down once its buffer wraps, which few sections are long enough for. */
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

static bool compress(ZSTD_CCtx *context, struct sink *raw, struct compressor *to,
		     ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { raw->data, raw->size, 0 };
	size_t pending;

	do {
		ZSTD_outBuffer out = { sink_room(&to->packed, ZSTD_CStreamOutSize()),
				       ZSTD_CStreamOutSize(), 0 };

		if (!context || !out.dst)
			return false;
		pending = ZSTD_compressStream2(context, &out, &in, directive);
		if (ZSTD_isError(pending))
			return false;
		to->packed.size += out.pos;
	} while (in.pos < in.size || (directive == ZSTD_e_end && pending));
	to->raw_size += raw->size;
	raw->size = 0;
	return true;
}

size_t packer_size(const struct packer *packer)
{
	size_t size = 0;

	for (int id = 0; id < SECTION_COUNT; id++)
		size += packer->sections[id].size + packer->compressors[id].raw_size;
	return size;
}

bool packer_drain(struct packer *packer)
{
	for (int id = 0; id < SECTION_COUNT; id++) {
		struct compressor *compressor = &packer->compressors[id];

		if (packer->sections[id].size < DRAIN_SIZE)
			continue;
		if (!compressor->context)
			compressor->context = new_context(packer->dense, packer->threads);
		if (!compress(compressor->context, &packer->sections[id], compressor,
			      ZSTD_e_continue))
			return false;
	}
	return true;
}

bool packer_finish(struct packer *packer, struct draft *draft)
{
	if (!packer->shared)
		packer->shared = new_context(packer->dense, 0);
	for (int id = 0; id < SECTION_COUNT; id++) {
		struct compressor *compressor = &packer->compressors[id];
		struct sink *raw = &packer->sections[id];

		if (raw->failed)
			return false;
		if (!raw->size && !compressor->raw_size)
			continue;
		if (!compress(compressor->raw_size ? compressor->context : packer->shared, raw,
			      compressor, ZSTD_e_end))
			return false;
		sink_number(&draft->directory, (uint64_t)id);
		sink_number(&draft->directory, compressor->packed.size);
		sink_number(&draft->directory, compressor->raw_size);
		sink_bytes(&draft->body, compressor->packed.data, compressor->packed.size);
		compressor->packed.size = 0;
		compressor->raw_size = 0;
	}
	return !draft->directory.failed && !draft->fields.failed && !draft->body.failed &&
	       !draft->paths.failed;
}

void packer_free(struct packer *packer)
{
	for (int id = 0; id < SECTION_COUNT; id++) {
		sink_free(&packer->sections[id]);
		sink_free(&packer->compressors[id].packed);
		ZSTD_freeCCtx(packer->compressors[id].context);
	}
	ZSTD_freeCCtx(packer->shared);
}
