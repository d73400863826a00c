/* Writing sparse columns with AVX2. Each of these does just as its namesake in sparse.h. */
#ifndef STORE_SPARSE_VECTORS_H
#define STORE_SPARSE_VECTORS_H

#include "store/sparse.h"

#ifdef __x86_64__
void vectors_find_unequal(struct sparse_places *places, const uint32_t *a, const uint32_t *b,
			  size_t count);
void vectors_put_ranks(struct sparse_writer *writer, const struct sparse_places *places,
		       const uint32_t *ranks, size_t count);
void vectors_put(struct sparse_writer *writer, const uint64_t *differences, size_t count);
#endif

#endif
