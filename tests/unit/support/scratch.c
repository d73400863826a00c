#include "scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "synth.h"

void scratch_write(char path[SCRATCH_PATH_SIZE], const char *bytes, size_t size)
{
	snprintf(path, SCRATCH_PATH_SIZE, "%s/qtrail-test-XXXXXX", P_tmpdir);
	int fd = mkstemp(path);

	assert_true(fd >= 0);
	assert_int_equal(write(fd, bytes, size), size);
	close(fd);
}
