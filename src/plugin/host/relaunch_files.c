// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/host/relaunch_files.h"

#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/host/handover.h"
#include "plugin/host/hidden_descriptors.h"

#define PROC "/proc"

struct need {
	/* A file, or else a segment. */
	char *name, *path;
	int segment;
	void *base;
	uint64_t identity[2]; /* its device and inode, or its size and time */
	int hidden; /* its descriptor in the keeper's table, or -1 */
	int passed; /* its descriptor in the guest's table, during a fork or an exec; or -1 */
	char passed_path[32];
};

/* A need in the handover, where its name and path follow it if it is a file. */
struct saved_need {
	uint64_t identity[2];
	int passed;
};

static GPtrArray *needs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held through a fork or an exec */
static int keeper; /* the thread with the hidden descriptors, or 0 */
static bool opened;
/*
 * With no /proc under the guest's root, a descriptor has a path only from a folder outside it. QEMU
 * then starts in the old /proc, and this is the guest's own folder; otherwise it is -1.
 */
static int guest_folder = -1;

static guint need_count(void)
{
	return needs ? needs->len : 0;
}

static struct need *need_at(guint index)
{
	return needs->pdata[index];
}

static struct need *add_need(const char *name, int segment)
{
	struct need need = { g_strdup(name), .segment = segment, .hidden = -1, .passed = -1 };

	if (!needs)
		needs = g_ptr_array_new();
	g_ptr_array_add(needs, g_memdup2(&need, sizeof(need)));
	return need_at(needs->len - 1);
}

/* A file by its @name, with a @segment of -1; or a segment, with no name. */
static struct need *find_need(const char *name, int segment)
{
	for (guint i = 0; i < need_count(); i++) {
		if (need_at(i)->segment == segment && !g_strcmp0(need_at(i)->name, name))
			return need_at(i);
	}
	return NULL;
}

bool stays_accessible(const char *path, int mode)
{
	/* access() uses the real user, and no capabilities unless that is root. */
	return !faccessat(AT_FDCWD, path, mode, AT_EACCESS) && (!geteuid() || !access(path, mode));
}

/* What the need's path or id stands for now. False if a new QEMU could not use that. */
static bool identify(const struct need *need, uint64_t identity[2])
{
	struct shmid_ds segment;
	struct stat file;

	if (need->path && !stat(need->path, &file)) {
		identity[0] = file.st_dev;
		identity[1] = file.st_ino;
		return stays_accessible(need->path, R_OK);
	}
	if (need->path || shmctl(need->segment, IPC_STAT, &segment))
		return false;
	identity[0] = segment.shm_segsz;
	identity[1] = (uint64_t)segment.shm_ctime;
	return !geteuid() || geteuid() == segment.shm_perm.uid;
}

static bool is_in_reach(const struct need *need)
{
	uint64_t identity[2];

	return identify(need, identity) && memcmp(identity, need->identity, sizeof(identity)) == 0;
}

void relaunch_files_take_segment(const char *value)
{
	char *rest;
	struct need *need = add_need(NULL, (int)g_ascii_strtoll(value, &rest, 10));

	need->passed = (int)g_ascii_strtoll(rest + (*rest == ':'), NULL, 10);
}

static void *map_segment(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return NULL;
	void *base = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return NULL;
	madvise(base, (size_t)status.st_size, MADV_DONTDUMP);
	return base;
}

void *relaunch_files_attach(int id)
{
	struct need *need = find_need(NULL, id);

	if (!need)
		need = add_need(NULL, id);
	identify(need, need->identity);
	need->base = need->passed >= 0 ? map_segment(need->passed) : segment_attach(id);
	return need->base;
}

static const char *path_of(struct need *need)
{
	if (need->passed < 0)
		return need->path;
	snprintf(need->passed_path, sizeof(need->passed_path), "%s/self/fd/%d",
		 guest_folder < 0 ? PROC : ".", need->passed);
	return need->passed_path;
}

const char *relaunch_files_need(const char *name)
{
	struct need *need = find_need(name, -1);

	if (need)
		return path_of(need);
	/* The loader searches for a name with no slash. */
	char *path = strchr(name, '/') ? realpath(name, NULL) : NULL;

	if (!path)
		return name;
	need = add_need(name, -1);
	need->path = path;
	identify(need, need->identity);
	return path;
}

void relaunch_files_begin(void)
{
	size_t size;
	const char *at = handover_find("files", &size);

	for (const char *end = at ? at + size : NULL; at < end;) {
		struct saved_need saved;
		struct need *need = add_need(at + sizeof(saved), -1);

		memcpy(&saved, at, sizeof(saved));
		memcpy(need->identity, saved.identity, sizeof(saved.identity));
		need->passed = saved.passed;
		at += sizeof(saved) + strlen(need->name) + 1;
		need->path = g_strdup(at);
		at += strlen(at) + 1;
	}
	handover_get("folder", &guest_folder, sizeof(guest_folder));
	relaunch_files_need(PROC);
}

/*
 * In a folder outside the root, glibc 2.41's dlopen() of a relative path takes a lock that it has
 * allocated and never set. So QEMU then preloads us, and malloc() gives zeros for a while.
 */
__attribute__((constructor)) static void clear_allocations_outside_root(void)
{
	if (access(PROC "/self/fd", F_OK))
		mallopt(M_PERTURB, UCHAR_MAX);
}

