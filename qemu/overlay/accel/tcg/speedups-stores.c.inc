/*
 * Most stores to a page with code miss every block of it. QEMU finds that out
 * only after it has locked the pages of all those blocks, by way of a tree.
 * This is a part of tb-maint.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/* False for a page with no blocks, which QEMU has yet to stop watching. */
static bool store_misses_blocks(ram_addr_t start, unsigned size)
{
    PageDesc *page = page_find(start >> TARGET_PAGE_BITS);
    TranslationBlock *tb;
    PageForEachNext n;
    bool misses;

    if (!page || !(machine_speedups & MACHINE_STORES)) {
        return false;
    }
    page_lock(page);
    misses = page->first_tb;
    PAGE_FOR_EACH_TB(start, start + size - 1, page, tb, n)
    {
        /* In a block's second page, this takes in too much. */
        ram_addr_t first = n ? tb_page_addr1(tb) : tb_page_addr0(tb);

        if (start < first + tb->size && first < start + size) {
            misses = false;
            break;
        }
    }
    page_unlock(page);
    return misses;
}
