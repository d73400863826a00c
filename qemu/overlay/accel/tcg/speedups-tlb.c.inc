/*
 * Cheaper flushes of a machine's TLB and jump cache, and a TLB that grows
 * without waiting for a flush. This is a part of cputlb.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/* A flush may ignore an address's higher bits, so the hashes do too. */
#define HASHED_ADDRESS_BITS 48
/* A TLB is too small if it loses as many entries as it has in this time. */
#define CROWDED_NS (20 * SCALE_MS)

static TlbNotes *notes_of(CPUState *cpu)
{
    return &cpu->tb_jmp_cache->notes;
}

/*
 * A guest can tell what its TLB holds, by changing a page table and flushing
 * nothing. So a run that is to repeat keeps QEMU's own rules.
 */
static bool may_change_tlb(void)
{
    return (machine_speedups & MACHINE_TLB) && !icount_enabled();
}

static unsigned page_hash(vaddr addr, int size_bits)
{
    uint64_t page = extract64(addr, 0, HASHED_ADDRESS_BITS) >> size_bits;

    return (page * 64 + size_bits) * 0x9e3779b97f4a7c15ull >>
           (64 - PAGE_HASH_BITS);
}

static void add_page(PageSet *pages, vaddr addr, int size_bits)
{
    pages->sizes |= 1ull << size_bits;
    set_bit(page_hash(addr, size_bits), pages->hashes);
}

/* Whether a flush of @len bytes, by @bits of @addr, may touch one of @pages. */
static bool may_touch(const PageSet *pages, vaddr addr, vaddr len,
                      unsigned bits)
{
    for (uint64_t sizes = pages->sizes; sizes; sizes &= sizes - 1) {
        int size_bits = ctz64(sizes);
        uint64_t last = (extract64(addr, 0, size_bits) + len - 1) >> size_bits;

        if (bits < HASHED_ADDRESS_BITS || last >> PAGE_HASH_BITS) {
            return true;
        }
        for (uint64_t i = 0; i <= last; i++) {
            if (test_bit(page_hash(addr + (i << size_bits), size_bits),
                         pages->hashes)) {
                return true;
            }
        }
    }
    return false;
}

static bool has_large_pages(CPUState *cpu, int mmu_idx)
{
    return cpu->neg.tlb.d[mmu_idx].large_page_addr != (vaddr)-1;
}

/* Before tlb_add_large_page(). */
static void note_large_page(CPUState *cpu, int mmu_idx, vaddr addr,
                            const CPUTLBEntryFull *full)
{
    TlbNotes *notes = notes_of(cpu);
    PageSet *large = &notes->modes[mmu_idx].large;

    if (!has_large_pages(cpu, mmu_idx)) {
        *large = (PageSet){ 0 };
    }
    add_page(large, addr, full->lg_page_size);
    if (full->prot & PAGE_EXEC) {
        add_page(&notes->large_code, addr, full->lg_page_size);
    }
}

/*
 * QEMU empties a mode's TLB for any address between its large pages, which in
 * a kernel is nearly every address. This tests for the pages themselves.
 */
static bool may_flush_large_page(CPUState *cpu, int mmu_idx, vaddr addr,
                                 vaddr len, unsigned bits)
{
    return !may_change_tlb() ||
           may_touch(&notes_of(cpu)->modes[mmu_idx].large, addr, len, bits);
}

void speedups_note_jump(CPUState *cpu, vaddr pc)
{
    set_bit(tb_jmp_cache_hash_func(pc), notes_of(cpu)->jumps);
    add_page(&notes_of(cpu)->jump_pages, pc, TARGET_PAGE_BITS);
}

/*
 * A forgotten entry keeps its block. It gets a pc that belongs in another
 * entry, and so is never looked for in this one.
 */
static vaddr forgotten_pc(size_t entry)
{
    return entry == tb_jmp_cache_hash_func(0) ? 0x100 : 0;
}

TranslationBlock *speedups_forgotten_jump(CPUState *cpu, vaddr pc)
{
    CPUJumpCache *jc = cpu->tb_jmp_cache;
    size_t entry = tb_jmp_cache_hash_func(pc);

    return jc->array[entry].pc == forgotten_pc(entry)
               ? qatomic_read(&jc->array[entry].tb)
               : NULL;
}

