#include "tools/predict/geometric.h"

#include "base/array.h"

#include <math.h>

#define NEWEST (UINT64_C(1) << INDEX_AT | UINT64_C(1) << TAG_AT | UINT64_C(1) << SHORT_TAG_AT)
#define PATH_BITS 16

uint64_t geometric_init(struct geometric *geometric, const struct geometric_spec *spec)
{
	uint32_t last = spec->tables - 1;
	uint64_t bits = spec->longest + PATH_BITS;

	geometric->tables = spec->tables;
	geometric->index_bits = log2_of(spec->entries);
	geometric->random = 1;
	for (uint32_t i = 0; i <= last; i++) {
		struct folds *folds = &geometric->folds[i];
		double ratio = pow((double)spec->longest / spec->shortest, (double)i / last);

		folds->length = (uint32_t)lround(spec->shortest * ratio);
		folds->tag_bits = spec->first_tag_bits +
				  (spec->last_tag_bits - spec->first_tag_bits) * i / last;
		folds->oldest = UINT64_C(1) << (INDEX_AT + folds->length % geometric->index_bits) |
				UINT64_C(1) << (TAG_AT + folds->length % folds->tag_bits) |
				UINT64_C(1)
					<< (SHORT_TAG_AT + folds->length % (folds->tag_bits - 1));
		bits += (uint64_t)spec->entries * folds->tag_bits;
	}
	return bits;
}

void geometric_hash(struct geometric *geometric, uint32_t pc)
{
	uint32_t index_bits = geometric->index_bits;
	uint32_t index_mask = low_mask(index_bits);

	for (uint32_t i = 0; i < geometric->tables; i++) {
		const struct folds *folds = &geometric->folds[i];
		uint32_t path = geometric->path & low_mask(MIN_OF(folds->length, PATH_BITS));
		/* Each table mixes in its own way, so that two branches do not collide in all. */
		uint32_t mixed = ((pc + (path << 12)) * (0x9e3779b1U + 0x3c6ef372U * i)) >>
				 (32 - index_bits);
		uint64_t tag = pc ^ folds->values >> TAG_AT ^ folds->values >> SHORT_TAG_AT << 1;

		geometric->slots[i] =
			i << index_bits | ((mixed ^ (uint32_t)folds->values) & index_mask);
		geometric->tags[i] = (uint16_t)(tag & low_mask(folds->tag_bits));
	}
}

static void push(struct geometric *geometric, bool bit)
{
	uint32_t head = ++geometric->head;
	uint32_t index_bits = geometric->index_bits;
	uint64_t entering = bit ? NEWEST : 0;

	geometric->ring[head % GEOMETRIC_RING] = bit;
	for (uint32_t i = 0; i < geometric->tables; i++) {
		struct folds *folds = &geometric->folds[i];
		uint64_t leaving = geometric->ring[(head - folds->length) % GEOMETRIC_RING];
		uint64_t values = folds->values << 1 ^ entering ^ (folds->oldest & -leaving);
		uint64_t index_top = values & UINT64_C(1) << (INDEX_AT + index_bits);
		uint64_t tag_top = values & UINT64_C(1) << (TAG_AT + folds->tag_bits);
		uint64_t short_top = values & UINT64_C(1) << (SHORT_TAG_AT + folds->tag_bits - 1);

		folds->values = values ^ index_top ^ tag_top ^ short_top ^ index_top >> index_bits ^
				(tag_top | short_top << 1) >> folds->tag_bits;
	}
}

/*
 * A direct branch adds one bit: its outcome, mixed with its address so that the history tells paths
 * apart. An indirect one adds three bits of its target.
 */
void geometric_record(struct geometric *geometric, const struct qt_branch *branch)
{
	uint32_t mixed = pc_bits(branch->pc) * 0x9e3779b1U;

	if (has_indirect_target(branch)) {
		uint32_t target = pc_bits(branch->target) * 0x9e3779b1U;

		for (int bit = 31; bit > 28; bit--)
			push(geometric, target >> bit & 1);
	} else {
		push(geometric, (mixed >> 31) ^ was_taken(branch));
	}
	geometric->path = geometric->path << 1 | (mixed >> 30 & 1);
}

uint32_t geometric_random(struct geometric *geometric)
{
	geometric->random = geometric->random * 1664525U + 1013904223U;
	return geometric->random >> 16;
}
