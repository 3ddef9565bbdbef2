#!/bin/bash
# Draws docs/plots/ from the tables of docs/performance.md, so that each figure is written once.
# An image's title there names the columns of the table above it: "LABELS; SERIES; UNIT".
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../docs"

# table_above LINE: its cells, with tabs between them.
table_above() {
    head -n "$1" performance.md | awk '/^\|/ { table = (is_in ? table : "") $0 "\n" } { is_in = /^\|/ }
        END { printf "%s", table }' | sed -E '2d; s/^\| ?//; s/ *\|$//; s/ *\| */\t/g; s/`//g; s/([0-9]),([0-9]{3})/\1\2/g'
}

# draw FILE LABELS SERIES UNIT <TABLE
draw() {
    local rows
    rows=$(awk -F '\t' -v labels="$2" -v series="$3" '{
        line = ""
        for (i = 1; i <= split(labels, at, " "); i++) line = line (i > 1 ? ", " : "") $at[i]
        for (i = 1; i <= split(series, at, " "); i++) line = line "\t" (NR == 1 ? $at[i] : $at[i] + 0)
        print line }')
    gnuplot <<END
set terminal svg noenhanced size 760, $((90 + 20 * $(wc -l <<<"$rows"))) font "sans,12" background "white"
set output "$1"
\$rows << ROWS
$rows
ROWS
set datafile separator tab
set key outside top center horizontal
set logscale x
set xlabel "$4; less is better"
set yrange [$(wc -l <<<"$rows") - 1.4 : -0.6]
set grid
plot for [i = 2 : $(($(wc -w <<<"$3") + 1))] \$rows using i:0:ytic(1) with points pointtype 2 * i + 1 title columnhead(i)
END
}

mkdir -p plots
grep -n '^!\[.*](plots/' performance.md | sed -E 's/^([0-9]+):.*\]\(([^ ]+) "(.*)"\)$/\1;\2;\3/; s/; /;/g' |
    while IFS=';' read -r line file labels series unit; do
        table_above "$line" | draw "$file" "$labels" "$series" "$unit"
    done
