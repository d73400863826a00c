/*
 * Encode the commonest x86-64 instructions with no branches. These may write a
 * few bytes past the instruction. They return false for any other kind.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

static ALWAYS_INLINE bool has_plain_opcode(int opc)
{
    return TCG_TARGET_REG_BITS == 64 && !(opc & ~(0xff | P_EXT | P_REXW));
}

static ALWAYS_INLINE uint8_t *put_opcode(uint8_t *at, int opc, int r, int rm)
{
    int rex = (opc & P_REXW ? 8 : 0) | (r & 8) >> 1 | (rm & 8) >> 3;

    *at = 0x40 | rex;
    at += rex != 0;
    *at = 0x0f;
    at += (opc & P_EXT) != 0;
    *at = opc;
    return at + 1;
}

static ALWAYS_INLINE bool out_plain_modrm(TCGContext *s, int opc, int r, int rm)
{
    uint8_t *at;

    if (unlikely(!has_plain_opcode(opc))) {
        return false;
    }
    at = put_opcode(s->code_ptr, opc, r, rm);
    *at = 0xc0 | LOWREGMASK(r) << 3 | LOWREGMASK(rm);
    s->code_ptr = at + 1;
    return true;
}

static ALWAYS_INLINE bool out_plain_modrm_offset(TCGContext *s, int opc, int r,
                                                 int base, intptr_t offset)
{
    bool has_offset = (offset != 0) | (LOWREGMASK(base) == TCG_REG_EBP);
    bool is_long = offset != (int8_t)offset;
    uint8_t *at;

    if (unlikely(!has_plain_opcode(opc) || base < 0 ||
                 LOWREGMASK(base) == TCG_REG_ESP)) {
        return false;
    }
    at = put_opcode(s->code_ptr, opc, r, base);
    *at = (has_offset + is_long) << 6 | LOWREGMASK(r) << 3 | LOWREGMASK(base);
    stl_he_p(at + 1, offset);
    s->code_ptr = at + 1 + has_offset + 3 * is_long;
    return true;
}
