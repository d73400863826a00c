/* Puts frames into a file, each data frame after the descriptions that it needs. */
#ifndef STORE_APPENDER_H
#define STORE_APPENDER_H

#include "store/describe.h"
#include "store/pack.h"

struct appender {
	int fd;
	const char *path;
	uint64_t size; /* of what is whole */
	uint64_t catalog_frames;
	struct describer describer;
	struct packer packer;
	struct draft draft;
	struct sink start, index;
};

/*
 * Create @path, which is borrowed, and keep an older file as @path.old. Whatever happens, call
 * appender_free(). After any failure, the file holds only whole frames.
 */
int appender_open(struct appender *appender, const char *path, const struct qt_trace *trace,
		  bool dense, struct qt_error *error);
int appender_add(struct appender *appender, struct draft *data, struct qt_error *error);
/* Write the end and the index, and close the file. */
int appender_finish(struct appender *appender, struct qt_error *error);
void appender_free(struct appender *appender);

#endif
