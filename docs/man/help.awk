# One command's --help, as a subsection.
function literal(text) {
    gsub(/[][*_<\\]/, "\\\\&", text)
    return text
}

NR == 1 {
    print "## " command literal(substr($0, length("Usage: " command) + 1)) "\n"
    next
}

/^ +(-\?, --help|--usage) / {
    next
}

/^ +-/ {
    sub(/^ +/, "")
    match($0, /^(-[^ ]+, )*-[^ ]+/)
    print "\n`" substr($0, 1, RLENGTH) "`"
    $0 = substr($0, RLENGTH + 1)
    sub(/^ +/, "")
    print ": " literal($0) "."
    next
}

{
    print literal($0)
}

END {
    print ""
}
