/*
 * Make ops cheaply, and know which globals a block's ops have.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef TCG_SPEEDUPS_OPS_H
#define TCG_SPEEDUPS_OPS_H

#include "tcg/tcg.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* An op that was removed is not used again: the pool is reset for each block.
 */
static ALWAYS_INLINE TCGOp *op_new(TCGContext *s, TCGOpcode opc, TCGType type,
                                   unsigned nargs)
{
    /* The optimizer may turn any op into one with four arguments. */
    unsigned room = MAX(4, nargs);
    TCGOp *op = tcg_malloc(sizeof(TCGOp) + sizeof(TCGArg) * room);

    op->opc = opc;
    op->nargs = room;
    TCGOP_TYPE(op) = type;
    TCGOP_FLAGS(op) = 0;
    op->life = 0;
    s->nb_ops++;
    return op;
}

static ALWAYS_INLINE TCGOp *op_emit(TCGOpcode opc, TCGType type, unsigned nargs)
{
    TCGContext *s = tcg_ctx;
    TCGOp *op = op_new(s, opc, type, nargs), *next = s->emit_before_op;

    if (unlikely(next)) {
        QTAILQ_INSERT_BEFORE(next, op, link);
    } else {
        QTAILQ_INSERT_TAIL(&s->ops, op, link);
    }
    return op;
}

/*
 * Call @function with the counts of @op's outputs and inputs as two further
 * arguments. The usual counts are constants, so that its loops are unrolled.
 */
#define WITH_ARG_COUNTS(function, context, op)                     \
    do {                                                           \
        const TCGOpDef *def_ = &tcg_op_defs[(op)->opc];            \
        if (def_->nb_iargs == 2 && def_->nb_oargs == 1) {          \
            function(context, op, 1, 2);                           \
        } else if (def_->nb_iargs == 2 && def_->nb_oargs == 0) {   \
            function(context, op, 0, 2);                           \
        } else if (def_->nb_iargs == 1 && def_->nb_oargs == 1) {   \
            function(context, op, 1, 1);                           \
        } else {                                                   \
            function(context, op, def_->nb_oargs, def_->nb_iargs); \
        }                                                          \
    } while (0)

/* Some loops over the globals do nothing but assert. */
#ifdef CONFIG_DEBUG_TCG
#define GLOBALS_TO_CHECK(s) ((s)->nb_globals)
#else
#define GLOBALS_TO_CHECK(s) 0
#endif

/*
 * What the optimizer saw of the block. A target may have hundreds of globals,
 * and the later passes neither set up nor look at any but these.
 */
typedef struct BlockTemps {
    bool any_passes_label; /* some TEMP_TB may be used on both sides of one */
    int global_count;
    TCGTemp *globals[TCG_MAX_TEMPS];
} BlockTemps;

extern __thread BlockTemps block_temps;

/* Run @statement with @ts as each global of the block, and each other temp. */
#define FOR_BLOCK_TEMPS(s, ts, statement)                \
    do {                                                 \
        for (int i_ = block_temps.global_count; i_--;) { \
            TCGTemp *ts = block_temps.globals[i_];       \
            statement;                                   \
        }                                                \
        for (TCGTemp *ts = (s)->temps + (s)->nb_globals, \
                     *end_ = (s)->temps + (s)->nb_temps; \
             ts < end_; ts++) {                          \
            statement;                                   \
        }                                                \
    } while (0)

#endif
