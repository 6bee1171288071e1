# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for safedma. Commands and options come from its --help, so they cannot drift.

# The words that may follow those given, from the list of commands.
_safedma_commands() {
	"$1" --help 2>/dev/null | sed -nE "s/^  ${2:+$2 }([a-z]+) .*/\1/p" | uniq
}

_safedma_cards() {
	local node
	for node in /dev/safedma/card*; do
		[[ ! -e $node ]] || echo "${node##*/}"
	done
}

# _safedma_offer PREFIX WORD <CHOICES: names come from drivers and folders, so none is expanded.
_safedma_offer() {
	local choice
	while IFS= read -r choice; do
		[[ $choice != "$2"* ]] || COMPREPLY+=("$1$choice")
	done
}

_safedma_offer_files() {
	compopt -o filenames 2>/dev/null
	_safedma_offer "$1" "$2" < <(compgen "${3:--f}" -- "$2")
}

# _safedma_value PROGRAM OPTION WORD
_safedma_value() {
	case $2 in
	--device) _safedma_offer "" "$3" < <("$1" devices --names 2>/dev/null && _safedma_cards) ;;
	-o | --output) _safedma_offer_files "" "$3" ;;
	-I) _safedma_offer_files "" "$3" -d ;;
	esac
}

# _safedma_operand PROGRAM COMMAND EARLIER-OPERANDS WORD
_safedma_operand() {
	case $2/$3/$4 in
	bench/*) _safedma_offer "" "$4" < <("$1" bench --list 2>/dev/null | sed '1d; s/ .*//') ;;
	"card list"/* | launch/1/*) ;;
	"card adopt"/0/* | "card disown"/0/* | "card reload"/0/*)
		_safedma_offer "" "$4" < <(ls /sys/bus/pci/devices 2>/dev/null)
		;;
	card\ */0/*) _safedma_offer "" "$4" < <(_safedma_cards) ;;
	stream\ */0/*)
		_safedma_offer "" "$4" < <(_safedma_cards)
		_safedma_offer_files "" "$4"
		;;
	launch/0/* | "card read"/1/* | "card write"/1/* | "card record"/1/* | "card play"/1/* | \
		"stream launch"/1/* | run\ * | inspect/0/* | warm/0/*)
		_safedma_offer_files "" "$4"
		;;
	launch/*/in:* | launch/*/out:* | launch/*/inout:*) _safedma_offer_files "${4%%:*}:" "${4#*:}" ;;
	"stream launch"/*/in:*) _safedma_offer_files in: "${4#*:}" ;;
	"stream launch"/*/s* | "stream launch"/*/t*)
		_safedma_offer "" "$4" < <(printf '%s\n' slot:{in,out,bytes,sequence} temp: state:)
		;;
	launch/*)
		compopt -o nospace 2>/dev/null
		_safedma_offer "" "$4" < <(printf '%s:\n' in out inout local {u,i}{8,16,32,64} f32 f64)
		;;
	esac
}

# _safedma_arguments PROGRAM COMMAND WORD...: the last word is the one to complete.
_safedma_arguments() {
	local program=$1 command=$2 word=${*: -1} help valued option='' operands=0 each
	# shellcheck disable=SC2086 # A command may be two words.
	help=$("$program" $command --help 2>/dev/null | grep '^  -')
	valued=$(grep -E '^  (-., )?-[^ ]+ [A-Z]' <<<"$help" | grep -oE '^  (-., )?-[^ ]+' | tr -s ', \n' ' ')
	for each in "${@:3:$#-3}"; do
		if [[ -z $option && $valued == *" $each "* ]]; then
			option=$each
			continue
		fi
		[[ $option || $each == -?* ]] || operands=$((operands + 1))
		option=
	done
	if [[ $option ]]; then
		_safedma_value "$program" "$option" "$word"
	elif [[ $word == --*=* ]]; then
		_safedma_value "$program" "${word%%=*}" "${word#*=}"
		COMPREPLY=("${COMPREPLY[@]/#/${word%%=*}=}")
	elif [[ $word == -* ]]; then
		_safedma_offer "" "$word" < <(sed -nE 's/^  (-., )?(-[^ ]+).*/\2/p' <<<"$help"$'\n  --help')
	else
		_safedma_operand "$program" "$command" "$operands" "$word"
	fi
}

_safedma() {
	local program=${1/#\~\//$HOME/} line=${COMP_LINE:0:COMP_POINT} words word seconds kept
	# COMP_WORDS would split cuda:0 and in:FILE at the colon.
	# shellcheck disable=SC2162 # A backslash does quote a space here.
	read -a words <<<"$line"
	[[ $line != *[^\\][[:space:]] ]] || words+=("")
	[[ ${words[1]} != help ]] || ((${#words[@]} == 2)) || words=("$program" "${words[@]:2}")
	word=${words[-1]}
	COMPREPLY=()
	if ((${#words[@]} == 2)); then
		_safedma_offer "" "$word" < <(_safedma_commands "$program" && printf '%s\n' help --help --version)
		return
	fi
	[[ ${words[1]} != *[^a-z]* ]] || return 0
	seconds=$(_safedma_commands "$program" "${words[1]}")
	if [[ -z $seconds ]]; then
		_safedma_arguments "$program" "${words[@]:1}"
	elif ((${#words[@]} == 3)); then
		_safedma_offer "" "$word" <<<"$seconds"
	else
		_safedma_arguments "$program" "${words[1]} ${words[2]}" "${words[@]:3}"
	fi
	# Readline replaces only what follows the last colon or equals sign.
	[[ ${COMP_WORDBREAKS-} == *:* ]] && kept=${word%"${word##*[:=]}"} || kept=${word%"${word##*=}"}
	COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}

complete -F _safedma safedma
