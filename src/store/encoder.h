/* Turns chunks into data frames. */
#ifndef STORE_ENCODER_H
#define STORE_ENCODER_H

#include <qtrail/trace.h>

#include "store/pack.h"

struct encoder;

/* A frame is full at about @frame_size bytes before compression. NULL if out of memory. */
struct encoder *encoder_new(const struct qt_trace *trace, size_t frame_size, bool dense);
void encoder_free(struct encoder *encoder);

/*
 * Returns 0, -QT_ENOMEM, or -QT_ECORRUPT if an event is not valid. After this or a later one has
 * failed, the encoder can only be freed.
 */
int encoder_add(struct encoder *encoder, const struct qt_chunk *chunk);
/*
 * End the frame, and put its fields and paths in @draft. Returns the packer that has its sections,
 * or NULL if out of memory. The caller empties that, and then begins the next frame.
 */
struct packer *encoder_close(struct encoder *encoder, struct draft *draft);
/* False if out of memory. */
bool encoder_begin_frame(struct encoder *encoder);

bool encoder_is_empty(const struct encoder *encoder);
bool encoder_is_full(const struct encoder *encoder);

#endif
