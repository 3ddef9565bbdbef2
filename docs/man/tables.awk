# A table of sentences does not fit a terminal, so each row becomes a term and its paragraph.
function cells(row, into) {
    gsub(/^\| ?| ?\|$/, "", row)
    return split(row, into, / ?\| ?/)
}

function sentence(text) {
    return text ~ /\.$/ ? text " " : text ". "
}

function lowered(text) {
    return text ~ /^(A|An|After|At|Its|Nothing|That|The)[ :]/ ? tolower(substr(text, 1, 1)) substr(text, 2) : text
}

!/^\|/ {
    columns = 0
    print
    next
}

!columns {
    columns = cells($0, heading)
    if (heading[1] ~ /^In /)
        print heading[1] ":\n"
    next
}

!/^\|-/ {
    cells($0, cell)
    term = text = notes = ""
    for (i = 1; i <= columns; i++) {
        if (cell[i] == "")
            continue
        if (term == "")
            term = cell[i]
        else if (heading[i] ~ /^(Does|Sets|Is|Means|Bounds|When|For|Calls|Result|Path)?$/)
            text = text sentence(cell[i])
        else
            notes = notes heading[i] ": " sentence(lowered(cell[i]))
    }
    print term "\n: " text notes "\n"
}
