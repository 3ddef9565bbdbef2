# Reads the sources of all the pages, then a text whose links it turns into references, each
# of them once in a section.
function reference(target,    file, home, dot) {
    if (target ~ /^https?:/)
        return " (" target ")"
    file = target
    sub(/#.*/, "", file)
    home = target in homes ? homes[target] : homes[file]
    if (file !~ /\.md$/ || home == page || (page, target) in holds)
        return ""
    if (told[home == "" ? file : home]++)
        return ""
    if (home == "")
        return " (in *" docdir "/" file "*)"
    dot = length(home) - 1
    return " (see **" substr(home, 1, dot - 1) "**(" substr(home, dot + 1) "))"
}

FILENAME ~ /\.md$/ {
    if ($1 == "@manual") {
        source = FILENAME
        gsub(/.*\/|\.md$/, "", source)
        homes[$2] = source
        holds[source, $2]
    }
    next
}

/^#+ / {
    split("", told)
}

{
    while (match($0, /\[[^][]+\]\([^()]+\)/)) {
        link = substr($0, RSTART + 1, RLENGTH - 2)
        middle = index(link, "](")
        printf "%s", substr($0, 1, RSTART - 1) substr(link, 1, middle - 1)
        $0 = substr($0, RSTART + RLENGTH)
        printf "%s", reference(substr(link, middle + 2))
    }
    print
}
