/* The elements of an SVD file, with the inheritance and the arrays that any of them may have. */
#ifndef TOOLS_HWPROFILE_SVD_XML_H
#define TOOLS_HWPROFILE_SVD_XML_H

#include <libxml/tree.h>
#include <qtrail/base.h>

#define SVD_TEXT_SIZE 256

/* After a failure, the functions below give empty results. */
struct svd_file {
	const char *path;
	xmlDoc *document;
	struct qt_error error; /* the first */
	uint64_t work; /* elements that arrays and inheritance have made */
};

/* Returns the device element, or NULL. Call svd_close() either way. */
const xmlNode *svd_open(struct svd_file *file, const char *path);
void svd_close(struct svd_file *file);

void svd_fail(struct svd_file *file, const xmlNode *node, const char *format, ...) QT_PRINTF(3, 4);

bool svd_is(const xmlNode *node, const char *tag);

/* What @node is derivedFrom, or NULL. */
const xmlNode *svd_base(struct svd_file *file, const xmlNode *node);

/* The first child called @tag of @node or what it derives from; or NULL. */
const xmlNode *svd_child(struct svd_file *file, const xmlNode *node, const char *tag);

/* The trimmed text of that child, or "". Returns @text. */
char *svd_text(struct svd_file *file, const xmlNode *node, const char *tag,
	       char text[SVD_TEXT_SIZE]);

/* Its number, or @fallback if there is no such child. */
uint64_t svd_number(struct svd_file *file, const xmlNode *node, const char *tag, uint64_t fallback);

/* 12, 0xc, 4k or #1100. Binary digits may be x, for either, which clears their bit of *@mask. */
bool svd_parse_number(const char *text, uint64_t *value, uint64_t *mask);

/* An element of an array; or the node itself, if it is none. Start with a zeroed one. */
struct svd_element {
	uint64_t next;
	uint64_t offset;
	char name[SVD_TEXT_SIZE];
};

bool svd_next_element(struct svd_file *file, const xmlNode *node, struct svd_element *element);

#endif