void relaunch_files_loaded(void)
{
	mallopt(M_PERTURB, 0);
	if (guest_folder < 0)
		return;
	if (fchdir(guest_folder))
		plugin_die("cannot go back to the guest's folder after an exec");
	close(guest_folder);
	guest_folder = -1;
}

void relaunch_files_hide(void)
{
	int *fds = g_new(int, need_count());

	opened = false;
	for (guint i = 0; i < need_count(); i++) {
		fds[i] = need_at(i)->hidden = need_at(i)->passed;
		need_at(i)->passed = -1;
		opened |= fds[i] >= 0;
	}
	keeper = opened ? hidden_descriptors_keep(fds, need_count()) : 0;
	g_free(fds);
}

/* A segment has a file only through its mapping. Opening that takes CAP_SYS_ADMIN. */
static int open_segment(const struct need *need)
{
	g_autoptr(GDir) mappings = g_dir_open(PROC "/self/map_files", 0, NULL);

	for (const char *range; mappings && (range = g_dir_read_name(mappings));) {
		if (g_ascii_strtoull(range, NULL, 16) == (uintptr_t)need->base) {
			g_autofree char *path = g_strconcat(PROC "/self/map_files/", range, NULL);

			return open(path, O_RDWR | O_CLOEXEC);
		}
	}
	return -1;
}

void relaunch_files_open(void)
{
	pthread_mutex_lock(&lock);
	for (guint i = 0; !opened && i < need_count(); i++) {
		struct need *need = need_at(i);

		if (is_in_reach(need))
			need->passed = need->path ? open(need->path, O_PATH | O_CLOEXEC)
						  : open_segment(need);
	}
	if (!opened)
		relaunch_files_hide();
	pthread_mutex_unlock(&lock);
}

static void lock_and_borrow(void)
{
	pthread_mutex_lock(&lock);
	for (guint i = 0; i < need_count(); i++)
		need_at(i)->passed = hidden_descriptors_borrow(keeper, need_at(i)->hidden);
}

void relaunch_files_take_back(void)
{
	relaunch_files_loaded();
	for (guint i = 0; i < need_count(); i++) {
		if (need_at(i)->passed >= 0)
			close(need_at(i)->passed);
		need_at(i)->passed = -1;
	}
	pthread_mutex_unlock(&lock);
}

void relaunch_files_before_fork(void)
{
	lock_and_borrow();
}

void relaunch_files_after_fork(bool in_child)
{
	if (in_child)
		relaunch_files_hide();
	relaunch_files_take_back();
}

/* Have paths for descriptors, by moving to the old /proc if need be. */
static bool reach_descriptors(void)
{
	const struct need *proc = find_need(PROC, -1);

	if (!access(PROC "/self/fd", F_OK))
		return true;
	if (!proc || proc->passed < 0 || !stays_accessible(".", X_OK))
		return false;
	guest_folder = open(".", O_PATH);
	return guest_folder >= 0 && !fchdir(proc->passed);
}

bool relaunch_files_pass(GString *options, GVariantDict *handover)
{
	g_autoptr(GByteArray) files = g_byte_array_new();

	lock_and_borrow();
	if (!reach_descriptors())
		return false;
	for (guint i = 0; i < need_count(); i++) {
		struct need *need = need_at(i);
		struct saved_need saved = { { need->identity[0], need->identity[1] },
					    need->passed };

		if (need->passed < 0 ? !is_in_reach(need) : fcntl(need->passed, F_SETFD, 0))
			return false;
		if (!need->path) {
			if (need->passed >= 0)
				g_string_append_printf(options, ",segment=%d:%d", need->segment,
						       need->passed);
			continue;
		}
		if (!stays_accessible(path_of(need), R_OK))
			return false;
		g_byte_array_append(files, (const guint8 *)&saved, sizeof(saved));
		g_byte_array_append(files, (const guint8 *)need->name, strlen(need->name) + 1);
		g_byte_array_append(files, (const guint8 *)need->path, strlen(need->path) + 1);
	}
	handover_put(handover, "files", files->data, files->len);
	handover_put(handover, "folder", &guest_folder, sizeof(guest_folder));
	return true;
}

/* The caller closes it. It is -1 unless the guest may have lost sight of /proc. */
static int borrow_proc(void)
{
	const struct need *proc = keeper ? find_need(PROC, -1) : NULL;

	return proc ? hidden_descriptors_borrow(keeper, proc->hidden) : -1;
}

char *relaunch_files_read_proc(const char *name)
{
	g_autofree char *path = g_build_filename(PROC, name, NULL);
	int proc = borrow_proc();
	int fd = openat(proc, proc < 0 ? path : name, O_RDONLY | O_CLOEXEC);
	char *text = NULL;

	if (proc >= 0)
		close(proc);
	if (fd < 0)
		return NULL;
	g_autoptr(GIOChannel) channel = g_io_channel_unix_new(fd);

	g_io_channel_set_close_on_unref(channel, true);
	g_io_channel_set_encoding(channel, NULL, NULL);
	g_io_channel_read_to_end(channel, &text, NULL, NULL);
	return text;
}

char *relaunch_files_descriptor_path(int fd)
{
	int proc = borrow_proc();
	g_autofree char *link = g_strdup_printf("%s/self/fd/%d", proc < 0 ? PROC : ".", fd);
	char path[PATH_MAX];
	ssize_t length = readlinkat(proc, link, path, sizeof(path));

	if (proc >= 0)
		close(proc);
	return length > 0 ? g_strndup(path, (size_t)length) : NULL;
}
