# shellcheck shell=bash

_qtrail() {
	local current=${COMP_WORDS[COMP_CWORD]} earlier=() word offers head=''
	# Bash makes three words of --format=csv.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[ "$word" = = ] || earlier+=("$word")
	done
	[ "$current" != = ] || current=''
	offers=$(_qtrail_offers "$current" "${COMP_WORDS[0]/#\~/$HOME}" "${earlier[@]}" | cut -f 1)
	COMPREPLY=()
	case $offers in
	:files) compopt -o default 2>/dev/null ;;
	:command)
		compopt -o default 2>/dev/null
		[[ $current == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
		;;
	*)
		[[ $current != *,* ]] || head=${current%,*},
		mapfile -t COMPREPLY < <(compgen -P "$head" -W "$offers" -- "${current##*,}")
		;;
	esac
}

complete -F _qtrail qtrail
