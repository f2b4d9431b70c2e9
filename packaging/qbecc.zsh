#compdef qbecc
# Completion for zsh. Options and targets come from qbecc itself.
if compset -P '--target='; then
    compadd -- $($words[1] --list-targets | sed -n 's/^\([^ ]*\) (.*/\1/p')
elif [[ $words[CURRENT-1] == -t ]]; then
    compadd -- $($words[1] --list-targets | sed -n 's/^[^ ]* (\([^)]*\)).*/\1/p')
elif compset -P '--runtime='; then
    compadd libc tiny none
elif compset -P '-*='; then
    _files
elif [[ $PREFIX == -* ]]; then
    local -a spellings=(-O0 -O1 -O2 $($words[1] --help | sed -n 's/^  \(-[^ =]*=\{0,1\}\).*/\1/p' | sed 's/[A-Z]\{4,\}$//'))
    compadd -S '' -- ${(M)spellings:#*[=,]}
    compadd -- ${spellings:#*[=,]}
else
    _files
fi
