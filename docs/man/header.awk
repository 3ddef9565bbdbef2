# A public header: its opening comment, then each group of declarations above its comment.
function flush() {
    if (code != "")
        print "```\n" code "```\n"
    gsub(/[][*_<\\]/, "\\\\&", comment)
    if (code != "")
        gsub(/[^\n]*\n/, "> &", comment)
    if (comment != "")
        print comment
    code = comment = ""
}

/^\/\*/ {
    is_comment = 1
}

is_comment {
    is_comment = !sub(/ *\*\/$/, "")
    sub(/^(\/\*| \*)? ?/, "")
    comment = comment $0 "\n"
    next
}

/^$/ {
    flush()
    next
}

/^#(if|endif|include)|^#define [A-Z_]+_H$|^extern "C"|^}$/ {
    next
}

{
    sub(/ +\\$/, " \\")
    code = code $0 "\n"
}

END {
    flush()
}
