#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

/* Guests map devices too, and merely opening one of those can have effects. */
static Elf *map_file(const char *path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return NULL;
	pthread_once(&once, start_libelf);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
		elf_end(elf);
		elf = NULL;
	}
	close(fd);
	return elf;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
	const void *id;

	*file = (struct elf_file){ .elf = map_file(path), .path = strdup(path) };
	if (!file->elf || !file->path || !gelf_getehdr(file->elf, &file->header)) {
		elf_file_close(file);
		return false;
	}
	if (elf_getphdrnum(file->elf, &file->segment_count) != 0)
		file->segment_count = 0;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);

	if (size > 0) {
		file->build_id_size = MIN_OF((size_t)size, BUILD_ID_MAX);
		memcpy(file->build_id, id, file->build_id_size);
	}
	return true;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->path);
	*file = (struct elf_file){ 0 };
}

bool elf_file_segment(const struct elf_file *file, uint32_t type, size_t *cursor, GElf_Phdr *out)
{
	while (*cursor < file->segment_count) {
		if (gelf_getphdr(file->elf, (int)(*cursor)++, out) && out->p_type == type)
			return true;
	}
	return false;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		const char *own = elf_strptr(file->elf, names, header->sh_name);

		if (own && strcmp(own, name) == 0)
			return section;
	}
	return NULL;
}

Elf_Data *elf_file_read(const struct elf_file *file, uint64_t address, uint64_t size, Elf_Type type)
{
	GElf_Phdr segment;

	for (size_t i = 0; elf_file_segment(file, PT_LOAD, &i, &segment);) {
		uint64_t offset = address - segment.p_vaddr;

		if (offset >= segment.p_filesz)
			continue;
		size = MIN_OF(size, segment.p_filesz - offset);
		size -= size % gelf_fsize(file->elf, type, 1, EV_CURRENT);
		return size ? elf_getdata_rawchunk(file->elf, (int64_t)(segment.p_offset + offset),
						   size, type)
			    : NULL;
	}
	return NULL;
}

uint32_t elf_file_word(const struct elf_file *file, uint64_t address)
{
	Elf_Data *data = elf_file_read(file, address, sizeof(uint32_t), ELF_T_WORD);

	return data ? *(const uint32_t *)data->d_buf : 0;
}

uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag)
{
	GElf_Phdr segment;
	GElf_Dyn entry;
	size_t cursor = 0;

	if (!elf_file_segment(file, PT_DYNAMIC, &cursor, &segment))
		return 0;
	Elf_Data *data = elf_file_read(file, segment.p_vaddr, segment.p_filesz, ELF_T_DYN);

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}
