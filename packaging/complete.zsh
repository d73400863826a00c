
_qtrail() {
	local -a earlier=(${(Q)words[2,CURRENT-1]}) offers described
	local offer
	compset -P 1 '--*=' && earlier+=(${IPREFIX%=})
	offers=(${(f)"$(_qtrail_offers "$PREFIX" ${~words[1]} $earlier)"})
	case $offers in
	:files) _files ;;
	:command) _alternative 'commands:command:_command_names -e' 'files:program:_files' ;;
	*)
		compset -P '*,'
		for offer in $offers; do
			described+=("${offer/$'\t'*$'\t'/:}")
		done
		_describe qtrail described
		;;
	esac
}

_qtrail "$@"