static void forget_jumps(CPUState *cpu)
{
    CPUJumpCache *jc = cpu->tb_jmp_cache;
    bool any_large = false;

    /* A CPU may be reset before it has a cache. */
    if (!jc || !jc->notes.jump_pages.sizes) {
        return;
    }
    for (size_t i = 0; i < ARRAY_SIZE(jc->notes.jumps); i++) {
        for (unsigned long used = jc->notes.jumps[i]; used; used &= used - 1) {
            size_t entry = i * BITS_PER_LONG + ctzl(used);

            jc->array[entry].pc = forgotten_pc(entry);
        }
        jc->notes.jumps[i] = 0;
    }
    jc->notes.jump_pages = (PageSet){ 0 };
    for (int mmu_idx = 0; mmu_idx < NB_MMU_MODES; mmu_idx++) {
        any_large |= has_large_pages(cpu, mmu_idx);
    }
    if (!any_large) {
        jc->notes.large_code = (PageSet){ 0 };
    }
}

/*
 * Few flushes are of code, so those empty the whole cache. A block may begin
 * in the page before, and any address in a large page stands for all of it.
 */
static void forget_jumps_into(CPUState *cpu, vaddr addr, vaddr len,
                              unsigned bits)
{
    if (cpu->tb_jmp_cache &&
        (may_touch(&notes_of(cpu)->jump_pages, addr - TARGET_PAGE_SIZE,
                   len + TARGET_PAGE_SIZE, bits) ||
         may_touch(&notes_of(cpu)->large_code, addr, len, bits))) {
        forget_jumps(cpu);
    }
}

/*
 * Do @cpu's own part of a flush of all TLBs. A lone vCPU has no others to wait
 * for, and need only end its block.
 */
static void flush_own_tlb(CPUState *cpu, run_on_cpu_func flush,
                          run_on_cpu_data data)
{
    if (may_change_tlb() && cpu == current_cpu && cpu == first_cpu &&
        !CPU_NEXT(cpu)) {
        flush(cpu, data);
        qatomic_set(&cpu->neg.icount_decr.u16.high, -1);
    } else {
        async_safe_run_on_cpu(cpu, flush, data);
    }
}

/* The access still has pointers into the TLB, so the main loop must grow it. */
static void note_eviction(CPUState *cpu, int mmu_idx)
{
    TlbNotes *notes = notes_of(cpu);

    if (++notes->modes[mmu_idx].evictions >=
            tlb_n_entries(&cpu->neg.tlb.f[mmu_idx]) &&
        may_change_tlb()) {
        notes->crowded |= 1 << mmu_idx;
        cpu_exit(cpu);
    }
}

static void tlb_flush_one_mmuidx_locked(CPUState *cpu, int mmu_idx,
                                        int64_t now);

static void grow_tlb(CPUState *cpu, int mmu_idx, int64_t now)
{
    __auto_type mode = &notes_of(cpu)->modes[mmu_idx];
    CPUTLBDesc *desc = &cpu->neg.tlb.d[mmu_idx];
    size_t size = tlb_n_entries(&cpu->neg.tlb.f[mmu_idx]);

    /* A flush doubles a TLB that is full. */
    if (desc->n_used_entries > size / 2 &&
        now - mode->counted_since < CROWDED_NS) {
        desc->n_used_entries = size;
        qemu_spin_lock(&cpu->neg.tlb.c.lock);
        tlb_flush_one_mmuidx_locked(cpu, mmu_idx, now);
        qemu_spin_unlock(&cpu->neg.tlb.c.lock);
    }
    mode->evictions = 0;
    mode->counted_since = now;
}

void speedups_grow_tlbs(CPUState *cpu)
{
    TlbNotes *notes = notes_of(cpu);

    for (; notes->crowded; notes->crowded &= notes->crowded - 1) {
        grow_tlb(cpu, ctz32(notes->crowded), get_clock_realtime());
    }
}

/* cpu_physical_memory_is_clean(), which searches each bitmap for one bit. */
static bool page_is_clean(ram_addr_t addr)
{
    size_t page = addr >> TARGET_PAGE_BITS;

    RCU_READ_LOCK_GUARD();
    for (int client = 0; client < DIRTY_MEMORY_NUM; client++) {
        DirtyMemoryBlocks *dirty =
            qatomic_rcu_read(&ram_list.dirty_memory[client]);

        if (!test_bit(page % DIRTY_MEMORY_BLOCK_SIZE,
                      dirty->blocks[page / DIRTY_MEMORY_BLOCK_SIZE])) {
            return true;
        }
    }
    return false;
}
