/*
 * Emit the ops that sample registers after an instruction.
 *
 * A sample is appended whether or not its register has changed, and says which.
 * To append only changes would make the address of each store depend on the
 * guest's values, and some hosts make every later load wait for that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-head.h.inc"
#include "tcg/tcg-op.h"
#include "tcg/tcg-temp-internal.h"
#include "trail-internal.h"

typedef struct qemu_trail_reading Reading;
typedef struct qemu_trail_sample Sample;

#define SAMPLER(field) \
    (trail_hooks->sampler_offset + offsetof(struct qemu_trail_sampler, field))

static TCGv_ptr as_ptr(TCGv_i64 v)
{
    return (TCGv_ptr)v;
}

void trail_samples_begin(TrailSampling *t)
{
    *t = (TrailSampling){
        .context = tcg_temp_ebb_new_i64(),
        .next = tcg_temp_ebb_new_i64(),
        .tag = tcg_temp_ebb_new_i64(),
        .value = tcg_temp_ebb_new_i64(),
        .scratch = tcg_temp_ebb_new_i64(),
        .spare = { tcg_temp_ebb_new_i64(), tcg_temp_ebb_new_i64(),
                   tcg_temp_ebb_new_i64() },
    };
}

void trail_samples_gen_room_check(TrailSampling *t, TCGLabel *full)
{
    tcg_gen_ld_i64(t->context, tcg_env, CURSOR(context));
    tcg_gen_ld_i64(t->next, as_ptr(t->context), SAMPLER(next));
    tcg_gen_ld_i64(t->scratch, as_ptr(t->context), SAMPLER(limit));
    tcg_gen_brcond_i64(TCG_COND_GEU, t->next, t->scratch, full);
}

/* Tags grow by differences, because a block may have only so many constants. */
static void gen_tag(TrailSampling *t, int insn)
{
    if (!t->loaded) {
        tcg_gen_ld_i64(t->context, tcg_env, CURSOR(context));
        tcg_gen_ld_i64(t->next, as_ptr(t->context), SAMPLER(next));
        tcg_gen_ld_i64(t->scratch, as_ptr(t->context), SAMPLER(first_word));
        tcg_gen_sub_i64(t->tag, trail_gen_pointer(t->tag, CURSOR(word)),
                        t->scratch);
        tcg_gen_shli_i64(t->tag, t->tag,
                         QEMU_TRAIL_TAG_WORDS - ctz32(sizeof(uint32_t)));
        t->insn = 0;
    }
    tcg_gen_addi_i64(t->tag, t->tag,
                     (int64_t)(insn - t->insn) * (1 << QEMU_TRAIL_TAG_INSN));
    t->insn = insn;
    t->loaded = true;
}

static TCGv_i64 gen_load(TCGv_i64 value, TCGv_ptr base, intptr_t offset,
                         size_t size)
{
    static void (*const loads[])(TCGv_i64, TCGv_ptr, tcg_target_long) = {
        tcg_gen_ld8u_i64,
        tcg_gen_ld16u_i64,
        tcg_gen_ld32u_i64,
        tcg_gen_ld_i64,
    };

    loads[ctz32(size)](value, base, offset);
    return value;
}

/* The call also stores every global, for the finder to read. */
static TCGv_i64 gen_find(TrailSampling *t, qemu_trail_finder *find, int index,
                         size_t size)
{
    static TCGHelperInfo info = {
        .flags = TCG_CALL_NO_WG,
        .typemask = dh_typemask(ptr, 0) | dh_typemask(env, 1) |
                    dh_typemask(s32, 2) | dh_typemask(ptr, 3),
    };

    tcg_gen_addi_i64(t->scratch, t->context, SAMPLER(scratch));
    tcg_gen_call3(find, &info, tcgv_i64_temp(t->value), tcgv_ptr_temp(tcg_env),
                  tcgv_i32_temp(tcg_constant_i32(index)),
                  tcgv_i64_temp(t->scratch));
    return gen_load(t->value, as_ptr(t->value), 0, size);
}

static const void *find_at(CPUArchState *env, int offset, uint64_t *scratch)
{
    return (const char *)env + offset;
}

