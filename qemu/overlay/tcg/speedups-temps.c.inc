/*
 * Spend less of translation on a block's temps. The code comes out the same.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

__thread BlockTemps block_temps;

static void block_uses_all_globals(TCGContext *s)
{
    block_temps.global_count = s->nb_globals;
    for (int i = 0; i < s->nb_globals; i++) {
        block_temps.globals[i] = &s->temps[i];
    }
}

/* What liveness_pass_0() would find, if no temp passes a label. */
static void temps_end_at_labels(TCGContext *s)
{
    for (int i = s->nb_globals, count = s->nb_temps; i < count; i++) {
        if (s->temps[i].kind == TEMP_TB) {
            s->temps[i].kind = TEMP_EBB;
        }
    }
}

static ALWAYS_INLINE void temp_begin_allocation(TCGTemp *ts)
{
    static const uint8_t places[] = {
        [TEMP_EBB] = TEMP_VAL_DEAD,   [TEMP_TB] = TEMP_VAL_MEM,
        [TEMP_GLOBAL] = TEMP_VAL_MEM, [TEMP_FIXED] = TEMP_VAL_REG,
        [TEMP_CONST] = TEMP_VAL_CONST,
    };

    /* Only a global has memory yet. */
    ts->val_type = places[ts->kind];
    ts->state_ptr = NULL;
}

/* The two orders of allocation, without the registers that are reserved. */
static struct {
    int order[2][ARRAY_SIZE(tcg_target_reg_alloc_order)];
    int count;
} usable_regs;

static void list_usable_regs(TCGContext *s)
{
    for (int indirect = 0; indirect < 2; indirect++) {
        const int *all =
            indirect ? indirect_reg_alloc_order : tcg_target_reg_alloc_order;

        usable_regs.count = 0;
        for (int i = 0; i < ARRAY_SIZE(tcg_target_reg_alloc_order); i++) {
            if (!tcg_regset_test_reg(s->reserved_regs, all[i])) {
                usable_regs.order[indirect][usable_regs.count++] = all[i];
            }
        }
    }
}

/* The block's constants: chains of their indices, which end with 0. */
#define CONSTANT_CHAIN_BITS 6

static __thread struct {
    uint16_t first[1 << CONSTANT_CHAIN_BITS];
    uint16_t next[TCG_MAX_TEMPS];
} constants;

static void constants_clear(void)
{
    memset(constants.first, 0, sizeof(constants.first));
}

static uint16_t *constants_chain(int64_t value)
{
    return &constants.first[value * 0x9e3779b97f4a7c15ull >>
                            (64 - CONSTANT_CHAIN_BITS)];
}

static TCGTemp *constants_find(TCGContext *s, TCGType type, int64_t value)
{
    for (int i = *constants_chain(value); i; i = constants.next[i]) {
        if (s->temps[i].val == value && s->temps[i].base_type == type) {
            return &s->temps[i];
        }
    }
    return NULL;
}

static void constants_add(TCGContext *s, const TCGTemp *ts)
{
    uint16_t *chain = constants_chain(ts->val);

    constants.next[ts - s->temps] = *chain;
    *chain = ts - s->temps;
}
