#!/bin/bash
# Write a man page for each page of docs/, into FOLDER/man1 and FOLDER/man7.
#
#   man.sh VERSION FOLDER
set -euo pipefail
docs=$(dirname "${BASH_SOURCE[0]}")/../docs
version=$1 folder=$2

page_name() {
	case $1 in
	*/cli.md) echo qtrail 1 ;;
	*/tools/*) echo "qtrail-$(basename "$1" .md) 1" ;;
	*) echo "qtrail-$(basename "$1" .md) 7" ;;
	esac
}

# The title, or where that is only the name of a tool, the first sentence.
summary() {
	[[ $1 != */cli.md ]] || { echo 'trace anything that QEMU runs, exactly and fast' && return; }
	awk -v name="$(basename "$1" .md)" '
		NR == 1 { title = substr($0, 3); next }
		title != name || /^[`|#]/ || (text != "" && $0 == "") { exit }
		$0 != "" { text = text " " $0 }
		END { sub(/[.:] .*|\.$/, "", text); print text == "" ? title : substr(text, 2) }' "$1"
}

# Headings move up a level. Tables become lists of terms, which fit any terminal.
body() {
	awk '
		/^```/ { code = !code }
		!code && /^\|/ {
			gsub(/\\\|/, "\001")
			count = split($0, cells, / *\| */) - 1
			if (++row == 1)
				split($0, titles, / *\| */)
			if (row <= 2)
				next
			text = cells[2] "\n: "
			for (i = 3; i <= count; i++)
				if (cells[i] != "")
					text = text (count > 3 ? "*" titles[i] ":* " : "") cells[i] (i < count ? "  \n" : "")
			gsub(/\001/, "|", text)
			print text "\n"
			next
		}
		{ row = 0 }
		!code && /^## / { $0 = toupper($0) }
		!code { sub(/^##/, "#") }
		NR > 1' "$1"
}

mapfile -t pages < <(find "$docs" -name '*.md' | LC_ALL=C sort)
links=(-e 's/^!\[.*//') others=()
for page in "${pages[@]}"; do
	read -r name section < <(page_name "$page")
	links+=(-e "s/\[([^]]*)\]\(([a-z.]+\/)*$(basename "$page")[^)]*\)/\1 (see **$name**($section))/g")
	others+=("**$name**($section)")
done

rm -rf "$folder"
for page in "${pages[@]}"; do
	read -r name section < <(page_name "$page")
	mkdir -p "$folder/man$section"
	{
		printf '# NAME\n\n%s - %s\n\n# DESCRIPTION\n' "$name" "$(summary "$page")"
		body "$page" | sed -E "${links[@]}"
		printf '\n# SEE ALSO\n\n'
		if [ "$name" = qtrail ]; then
			printf '%s\n' "${others[@]}" | grep -vF '**qtrail**' | sed '$!s/$/,/'
		else
			echo '**qtrail**(1)'
		fi
	} | lowdown -s -Tman --out-no-smarty --parse-no-super --parse-no-metadata \
		-M "title=${name^^}" -M "section=$section" -M "source=qtrail $version" \
		-M "date=$(date -u -r "$page" +%F)" >"$folder/man$section/$name.$section"
done
