/* The offsets of members, from this program's own DWARF and from BTF that libbpf writes. */
#include <bpf/btf.h>
#include <fcntl.h>
#include <unistd.h>

#include "support/tables.h"
#include "symbols/types.h"

struct sample_task {
	long before[3];
	struct {
		char comm[16];
		union {
			int other, pid;
		};
	};
};

static uint32_t offsets[2];
static const struct members known = { "sample_task", (const char *[]){ "pid", "comm" }, offsets,
				      2 };
static const struct members absent = { "sample_task", (const char *[]){ "tgid" }, offsets, 1 };

static void dwarf_gives_members_of_unnamed_members(void **state)
{
	volatile struct sample_task used = { 0 };
	int fd = open("/proc/self/exe", O_RDONLY);
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);

	(void)state, (void)used;
	assert_true(members_by_dwarf(dwarf, &known));
	assert_int_equal(offsets[0], offsetof(struct sample_task, pid));
	assert_int_equal(offsets[1], offsetof(struct sample_task, comm));
	assert_false(members_by_dwarf(dwarf, &absent));
	assert_false(members_by_dwarf(NULL, &known));
	dwarf_end(dwarf);
	close(fd);
}

static void btf_does_too(void **state)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int inner = btf__add_struct(btf, NULL, 12);
	uint32_t size;

	(void)state;
	btf__add_field(btf, "pid", number, 8 * 8, 0);
	btf__add_struct(btf, "sample_task", 64);
	btf__add_field(btf, "comm", number, 8 * 4, 0);
	btf__add_field(btf, NULL, inner, 8 * 40, 0);
	const void *bytes = btf__raw_data(btf, &size);

	assert_true(members_by_btf(bytes, size, &known));
	assert_int_equal(offsets[0], 48);
	assert_int_equal(offsets[1], 4);
	assert_false(members_by_btf(bytes, size, &absent));
	assert_false(members_by_btf(bytes, size / 2, &known));
	btf__free(btf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dwarf_gives_members_of_unnamed_members),
		cmocka_unit_test(btf_does_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
