# Assertions on folded stacks, which are in the file $FOLDED or else in ./folded.
# shellcheck shell=bash

# percent_of REGEX: the share of samples whose stack matches.
percent_of() {
    REGEX=$1 awk '{ n = $NF; all += n; sub(/ [0-9]+$/, ""); if ($0 ~ ENVIRON["REGEX"]) some += n }
        END { print (all >= 50 ? 100 * some / all : "only " all " samples") }' "${FOLDED:-folded}"
}

# matching LOW HIGH REGEX
matching() {
    between "$1" "$(percent_of "$3")" "$2" || { echo "${FOLDED-}"; sort -t" " -k2 -rn "${FOLDED:-folded}" | head -n 20 | cut -c1-400; return 1; }
}

# expect PERCENT REGEX, never REGEX
expect() { matching "$1" 100 "$2"; }
never() { matching 0 0 "$1"; }

# whenever PART WHOLE: some samples match PART, and all of those match WHOLE. For code whose share
# of the time depends on the CPU, such as the two sides of a system call.
whenever() {
    PART=$1 WHOLE=$2 awk '{ n = $NF; sub(/ [0-9]+$/, "") } $0 !~ ENVIRON["PART"] { next }
        { found += n } $0 !~ ENVIRON["WHOLE"] { print "wrong:", $0; wrong++ }
        END { print found + 0, "samples match"; exit wrong || found < 5 }' "${FOLDED:-folded}"
}
