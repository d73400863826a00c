"""execlog's text for real code. test_plugins.py compares it with QEMU's."""

import itertools

import pytest


@pytest.mark.targets("aarch64")
def test_instructions_newer_than_capstone_read_as_they_were_written(qtrail, target):
    orders = ["", "a", "l", "al"]
    widths = [("b", "w"), ("h", "w"), ("", "w"), ("", "x")]
    operations = ["add", "clr", "eor", "set", "smax", "smin", "umax", "umin"]
    atomics = ["cas", "swp", *(f"ld{name}" for name in operations)]
    code = [f"{name}{order}{width} {r}2, {r}30, [sp]" for name, order, (width, r) in
            itertools.product(atomics, orders, widths)]
    code += [f"st{name}{order}{width} {r}zr, [x9]" for name, order, (width, r) in
             itertools.product(operations, ["", "l"], widths)]
    code += [f"casp{order} {r}2, {r}3, {r}30, {r}zr, [x9]" for order in orders for r in "wx"]
    code += [f"ldapr{width} {r}17, [x9]" for width, r in widths] + ["ldadda x1, xzr, [x9]"]
    code += [f"{name}{stage} [x10]!, [x11]!, x12!" for name in ["cpy", "cpyf"] for stage in "pme"]
    code += [f"set{stage} [x10]!, x12!, xzr" for stage in "pme"]
    code += ["bti", "bti c", "bti j", "bti jc", "csdb", "paciasp", "autiasp", "pacibsp", "autibsp",
             "paciaz", "autiaz", "pacibz", "autibz", "pacia1716", "autia1716", "xpaclri"]
    start = ["mov x9, sp", "mov x10, sp", "mov x11, sp", "mov x12, #0", "mov x30, #0"]
    end = ["adr x30, 1f", "paciasp", "retaa", "1: mov x0, #0", "mov x8, #93", "svc #0"]
    source = qtrail.folder / "newer.S"
    source.write_text("\n".join([".globl _start", "_start:", *start, *code, *end, ""]))
    program = target.build(source, "-march=armv8.8-a", libc=False)
    texts = [row["disassembly"] for row in qtrail.live("execlog", program)["insns"]]
    assert texts[len(start):-len(end)] == code and "retaa" in texts


@pytest.mark.targets("s390x")
def test_instructions_that_capstone_lacks_read_as_they_were_written(qtrail, target):
    code = ["icm %r11, 9, 20(%r15)", "stcm %r1, 3, 4000(%r9)", "clm %r1, 15, 0(%r15)",
            "sar %a5, %r12", "efpc %r3", "sfpc %r3", "tcdb %f4, 48", "tceb %f1, 3(%r7, %r8)",
            "stfle 8(%r9)", "bc 0, 2(%r7, %r9)", "svc 1"]
    source = qtrail.folder / "missing.S"
    source.write_text("\n".join([".globl _start", "_start: lay %r9, -4096(%r15)", *code, ""]))
    rows = qtrail.live("execlog", target.build(source, libc=False), status=None)["insns"]
    assert [row["disassembly"] for row in rows[1:]] == code
