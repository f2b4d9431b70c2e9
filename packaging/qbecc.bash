# Completion for bash. Options and targets come from qbecc itself.
_qbecc() {
    local line=${COMP_LINE:0:COMP_POINT} choices
    local word=${line##*[[:space:]]}
    local before=${line%"$word"}
    case $before$word in
    *\ --target="${word#*=}" | *\ --target\ "$word") choices=$("$1" --list-targets | sed -n 's/^\([^ ]*\) (.*/\1/p') ;;
    *\ -t\ "$word") choices=$("$1" --list-targets | sed -n 's/^[^ ]* (\([^)]*\)).*/\1/p') ;;
    *\ -x\ "$word") choices="qbe assembler c cpp-output none" ;;
    *\ --runtime="${word#*=}") choices="libc tiny none" ;;
    *\ -fuse-ld="${word#*=}") choices="lld bfd gold mold" ;;
    *\ -fdiagnostics-color="${word#*=}") choices="auto always never" ;;
    *\ -fdiagnostics-format="${word#*=}") choices="text json" ;;
    *)
        [[ $word == -* && $word != *=* ]] || return 0
        choices="-O0 -O1 -O2 $("$1" --help | sed -n 's/^  \(-[^ =]*=\{0,1\}\).*/\1/p' | sed 's/[A-Z]\{4,\}$//')"
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${word#*=}")
    if [[ ${COMPREPLY[0]} == *[=,] ]]; then compopt -o nospace 2>/dev/null; fi
    return 0
}
complete -o default -F _qbecc qbecc
