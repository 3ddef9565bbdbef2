# The text beneath one heading of a page of the manual, or beneath its title. Links get their file.
BEGIN {
    split(place, wanted, "#")
}

/^```/ {
    is_code = !is_code
}

/^#+ / && !is_code {
    anchor = tolower($0)
    sub(/^#+ /, "", anchor)
    gsub(/[^-a-z0-9_ ]/, "", anchor)
    gsub(/ /, "-", anchor)
    is_inside = wanted[2] == "" ? FNR == 1 : anchor == wanted[2]
    next
}

is_inside && (is_found || words == "" || index($0, words) == 1) {
    is_found = 1
    gsub(/\]\(#/, "](" wanted[1] "#")
    print
}

END {
    if (!is_found) {
        print "the manual has no " place " " words "; mend the page in docs/man" >"/dev/stderr"
        exit 1
    }
}