/* While a global has them, what is in the state may be stale. */
TCGv_i64 trail_samples_gen_field(TCGv_i64 scratch, intptr_t offset, size_t size)
{
    for (int i = 0; i < tcg_ctx->nb_globals; i++) {
        TCGTemp *global = &tcg_ctx->temps[i];
        intptr_t global_size = tcg_type_size(global->type);

        if (global->mem_base != tcgv_ptr_temp(tcg_env) ||
            global->mem_offset >= offset + (intptr_t)size ||
            global->mem_offset + global_size <= offset) {
            continue;
        }
        if (global->mem_offset != offset || global_size != size) {
            return NULL;
        }
        if (global->type == TCG_TYPE_I64) {
            return temp_tcgv_i64(global);
        }
        tcg_gen_extu_i32_i64(scratch, temp_tcgv_i32(global));
        return scratch;
    }
    return gen_load(scratch, tcg_env, offset, size);
}

static TCGv_i64 gen_value(TrailSampling *t,
                          const struct qemu_trail_register *reg)
{
    intptr_t offset;

    if (!reg->location) {
        return trail_flags_gen(t, reg->name)
                   ? t->value
                   : gen_find(t, reg->find, reg->index, reg->size);
    }
    offset = reg->location - (const void *)cpu_env(tcg_ctx->cpu);
    return trail_samples_gen_field(t->value, offset, reg->size)
               ?: gen_find(t, find_at, offset, reg->size);
}

/* From the last to the first, so that a zero tag always ends whole samples. */
static void gen_samples(TrailSampling *t, const Reading *readings, int count)
{
    tcg_gen_st_i64(tcg_constant_i64(0), as_ptr(t->next),
                   count * sizeof(Sample) + offsetof(Sample, tag));
    for (int i = count - 1; i >= 0; i--) {
        intptr_t last = SAMPLER(last) + readings[i].number * sizeof(uint64_t);
        intptr_t at = i * sizeof(Sample);
        TCGv_i64 value = gen_value(t, readings[i].reg);

        tcg_gen_ld_i64(t->scratch, as_ptr(t->context), last);
        tcg_gen_st_i64(value, as_ptr(t->context), last);
        tcg_gen_st_i64(value, as_ptr(t->next), at + offsetof(Sample, value));
        tcg_gen_setcond_i64(TCG_COND_NE, t->scratch, t->scratch, value);
        tcg_gen_addi_i64(t->scratch, t->scratch,
                         readings[i].number << QEMU_TRAIL_TAG_REGISTER);
        tcg_gen_add_i64(t->scratch, t->scratch, t->tag);
        tcg_gen_st_i64(t->scratch, as_ptr(t->next), at + offsetof(Sample, tag));
    }
    tcg_gen_addi_i64(t->next, t->next, count * sizeof(Sample));
    tcg_gen_st_i64(t->next, as_ptr(t->context), SAMPLER(next));
}

static void gen_call(TrailSampling *t, const Reading *reading, int insn)
{
    static TCGHelperInfo info = {
        .flags = TCG_CALL_NO_WG,
        .typemask = dh_typemask(void, 0) | dh_typemask(ptr, 1) |
                    dh_typemask(i32, 2) | dh_typemask(i32, 3),
    };

    tcg_gen_ld_i64(t->context, tcg_env, CURSOR(context));
    tcg_gen_call3(reading->call, &info, NULL, tcgv_i64_temp(t->context),
                  tcgv_i32_temp(tcg_constant_i32(insn)),
                  tcgv_i32_temp(tcg_constant_i32(reading->number)));
    t->loaded = false;
}

void trail_samples_gen(TrailSampling *t, const Reading *readings, int count,
                       int next_insn)
{
    for (int first = 0, end; first < count; first = end) {
        end = first + 1;
        if (readings[first].call) {
            gen_call(t, &readings[first], next_insn);
            continue;
        }
        while (end < count && !readings[end].call) {
            end++;
        }
        gen_tag(t, next_insn);
        gen_samples(t, readings + first, end - first);
    }
}
