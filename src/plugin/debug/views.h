/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where this process has mapped each shared area: see wire/sharers.h. */
#ifndef PLUGIN_VIEWS_H
#define PLUGIN_VIEWS_H

#include "plugin/capture/plugin.h"

/* In order and disjoint. They last until the next change. */
const struct shared_view *views_begin(void);
const struct shared_view *views_end(void);

/* The first that ends past @address. */
const struct shared_view *views_from(uint64_t address);
bool views_show(uint64_t area);

/* @view takes the place of what was there. @lose, unless NULL, is told of areas that are gone. */
void views_replace(struct shared_view view, void (*lose)(uint64_t area));

#endif
