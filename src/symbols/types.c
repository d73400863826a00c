#include "symbols/types.h"

#include <bpf/btf.h>
#include <dwarf.h>
#include <string.h>

#define MAX_DEPTH 8 /* of members with no name, as a randomised layout has */
#define NOT_FOUND UINT64_MAX

static uint64_t find_in_btf(const struct btf *btf, uint32_t id, const char *name, int depth)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (uint32_t i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *own = btf__name_by_offset(btf, member->name_off);
		uint64_t inner = own && !strcmp(own, name) ? 0 : NOT_FOUND;

		if (!member->name_off && depth < MAX_DEPTH)
			inner = find_in_btf(btf, member->type, name, depth + 1);
		if (inner != NOT_FOUND)
			return btf_member_bit_offset(type, i) / 8 + inner;
	}
	return NOT_FOUND;
}

bool members_by_btf(const void *bytes, uint32_t size, const struct members *members)
{
	struct btf *btf = btf__new(bytes, size);
	int id = btf ? btf__find_by_name_kind(btf, members->type, BTF_KIND_STRUCT) : -1;
	bool found = id > 0;

	for (size_t i = 0; found && i < members->count; i++) {
		uint64_t offset = find_in_btf(btf, (uint32_t)id, members->names[i], 0);

		members->offsets[i] = (uint32_t)offset;
		found = offset != NOT_FOUND;
	}
	btf__free(btf);
	return found;
}

static bool is_named(Dwarf_Die *die, const char *name)
{
	const char *own = dwarf_diename(die);

	return own && strcmp(own, name) == 0;
}

static uint64_t find_in_dwarf(Dwarf_Die *type, const char *name, int depth)
{
	Dwarf_Attribute attribute;
	Dwarf_Die member, unnamed;

	for (int over = dwarf_child(type, &member); !over;
	     over = dwarf_siblingof(&member, &member)) {
		uint64_t inner = is_named(&member, name) ? 0 : NOT_FOUND;
		Dwarf_Word offset = 0;

		if (!dwarf_diename(&member) && depth < MAX_DEPTH &&
		    dwarf_formref_die(dwarf_attr(&member, DW_AT_type, &attribute), &unnamed))
			inner = find_in_dwarf(&unnamed, name, depth + 1);
		if (inner == NOT_FOUND || dwarf_tag(&member) != DW_TAG_member)
			continue;
		dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute),
				&offset);
		return offset + inner;
	}
	return NOT_FOUND;
}

static bool members_in(Dwarf_Die *type, const struct members *members)
{
	for (size_t i = 0; i < members->count; i++) {
		uint64_t offset = find_in_dwarf(type, members->names[i], 0);

		if (offset == NOT_FOUND)
			return false;
		members->offsets[i] = (uint32_t)offset;
	}
	return true;
}

bool members_by_dwarf(Dwarf *dwarf, const struct members *members)
{
	Dwarf_Die top, die;

	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL);) {
		for (int over = dwarf_child(&top, &die); !over;
		     over = dwarf_siblingof(&die, &die)) {
			if (dwarf_tag(&die) == DW_TAG_structure_type &&
			    is_named(&die, members->type) && members_in(&die, members))
				return true;
		}
	}
	return false;
}
