# Brings lowdown's output to the habits of man pages: literals in bold, hyphens that can be pasted,
# terms with .TP, and ragged lines, as options and paths must not be broken.
function put(line) {
    lines[++count] = line
}

{
    gsub(/\\f(C|\(CR|\[CR\])/, "\\fB")
    sub(/ +$/, "")
    if (!/^\./) {
        gsub(/\\-/, "-")
        gsub(/-/, "\\-")
    }
}

lines[count] ~ /^\.S[HS]$/ {
    lines[count] = lines[count] " " $0
    next
}

/^\.([LP]P$|sp |if [nt] )/ && lines[count] ~ /^\.S[HS]/ {
    next
}

/^\.IP "" / && lines[count - 3] ~ /^\.if n/ && lines[count - 5] ~ /^\.([LP]P$|S[HS])/ {
    term = lines[count - 4]
    count -= lines[count - 5] ~ /^\.S/ ? 5 : 6
    put(".TP")
    put(term)
    next
}

{
    put($0)
}

/^\.TH/ {
    put(".nr HY 0")
    put(".nh")
    put(".ad l")
}

END {
    for (i = 1; i <= count; i++)
        print lines[i]
}
